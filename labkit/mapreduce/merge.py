"""Merging sorted runs into one sorted stream, in bounded memory."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from labkit.mapreduce.messages import MOST_RUNS, SortedRun
from labkit.mapreduce.spill import read_block, write_run

ROUND_BYTES = 2**21


def merge(runs: list[SortedRun]) -> Iterator[pa.RecordBatch]:
    """The groups of all the runs, by key and then by origin.

    Blocks are read in the order of their first keys. Whatever sorts before the first block that is still
    unread is final, and the rest waits for the next round.
    """
    unread = sorted((block for run in runs for block in run), reverse=True)
    waiting: list[pa.RecordBatch] = []
    while unread:
        wanted = max(ROUND_BYTES, sum(groups.nbytes for groups in waiting))
        while unread and wanted > 0:
            wanted -= unread[-1].size
            waiting.append(read_block(unread.pop()))
        groups = pa.concat_batches(waiting)
        if len(runs) > 1:
            groups = groups.take(pc.sort_indices(groups, [("key", "ascending"), ("origin", "ascending")]))
        final = _rows_up_to(groups, unread[-1][:2]) if unread else len(groups)
        waiting = [groups[final:]] if final < len(groups) else []
        yield groups[:final]


def fewer_runs(runs: list[SortedRun], path: Path) -> list[SortedRun]:
    """The same groups in no more runs than one merge takes, using `path` for the new ones."""
    while len(runs) > MOST_RUNS:
        runs = [
            write_run(path, merge(runs[first : first + MOST_RUNS]))
            for first in range(0, len(runs), MOST_RUNS)
        ]
    return runs


def _rows_up_to(groups: pa.RecordBatch, bound: tuple[bytes, int]) -> int:
    keys, origins = groups["key"], groups["origin"]
    return bisect_right(range(len(groups)), bound, key=lambda row: (keys[row].as_py(), origins[row].as_py()))
