"""Reading a step's tasks, spills and counters out of what Hadoop and the bridge logged."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from labkit.engines.streaming import PhaseReport
from labkit.mapreduce.messages import StepContext
from labkit.mapreduce.split import Input
from labkit.results import COUNTER_NAMES, MapTask, ReduceTask, Spill, Step, add_job_counters

_ENTRY = re.compile(r"(?m)^(\d+) \[(.*?)\] \w+ \w+: (.*)")
_REDUCE_SIDE = {name for name in COUNTER_NAMES if name.startswith(("REDUCE", "SHUFFLED", "MERGED"))} | {
    "BYTES_WRITTEN"
}
_MAP_ONLY = {"BYTES_READ", "MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "SPILLED_RECORDS", "BYTES_WRITTEN"}


def read_log(
    log: str, context: StepContext, inputs: Sequence[Input], reports: Mapping[str, PhaseReport]
) -> tuple[str, Step]:
    """Hadoop's version, and the step. `reports` are by log file name, which starts with the task's."""
    said = defaultdict(list)
    for kind, *words in (line.split()[1:] for line in log.splitlines() if line.startswith("labkit ")):
        said[kind].append(words)
    times, spill_records = _follow_threads(log)
    wanted = set(COUNTER_NAMES) if context.reducers else _MAP_ONLY
    counters: dict[str, dict[str, int]] = defaultdict(dict)
    for task, name, amount in said["counter"]:
        side = (
            _REDUCE_SIDE | {"SPILLED_RECORDS"}
            if "_r_" in task
            else wanted - _REDUCE_SIDE
            if context.reducers
            else wanted
        )
        if name in side:
            counters[task][name] = int(amount)

    def common(task: str, phase: str) -> dict[str, Any]:
        inits = [each.init_seconds for name, each in reports.items() if name.startswith(f"{task}-{phase}")]
        return {
            "number": int(task.split("_")[-2]),
            "counters": counters[task],
            "started": times[task][0],
            "finished": times[task][-1],
            "phase_seconds": {"init": inits[0]} if inits else {},
        }

    maps = []
    for task, file, start, length in sorted(said["split"]):
        sizes = {name: int(size) for owner, name, size in said["spill"] if owner == task}
        spills = tuple(map(Spill, spill_records[task], sizes.values()))
        maps.append(
            MapTask(
                file=inputs[int(file)].name,
                start=int(start),
                length=int(length),
                spills=spills,
                **common(task, "mapper"),
            )
        )
    return said["version"][0][0], Step(
        counters={name: int(amount) for name, amount in said["total"] if name in wanted},
        job_counters=add_job_counters(report.job_counters for report in reports.values()),
        jobconf=context.jobconf,
        maps=tuple(maps),
        reduces=tuple(ReduceTask(**common(task, "reducer")) for task in sorted(times) if "_r_" in task),
        has_combiner=context.step.has_combiner,
        sorts_values=context.plan.sorts_values,
    )


def _follow_threads(log: str) -> tuple[dict[str, list[float]], dict[str, list[int]]]:
    """Each task's start and finish, and the records in each of its spills."""
    task_on: dict[str, str] = {}
    times, spill_records = defaultdict(list), defaultdict(list)
    for milliseconds, thread, message in _ENTRY.findall(log):
        if match := re.match(r"(?:Starting|Finishing) task: (\S+)", message):
            task_on[thread] = match[1]
            times[match[1]].append(int(milliseconds) / 1000)
        elif match := re.search(r"kvend = .*; length = (\d+)/", message):
            # The log's "length" counts 4 for each record, less 3.
            spill_records[task_on[thread]].append((int(match[1]) + 3) // 4)
        elif message.startswith("Record too large"):
            spill_records[task_on[thread]].append(1)
    return times, spill_records
