"""Lines as Hadoop sees them: a key, a value, and the bytes that the two take."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from labkit.mapreduce.columns import Integers, binary_column, take

TAB, NEWLINE = 9, 10


class Lines:
    """A chunk of text in which every line ends in LF."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        data = np.frombuffer(text, np.uint8)
        marks = np.flatnonzero(data - np.uint8(TAB) <= NEWLINE - TAB)
        kinds = data[marks]
        self._marks = marks
        self._one_tab_each = (
            len(marks) % 2 == 0 and (kinds[::2] == TAB).all() and (kinds[1::2] == NEWLINE).all()
        )
        self._last_marks = np.flatnonzero(kinds == NEWLINE)
        self.ends = marks[self._last_marks]
        self.starts = np.concatenate([[0], self.ends[:-1] + 1])

    def field_ends(self, fields: int) -> Integers:
        """Where each line's first `fields` fields end: at a tab, or at the end of a shorter line."""
        if self._one_tab_each:
            return self._marks[::2] if fields == 1 else self.ends
        first_marks = np.concatenate([[0], self._last_marks[:-1] + 1])
        return self._marks[np.minimum(first_marks + fields - 1, self._last_marks)]

    def cut(self, places: Integers) -> tuple[pa.Array, pa.Array]:
        """Each line up to its place, and the rest of it, LF included."""
        offsets = np.empty(2 * len(places) + 1, np.int64)
        offsets[:-1:2], offsets[1::2], offsets[-1] = self.starts, places, len(self.text)
        halves, firsts = binary_column(self.text, offsets), np.arange(0, 2 * len(places), 2)
        return take(halves, firsts), take(halves, firsts + 1)


@dataclass(frozen=True)
class Records:
    """Map output in columns. `key + rest` is the line exactly as the job wrote it."""

    keys: pa.Array
    """What to sort by: the key, or under SORT_VALUES the whole line."""
    rests: pa.Array
    key_bytes: Integers
    """The size of each key as a Hadoop Text."""
    value_bytes: Integers

    @classmethod
    def parse(cls, text: bytes, *, sorts_values: bool) -> "Records":
        lines = Lines(text)
        # For SORT_VALUES, mrjob tells Hadoop that the key is the first two fields.
        key_ends = lines.field_ends(2 if sorts_values else 1)
        key_lengths, value_lengths = key_ends - lines.starts, np.maximum(lines.ends - key_ends - 1, 0)
        keys, rests = lines.cut(lines.ends if sorts_values else key_ends)
        return cls(keys, rests, _with_length(key_lengths), _with_length(value_lengths))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice) -> "Records":
        return Records(self.keys[rows], self.rests[rows], self.key_bytes[rows], self.value_bytes[rows])

    def disk_bytes(self) -> Integers:
        """In a spill file, each Text is preceded by its length once more."""
        return _with_length(self.key_bytes) + _with_length(self.value_bytes)


def _with_length(sizes: Integers) -> Integers:
    """Add the bytes of Hadoop's variable-length integer: 1 below 128, 2 below 256, then one more per byte."""
    total = sizes + 1
    for limit in (2**7, 2**8, 2**16, 2**24):
        if sizes.max(initial=0) < limit:
            break
        total += sizes >= limit
    return total
