"""Reading one share of a reduce task's keys: `shares.py` says what that is for."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

import pyarrow as pa

from labkit.jobs.protocols import Read, are_one_key
from labkit.mapreduce.merge import merge
from labkit.mapreduce.messages import Share, SortedRun


def merge_share(
    runs: list[SortedRun], share: Share, read: Read, *, sorts_values: bool
) -> Iterator[pa.RecordBatch]:
    """The merged groups that come after the key `share.after`, up to and with the key `share.through`."""
    # Under SORT_VALUES a key's rows go on after a tab, and LF is the byte after tab.
    ending = b"\n" if sorts_values else b""

    def rows_through(groups: pa.RecordBatch, cut: bytes) -> int:
        """How many rows come no later than the cut, or belong to the same call of the reducer."""
        keys, key = groups["key"], cut
        rows = range(len(keys))
        while (row := bisect_right(rows, key + ending, key=lambda row: keys[row].as_py())) in rows:
            key = keys[row].as_py().partition(b"\t")[0]
            if not are_one_key(read, key, cut):
                break
        return row

    after = share.after
    if after is not None:
        runs = [_from_key(run, after + ending) for run in runs]
    for groups in merge(runs):
        start = 0 if after is None else rows_through(groups, after)
        end = len(groups) if share.through is None else rows_through(groups, share.through)
        if start < len(groups):
            after = None
            yield groups[start:end]
        if end < len(groups):
            return


def _from_key(run: SortedRun, key: bytes) -> SortedRun:
    """Without the blocks that hold nothing after the key."""
    return run[max(0, bisect_right(run, key, key=attrgetter("first_key")) - 1) :]
