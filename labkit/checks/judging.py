"""`labkit.check`: try the job in every way that should not matter, and report the first that does."""

import dataclasses

from labkit import workspace
from labkit.checks.expecting import started_plan
from labkit.checks.finding import Finding, evidence
from labkit.checks.mistakes import MISTAKES
from labkit.checks.symptoms import diagnose, wasteful
from labkit.checks.traps import trap_tables
from labkit.checks.trials import BASE, TIME_LIMIT_SECONDS, Trials
from labkit.checks.verdict import CORRECT, NOT_STARTED, WRONG, Verdict
from labkit.errors import EmptyJobError, JobArgumentError, JobTimeoutError, LabkitError
from labkit.jobs import Job, job_source
from labkit.joins.runners import exercise_name, job_inputs
from labkit.joins.saved import save_job
from labkit.workers.scratch import Scratch


def check(exercise: str, job: Job, *, save: bool = False, seed: int = 1) -> Verdict:
    """Judge a job for exercise "6.1" or "6.2": not started, wrong or correct.

    With `save`, the job is also written to the workspace as the script to hand in. `seed` picks the trap tables.
    """
    exercise = exercise_name(exercise)
    verdict = _judge(exercise, job, seed)
    if save and verdict.status != NOT_STARTED:
        save_job(exercise, job)
        saved = f"Saved as work/{workspace.JOB_FILES[exercise]}."
        return dataclasses.replace(verdict, message=f"{verdict.message} {saved}") if verdict else verdict
    return verdict


def _judge(exercise: str, job: Job, seed: int) -> Verdict:
    subject = f"Exercise {exercise}"
    job_source(job)  # A path that is not there is the caller's error, not a verdict.
    with Scratch() as folder:
        _, args = job_inputs(exercise, *trap_tables(seed).write(folder), BASE.threshold)
        try:
            plan = started_plan(job, args)
            return _try_everything(subject, Trials(exercise, job, plan, folder, seed))
        except EmptyJobError as error:
            return Verdict(subject, NOT_STARTED, str(error))
        except JobTimeoutError:
            return _named(subject, "never ends", f"The limit for one run is {TIME_LIMIT_SECONDS} seconds.")
        except JobArgumentError as error:
            reason = str(error.__cause__)
            if not reason.startswith("unrecognized"):
                return Verdict(subject, WRONG, "The job does not accept its arguments.", evidence=reason)
            return _named(
                subject, "no threshold argument" if "--threshold" in reason else "no cache argument", ""
            )
        except LabkitError as error:
            return Verdict(subject, WRONG, "The job cannot be run.", evidence=str(error))


def _try_everything(subject: str, trials: Trials) -> Verdict:
    required = trials.required()
    failed = next((trials[trial] for trial in required if not trials[trial].right), None)
    if failed is None:
        finding = wasteful(trials) if trials.exercise == "6.2" else None
        if finding is None:
            return Verdict(
                subject,
                CORRECT,
                f"Right in all {len(required)} trials: other tables, thresholds, splits and reducers.",
            )
    elif trials.exercise == "6.2" and not trials.plan.cache:
        return _named(subject, "cache not shipped", "")
    elif misspelt := trials.plan.misspelt:
        return _named(
            subject,
            "misspelt method",
            "\n".join(f"Did you mean {right}, not {typed}?" for typed, right in misspelt.items()),
        )
    elif stubs := [name for step in trials.plan.steps for name in step.stubs]:
        return _named(subject, "unfinished", f"There is no code in: {', '.join(stubs)}")
    elif (finding := diagnose(trials, failed)) is None:
        what = "The job fails" if failed.error else "The output differs from the expected one"
        hint = "Take the key shown, work it out by hand, and compare with what your reducer receives for it."
        return Verdict(
            subject,
            WRONG,
            f"{what}, and no usual mistake fits.",
            None,
            evidence(Finding("", failed)),
            (hint,),
            failed.run,
        )
    return dataclasses.replace(_named(subject, finding.mistake, evidence(finding)), run=finding.result.run)


def _named(subject: str, name: str, shown: str) -> Verdict:
    return Verdict(subject, WRONG, MISTAKES[name].message, name, shown, MISTAKES[name].hints)
