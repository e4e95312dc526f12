"""Checking a small exercise against pairs that were worked out beforehand."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from labkit import engines, settings
from labkit.checks import trials
from labkit.checks.verdict import CORRECT, NOT_STARTED, WRONG, Verdict
from labkit.engines.inputs import Inputs
from labkit.engines.running import plan_job
from labkit.errors import EmptyJobError, LabkitError
from labkit.jobs import Job, JobPlan, job_source
from labkit.workers import wait_until_ready


def started_plan(job: Job, args: Iterable[object] = ()) -> JobPlan:
    """The job's plan. Raises `EmptyJobError` if the student has not written any of it yet."""
    wait_until_ready()
    deadline = time.monotonic() + trials.TIME_LIMIT_SECONDS
    plan = plan_job(job_source(job), tuple(map(str, args)), None, deadline=deadline)
    if not plan.is_started:
        raise EmptyJobError("Write the job where the `...` are, run that cell, and check again.")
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
    ways: dict[str, dict[str, int]] = {
        "": {settings.MAPS: 1},
        " with more splits and reducers": {settings.MAPS: 4, settings.REDUCES: 2},
    }
    try:
        plan = started_plan(job, args)
        if plan.steps[0].stubs:
            raise EmptyJobError(
                f"Write the {' and '.join(plan.steps[0].stubs)} where the `...` is, run that cell, and check again."
            )
        if any(step.has_combiner for step in plan.steps):
            ways |= {
                f" with {passes} combiner passes": {settings.MAPS: 4, settings.COMBINER_PASSES: passes}
                for passes in (0, 2)
            }
        for words, jobconf in ways.items():
            run = engines.run(
                job,
                inputs,
                args=args,
                jobconf=jobconf,
                timeout_seconds=4 * trials.TIME_LIMIT_SECONDS,
                quiet=True,
            )
            actual = Counter(map(_as_text, run.pairs()))
            if actual != wanted:
                evidence = difference(wanted - actual, actual - wanted)
                return Verdict(
                    subject,
                    WRONG,
                    f"The output differs from the expected one{words}.",
                    None,
                    evidence,
                    tuple(hints),
                    run,
                )
    except EmptyJobError as error:
        return Verdict(subject, NOT_STARTED, str(error))
    except LabkitError as error:
        return Verdict(subject, WRONG, "The job fails.", None, str(error), tuple(hints))
    return Verdict(subject, CORRECT, "The output is right, however the input is split.")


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
