"""A reduce task: merge its segment of every map task's output, and call the reducer for each key."""

from array import array
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from labkit.jobs.adapter import Phase
from labkit.jobs.json_batches import BatchWriter, NeedsSecondAttempt
from labkit.jobs.protocols import LineWriter, is_json
from labkit.jobs.stateless import stateless_fingerprint
from labkit.mapreduce.grouping import GroupFeeder
from labkit.mapreduce.key_range import merge_share
from labkit.mapreduce.merge import fewer_runs
from labkit.mapreduce.messages import ReduceOrder, ReduceResult, Share, marks_file
from labkit.mapreduce.shares import CannotShare
from labkit.mapreduce.task import running_task
from labkit.results import ReduceTask


def run_reduce_task(order: ReduceOrder, report: Callable[[int], None]) -> ReduceResult:
    try:
        # Nothing shows that a reducer which keeps no state has been started twice.
        return _attempt(order, report, in_batches=order.context.step.stateless_reducer is not None)
    except NeedsSecondAttempt:
        return _attempt(order, report, in_batches=False)


def _attempt(order: ReduceOrder, report: Callable[[int], None], *, in_batches: bool) -> ReduceResult:
    context, share = order.context, order.share
    part = context.folder / (f"part-{order.number:05}" + (f".{share.number}" if share.number else ""))
    spare = context.folder / f"spills-merged-{part.name}"

    def merged_groups(reducer: Phase) -> Iterator[pa.RecordBatch]:
        runs = fewer_runs(order.runs, spare)
        for groups in merge_share(runs, share, reducer.read, sorts_values=context.plan.sorts_values):
            yield groups
            report(groups.nbytes)

    with running_task(context, "r", order.number, {}) as task, part.open("wb") as file:
        reducer = task.start("reducer")
        if share != Share() and stateless_fingerprint(reducer.main) != context.step.stateless_reducer:
            raise CannotShare
        feeder = GroupFeeder(task, reducer, merged_groups(reducer))
        in_batches = in_batches and is_json(reducer.write)
        writer = BatchWriter(task.position) if in_batches else LineWriter(reducer.write, task.position)
        marks = array("q")
        task.counters.update(REDUCE_OUTPUT_RECORDS=0, BYTES_WRITTEN=0)
        mark = (lambda number: marks.extend((number, writer.lines_written()))) if order.keeps_groups else None
        for text in writer.chunks(feeder.calls(mark)):
            # Streaming throws away what a reducer prints when it had no input.
            if order.runs:
                task.counters["BYTES_WRITTEN"] += file.write(text)
        if order.runs:
            task.counters["REDUCE_OUTPUT_RECORDS"] = writer.lines_written()
    spare.unlink(missing_ok=True)
    marks_file(part).write_bytes(np.diff(np.reshape(marks, (-1, 2)), axis=0, prepend=0).tobytes())
    if not share.number:
        task.counters.update(
            REDUCE_SHUFFLE_BYTES=order.shuffle_bytes, SHUFFLED_MAPS=order.maps, MERGED_MAP_OUTPUTS=order.maps
        )
    task.counters.update(
        REDUCE_INPUT_GROUPS=feeder.hadoop_keys.count,
        REDUCE_INPUT_RECORDS=feeder.records,
        SPILLED_RECORDS=feeder.records,
    )
    printed = task.console.printed()
    return ReduceResult(
        ReduceTask(number=order.number, **task.figures("reduce")), part, task.console.counters, printed
    )
