"""Key groups: what each call of the reducer received, and what it yielded."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class KeyGroup:
    """One key's values and output, as the job's protocols wrote them."""

    key: str
    reducer: int
    counts: dict[str, int]
    """How many values came from each input file. A file that gave none is listed with 0."""
    values: tuple[tuple[str, str], ...]
    """(input file, value), in the order in which they arrived: a capped sample from each file."""
    output: tuple[str, ...]
    """The first lines that the reducer yielded for this key."""
    output_records: int


class Shuffle(Protocol):
    """What an engine kept of one step's shuffle, to be looked into afterwards."""

    def groups(self) -> "pd.DataFrame":
        """A row for each key: key, reducer, values, output_records, then a count for each input file."""

    def group(self, key: str, *, limit: int) -> KeyGroup:
        """One key's group, with at most `limit` values from each file."""
