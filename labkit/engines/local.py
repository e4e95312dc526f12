"""The `local` engine: the kit's own runner, in worker processes on this machine."""

from labkit.engines.request import Outcome, Request
from labkit.errors import JobError
from labkit.jobs.sandbox import cap_printed
from labkit.mapreduce.messages import StepContext
from labkit.mapreduce.pipeline import StepResult, run_step
from labkit.settings import Settings


def execute(request: Request) -> Outcome:
    results: list[StepResult] = []
    parts = request.inputs
    for number, step in enumerate(request.plan.steps):
        folder = request.folder / f"step-{number}"
        folder.mkdir()
        context = StepContext(request.job, request.plan, number, Settings.from_jobconf(step.jobconf), folder)
        try:
            results.append(run_step(context, parts, deadline=request.deadline))
        except JobError as error:
            error.printed = cap_printed("".join(result.printed for result in results) + error.printed)
            raise
        parts = results[-1].parts
    return Outcome(
        engine_detail="labkit's single-machine runner",
        steps=tuple(result.step for result in results),
        parts=parts,
        printed=cap_printed("".join(result.printed for result in results)),
        shuffles={number: result.shuffle for number, result in enumerate(results) if result.shuffle},
    )
