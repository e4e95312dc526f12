"""Sorting records by partition and key.

Sorted data is held as *groups*: a table with a row for each key, whose `rests` are the remainders of all
that key's lines, joined. Moving a group is then one copy, however many values it has. A key with very many
values takes several rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from labkit.mapreduce.columns import (
    Integers,
    binary_column,
    integer_column,
    integers_of,
    offsets_of,
    take,
)
from labkit.mapreduce.partition import partitions
from labkit.mapreduce.records import Records
from labkit.results import Segment

ROW_BYTES = 2**16
SEGMENT_END_BYTES = 6
"""Hadoop closes each segment, even an empty one, with an end mark and a checksum."""
EMPTY_SEGMENT = Segment(0, SEGMENT_END_BYTES, 0)

GROUPS = pa.schema(
    [("key", pa.large_binary()), ("origin", pa.int64()), ("count", pa.int64()), ("rests", pa.large_binary())]
)


@dataclass(frozen=True)
class SortedSegment:
    """One partition's records in key order."""

    partition: int
    groups: pa.RecordBatch
    figures: Segment


def sort_records(
    batches: Sequence[Records], *, origin: int, reducers: int, sorts_values: bool
) -> Iterator[SortedSegment]:
    """The segment of each partition that has records. Values keep the order in which they came."""
    # Number the distinct keys, so that only they need to be hashed and compared as bytes.
    numbered = pc.dictionary_encode(pa.chunked_array([batch.keys for batch in batches]))
    keys = numbered.chunks[-1].dictionary

    key_partitions = partitions(keys, reducers, sorts_values=sorts_values)
    key_order = integers_of(pc.sort_indices(keys))
    if reducers > 1:
        key_order = key_order[_stable_order(key_partitions[key_order])]
    ranks = np.empty(len(keys), np.int64)
    ranks[key_order] = np.arange(len(keys))

    # Batch by batch, so that no more columns as long as the whole buffer are made than need be.
    record_ranks, disk_bytes, done = (
        np.empty(sum(map(len, batches)), np.int64),
        np.zeros(len(keys), np.int64),
        0,
    )
    for batch, chunk in zip(batches, numbered.chunks, strict=True):
        own = ranks.take(integers_of(chunk.indices), out=record_ranks[done : done + len(batch)], mode="clip")
        np.add.at(disk_bytes, own, batch.disk_bytes())
        done += len(batch)
    counts = np.bincount(record_ranks)
    rests = take(pa.concat_arrays([batch.rests for batch in batches]), _stable_order(record_ranks))

    key_starts = np.cumsum(counts) - counts
    row_starts = _row_starts(key_starts, offsets_of(rests))
    row_ranks = np.searchsorted(key_starts, row_starts, side="right") - 1
    groups = pa.record_batch(
        [
            take(keys, key_order[row_ranks]),
            integer_column(np.full(len(row_starts), origin)),
            integer_column(np.diff(row_starts, append=len(rests))),
            join_pieces(rests, row_starts),
        ],
        schema=GROUPS,
    )

    present, first_ranks = np.unique(key_partitions[key_order], return_index=True)
    for partition, first, end in zip(present, first_ranks, [*first_ranks[1:], len(keys)], strict=True):
        first_row, end_row = np.searchsorted(row_ranks, [first, end])
        size = int(disk_bytes[first:end].sum()) + SEGMENT_END_BYTES
        figures = Segment(int(counts[first:end].sum()), size, int(end - first))
        yield SortedSegment(int(partition), groups[first_row:end_row], figures)


def join_pieces(column: pa.Array, starts: Integers) -> pa.Array:
    """Join the pieces from each start up to the next. They already lie side by side, so nothing is copied."""
    offsets = offsets_of(column)
    return binary_column(column.buffers()[2], np.append(offsets[starts], offsets[-1]))


def size_cuts(offsets: Integers, size: int) -> Integers:
    """Rows at which to cut so that the stretches between take about `size` bytes each. The first is 0."""
    return np.unique(np.searchsorted(offsets[:-1], np.arange(offsets[0], offsets[-2] + 1, size)))


def _row_starts(key_starts: Integers, offsets: Integers) -> Integers:
    cuts = size_cuts(offsets, ROW_BYTES)
    places = np.searchsorted(key_starts, cuts)
    new = key_starts[np.minimum(places, len(key_starts) - 1)] != cuts
    return np.insert(key_starts, places[new], cuts[new])


def _stable_order(numbers: NDArray[np.int64]) -> Integers:
    """`argsort(kind="stable")`, several times faster and in place: each number's position rides in its low bits."""
    numbers <<= 32
    numbers |= np.arange(len(numbers), dtype=np.uint32)
    numbers.sort()
    numbers &= 0xFFFFFFFF
    return numbers
