"""The bonus experiment: both joins over a ladder of sizes, each output verified against DuckDB."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from labkit import settings, tables, workspace
from labkit.errors import LabkitError
from labkit.files import write_text
from labkit.jobs import Job
from labkit.jobs.script import checksum
from labkit.joins.answer import answer, same_rows
from labkit.joins.measuring import Case, Measurement, watching_memory
from labkit.joins.rows import ShapeError, read_rows
from labkit.joins.runners import run_exercise, threshold_or_default
from labkit.progress import say
from labkit.tables.generating import generate, require_disk
from labkit.units import format_duration, format_size, parse_size, plural
from labkit.workers import wait_until_ready, worker_count

if TYPE_CHECKING:
    import pandas as pd

REQUIRED_SALES_BYTES, REQUIRED_FEATURES_BYTES = 5 * 10**9, 50 * 10**6
PRESETS = {
    "seconds": (("2MB", "6MB", "20MB"), 2),
    "minute": (("20MB", "100MB", "400MB"), 2),
    "full": (("50MB", "500MB", "5GB"), 1),
}
"""Sizes of Sales, and repeats. Features is a hundredth of Sales, so "full" ends at 5 GB and 50 MB."""

# For the estimate only: generating, checking and DuckDB's answer; then each engine's start and relative pace.
_PREPARING_SECONDS_PER_BYTE = 1.3e-8
_ENGINE_PACE = {"local": (0, 1), "hadoop": (3, 7), "spark": (10, 9)}


@dataclass(frozen=True, repr=False)
class Estimate:
    runs: int
    already_done: int
    seconds: float
    table_bytes: int
    spill_bytes: int

    def __repr__(self) -> str:
        done = f" ({self.already_done} more are done already)" if self.already_done else ""
        disk = format_size(self.table_bytes + self.spill_bytes)
        return f"{plural(self.runs, 'run')} to make{done}: about {format_duration(self.seconds)}, and {disk} of disk."


@dataclass(frozen=True, repr=False)
class Results:
    measurements: tuple[Measurement, ...]

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each run: its case, times, memory, spills and counters."""
        import pandas as pd

        return pd.DataFrame([each.figures() for each in self.measurements])

    @property
    def reached_required_sizes(self) -> bool:
        """Whether both joins gave the right rows on at least 5 GB of Sales and 50 MB of Features."""
        return {"6.1", "6.2"} <= {
            each.exercise
            for each in self.measurements
            if each.verified
            and each.case.sales_bytes >= REQUIRED_SALES_BYTES
            and each.case.features_bytes >= REQUIRED_FEATURES_BYTES
        }

    def __repr__(self) -> str:
        right = sum(each.verified for each in self.measurements)
        return f"{plural(len(self.measurements), 'run')} on synthetic tables; {right} gave the same rows as DuckDB."


class Experiment:
    """Every combination of the values given, for both jobs.

    Each finished run is kept in the workspace, so that running again carries on where it stopped.
    """

    def __init__(
        self,
        shuffle_job: Job,
        cache_job: Job,
        *,
        preset: str = "seconds",
        sales: Sequence[str | int] | None = None,
        features: Sequence[str | int] | None = None,
        thresholds: Sequence[float | None] = (None,),
        skews: Sequence[float] = (0,),
        splits: Sequence[str | int] = ("128MiB",),
        repeats: int | None = None,
        engine: str = "local",
        jobconf: Mapping[str, object] | None = None,
    ) -> None:
        if preset not in PRESETS or engine not in _ENGINE_PACE:
            raise LabkitError(
                f"The presets are {', '.join(PRESETS)}, and the engines {', '.join(_ENGINE_PACE)}."
            )
        self.jobs = {"6.1": shuffle_job, "6.2": cache_job}
        self.engine, self.repeats = engine, repeats or PRESETS[preset][1]
        self.jobconf = settings.merge_jobconf({settings.REDUCES: 2}, jobconf)
        self.seed = workspace.current().settings().seed
        self.cases = sorted(
            {
                Case(
                    size,
                    parse_size(cache or max(2000, size // 100)),
                    threshold_or_default(limit),
                    float(skew),
                    parse_size(split),
                )
                for size in map(parse_size, _several(sales or PRESETS[preset][0]))
                for cache, limit, skew, split in product(
                    *map(_several, (features or [0], thresholds, skews, splits))
                )
            }
        )

    def estimate(self) -> Estimate:
        """What is left to do. The time is scaled up from a small trial of the two jobs on this machine."""
        todo = [(case, exercise) for case, exercise, _, path in self._runs() if _load(path) is None]
        folders = {self._folder(case): case.sales_bytes + case.features_bytes for case, _ in todo}
        seconds = sum(folders.values()) * _PREPARING_SECONDS_PER_BYTE
        start, pace = _ENGINE_PACE[self.engine]
        for exercise in {exercise for _, exercise in todo}:
            trial = run_exercise(
                exercise, self.jobs[exercise], tables.sample(), jobconf=self.jobconf, quiet=True
            )
            tasks = [task for step in trial.steps for task in (*step.maps, *step.reduces)]
            loading = max(task.phase_seconds.get("init", 0) for task in tasks) / sum(
                file.bytes for file in trial.cache or trial.inputs
            )
            per_byte = sum(sum(task.phase_seconds.values()) for task in tasks) / trial.inputs[0].bytes
            for case in (case for case, each in todo if each == exercise):
                maps = max(2, ceil(case.sales_bytes / case.split_bytes))
                work = pace * per_byte * case.sales_bytes + 1.5 * loading * case.features_bytes * maps
                seconds += start + work / worker_count()
        new_bytes = sum(size for folder, size in folders.items() if not (folder / "sales.csv").exists())
        spill_bytes = max((case.sales_bytes for case, _ in todo), default=0) * (
            1 if self.engine == "local" else 4
        )
        return Estimate(len(todo), len(self._runs()) - len(todo), seconds, new_bytes, spill_bytes)

    def run(self) -> Results:
        """Make the runs that are still missing."""
        estimate = self.estimate()
        require_disk(workspace.current().state, estimate.table_bytes + estimate.spill_bytes)
        require_disk(Path(tempfile.gettempdir()), estimate.spill_bytes)
        if estimate.runs and os.environ.get("LABKIT_PROGRESS") != "off":
            say(estimate)
        measurements, expected_for, expected = [], None, []
        for case, exercise, repeat, path in self._runs():
            if (measurement := _load(path)) is None:
                data = tables.load(
                    generate(
                        self._folder(case),
                        sales=case.sales_bytes,
                        features=case.features_bytes,
                        seed=self.seed,
                        skew=case.skew,
                    )
                )
                jobconf = self.jobconf | {settings.BLOCK_SIZE: case.split_bytes}
                wait_until_ready()
                with watching_memory() as memory:
                    run = run_exercise(
                        exercise,
                        self.jobs[exercise],
                        data,
                        threshold=case.threshold,
                        jobconf=jobconf,
                        engine=self.engine,
                        quiet=True,
                    )
                if expected_for != (data, case.threshold):
                    expected_for, expected = (
                        (data, case.threshold),
                        answer(data.sales.path, data.features.path, case.threshold),
                    )
                verified = False
                with suppress(ShapeError):
                    verified = same_rows(expected, read_rows(run))
                measurement = Measurement(
                    exercise, case, repeat, checksum(self.jobs[exercise]), verified, max(memory), run.report()
                )
                write_text(path, msgspec.json.encode(measurement).decode())
            measurements.append(measurement)
        return Results(tuple(measurements))

    def _runs(self) -> list[tuple[Case, str, int, Path]]:
        """Each run, and the file that keeps it. Its name changes with the job's code and with every setting."""
        folder, checksums = (
            workspace.current().state / "measurements",
            {name: checksum(job) for name, job in self.jobs.items()},
        )
        runs = []
        for case, repeat, exercise in product(self.cases, range(1, self.repeats + 1), self.jobs):
            facts = case, exercise, repeat, checksums[exercise], self.engine, self.jobconf, self.seed
            runs.append(
                (case, exercise, repeat, folder / f"{hashlib.sha256(repr(facts).encode()).hexdigest()}.json")
            )
        return runs

    def _folder(self, case: Case) -> Path:
        return _tables_folder() / f"{case.sales_bytes}-{case.features_bytes}-{case.skew}-{self.seed}"


def remove_tables() -> None:
    """Free the disk that experiments' tables take. Measurements are kept."""
    shutil.rmtree(_tables_folder(), ignore_errors=True)


def _tables_folder() -> Path:
    return workspace.current().state / "generated"


def _several(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _load(path: Path) -> Measurement | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Measurement)
    return None
