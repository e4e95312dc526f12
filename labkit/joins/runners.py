"""Running an exercise's job on the two tables, with the inputs and arguments that the exercise fixes."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from labkit import engines, tables, workspace
from labkit.errors import LabkitError
from labkit.jobs import Job
from labkit.results import Run
from labkit.tables import FEATURES, SALES, Tables
from labkit.tables.loading import PathLike
from labkit.units import parse_threshold
from labkit.workers import warm_up

EXERCISES = tuple(workspace.JOB_FILES)


def shuffle_join(job: Job | None = None, data: Tables | PathLike | None = None, **options: Any) -> Run:
    """Exercise 6.1: both tables are input. With no job, the worked one runs. See `run_exercise`."""
    return run_exercise("6.1", job, data, **options)


def cache_join(job: Job | None = None, data: Tables | PathLike | None = None, **options: Any) -> Run:
    """Exercise 6.2: Sales is the input, and Features travels in the job cache. See `run_exercise`."""
    return run_exercise("6.2", job, data, **options)


def run_exercise(
    exercise: str,
    job: Job | None = None,
    data: Tables | PathLike | None = None,
    *,
    sales: PathLike | None = None,
    features: PathLike | None = None,
    threshold: float | str | None = None,
    **run_options: Any,
) -> Run:
    """Run a job for "6.1" or "6.2" on `data`: tables, a zip or a folder, and by default the workspace's own.

    `sales` and `features` name a file for one table. Other options, such as `jobconf` and `engine`, are
    those of `labkit.run`.
    """
    warm_up()
    limit = threshold_or_default(threshold)
    chosen = tables.load(data, sales=sales, features=features)
    inputs, args = job_inputs(exercise, chosen.sales.path, chosen.features.path, limit)
    job = worked_job(exercise) if job is None else job
    tags = {"exercise": exercise_name(exercise)}
    if run_options.get("engine", "local") != "local":
        # These runs are handed in, so it matters which version of the job they ran.
        from labkit.jobs.script import checksum

        with suppress(LabkitError):
            tags["job_checksum"] = checksum(job)
    return engines.run(job, inputs, args=args, data=chosen.label, tags=tags, **run_options)


def job_inputs(
    exercise: str, sales: Path, features: Path, threshold: float
) -> tuple[dict[str, Path], list[str]]:
    """The inputs, by the names that the job sees, and the job's arguments."""
    args = [f"--threshold={threshold}"]
    if exercise_name(exercise) == "6.1":
        return {SALES.file_name: sales, FEATURES.file_name: features}, args
    return {SALES.file_name: sales}, [*args, "--features", f"{features}#{FEATURES.file_name}"]


def worked_job(exercise: str) -> Path:
    return Path(__file__).with_name("worked") / workspace.JOB_FILES[exercise_name(exercise)]


def exercise_name(exercise: str | float) -> str:
    if str(exercise) not in EXERCISES:
        raise LabkitError(f'The exercises with a job are "6.1" and "6.2", not {exercise!r:.60}.')
    return str(exercise)


def threshold_or_default(threshold: float | str | None) -> float:
    return parse_threshold(workspace.current().settings().threshold if threshold is None else threshold)
