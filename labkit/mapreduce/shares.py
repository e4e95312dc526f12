"""Letting idle cores help with a reduce task.

Hadoop gives a reduce task one core. If the reducer keeps nothing from one key to the next, the task's keys
can be cut into ranges, or *shares*, that are reduced at once. Put end to end, they are what one core writes.
"""

import dataclasses
import shutil
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from labkit.errors import LabkitError
from labkit.mapreduce.messages import MOST_RUNS, ReduceOrder, ReduceResult, Share, marks_file
from labkit.results import ReduceTask, add_counters, add_job_counters

LEAST_SHARE_BYTES = 2**19


class CannotShare(LabkitError):
    """A share has loaded a reducer that differs from the one in the plan. The task is then run whole."""


def divide(order: ReduceOrder, *, cores: int) -> list[ReduceOrder]:
    """The task as shares of about equal size, one for each core, or whole if that is not safe or not worth it."""
    # With more runs than one merge takes, each share would first have to merge them all.
    if order.context.step.stateless_reducer is None or len(order.runs) > MOST_RUNS:
        return [order]
    blocks = sorted(block for run in order.runs for block in run)
    starts = list(accumulate((block.size for block in blocks), initial=0))
    total = starts.pop()
    count = min(cores, total // LEAST_SHARE_BYTES)
    # A block's keys run on past its first one, by about half a block.
    middles = [start + block.size // 2 for start, block in zip(starts, blocks, strict=True)]
    cuts = [bisect_left(middles, total * share // count, hi=len(blocks) - 1) for share in range(1, count)]
    # Under SORT_VALUES a block's first key is a whole line.
    last_keys = sorted({blocks[cut].first_key.partition(b"\t")[0] for cut in cuts})
    return [
        dataclasses.replace(order, share=Share(number, after, through))
        for number, (after, through) in enumerate(pairwise([None, *last_keys, None]))
    ]


def put_together(shares: Sequence[ReduceResult]) -> ReduceResult:
    """The result of the whole task, in the first share's files."""
    first, *others = shares
    if not others:
        return first
    for other in others:
        for whole, piece in ((first.part, other.part), (marks_file(first.part), marks_file(other.part))):
            with whole.open("ab") as target, piece.open("rb") as source:
                shutil.copyfileobj(source, target)
            piece.unlink()
    started = min(share.task.started or 0 for share in shares)
    finished = max(share.task.finished or 0 for share in shares)
    task = ReduceTask(
        number=first.task.number,
        counters=add_counters(share.task.counters for share in shares),
        started=started,
        finished=finished,
        phase_seconds={"reduce": finished - started},
    )
    return ReduceResult(
        task, first.part, add_job_counters(share.job_counters for share in shares), first.printed
    )
