"""Checking a small exercise against pairs that were worked out beforehand."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from labkit import engines, settings
from labkit.checks import trials
from labkit.checks.verdict import CORRECT, NOT_STARTED, WRONG, Verdict
from labkit.engines.inputs import Inputs
from labkit.engines.running import plan_job
from labkit.errors import EmptyJobError, JobError, LabkitError
from labkit.jobs import Job, JobPlan, job_source
from labkit.workers import wait_until_ready

ON_TRIAL: dict[str, Any] = {"timeout_seconds": 30, "quiet": True}
"""Options of `labkit.run` for a check's own runs."""


def started_plan(job: Job, args: Iterable[object] = ()) -> JobPlan:
    """The job's plan. Raises `EmptyJobError` if the student has not written any of it yet."""
    wait_until_ready()
    deadline = time.monotonic() + trials.TIME_LIMIT_SECONDS
    plan = plan_job(job_source(job), tuple(map(str, args)), None, deadline=deadline)
    if not plan.is_started:
        raise EmptyJobError("Write the job where the `...` are, run that cell, and check again.")
    return plan


class Wrong(LabkitError):
    """Raised by a trial to say what is wrong with the student's work."""

    def __init__(self, message: str, evidence: str = "") -> None:
        super().__init__(message)
        self.evidence = evidence


def verdict_of(subject: str, trial: Callable[[], str], hints: Sequence[str]) -> Verdict:
    """Run a trial, which returns what it found to be right or else raises."""
    try:
        return Verdict(subject, CORRECT, trial())
    except EmptyJobError as error:
        return Verdict(subject, NOT_STARTED, str(error))
    except Wrong as error:
        return Verdict(subject, WRONG, str(error), evidence=error.evidence, hints=tuple(hints))
    except LabkitError as error:
        return Verdict(subject, WRONG, "It fails with an error.", evidence=str(error), hints=tuple(hints))


def finished_plan(job: Job, args: Iterable[object] = ()) -> JobPlan:
    """The job's plan. Raises `EmptyJobError` while any of its functions is a stub."""
    plan = started_plan(job, args)
    if stubs := " and ".join(plan.steps[0].stubs):
        raise EmptyJobError(f"Write the {stubs} where the `...` is, run that cell, and check again.")
    return plan


def expect(
    subject: str,
    job: Job,
    inputs: Inputs,
    expected: Iterable[tuple[Any, Any]],
    *,
    args: Sequence[object] = (),
    hints: Sequence[str] = (),
) -> Verdict:
    """Whether the job yields these pairs, in any order, however the input is split and the combiner run."""
    wanted = Counter(map(_as_text, expected))

    def compare(words: str, jobconf: dict[str, int]) -> None:
        actual = Counter(
            map(_as_text, engines.run(job, inputs, args=args, jobconf=jobconf, **ON_TRIAL).pairs())
        )
        if actual != wanted:
            raise Wrong(
                f"The output differs from the expected one{words}.",
                difference(wanted - actual, actual - wanted),
            )

    def trial() -> str:
        ways = {
            "": {settings.MAPS: 1},
            " with more splits and reducers": {settings.MAPS: 4, settings.REDUCES: 2},
        }
        if any(step.has_combiner for step in finished_plan(job, args).steps):
            for passes in (0, 2):
                ways[f" with {passes} combiner passes"] = {settings.MAPS: 4, settings.COMBINER_PASSES: passes}
        for words, jobconf in ways.items():
            try:
                compare(words, jobconf)
            except (Wrong, JobError) as error:
                try:
                    compare(words, jobconf | {settings.REPLAY_VALUES: 1})
                except (Wrong, JobError):
                    raise error from None
                raise Wrong(
                    "The values are looped over twice, and the second pass is empty. Make a list first."
                ) from error
        return "The output is right, however the input is split."

    return verdict_of(subject, trial, hints)


def difference(missing: Iterable[object], extra: Iterable[object]) -> str:
    """One row that is missing and one that should not be there."""
    first_missing, first_extra = (min(map(str, rows), default="nothing") for rows in (missing, extra))
    return f"missing:      {first_missing}\nnot expected: {first_extra}"


def _as_text(pair: tuple[Any, Any]) -> str:
    """A pair in a form in which 3 equals 3.0, a tuple equals a list, and rounding noise is gone."""

    def plain(item: Any) -> Any:
        if isinstance(item, list | tuple):
            return [plain(each) for each in item]
        if isinstance(item, float):
            return int(item) if item.is_integer() else round(item, 4)
        return item

    return "  ".join(
        json.dumps(plain(item), ensure_ascii=False, default=repr) for item in pair if item is not None
    )
