"""The `hadoop` engine on a course's cluster, through mrjob's own Hadoop runner and the course's mrjob.conf."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from labkit import workspace
from labkit.engines.request import Outcome, Request
from labkit.errors import Failure, JobError, LabkitError
from labkit.jobs.draft import Script, main_guard
from labkit.jobs.failure import with_advice
from labkit.jobs.script import standalone_script
from labkit.results import Step
from labkit.workers.programs import Program

SCRIPT_NAME = "labkit_job.py"
QUEUE = "mapreduce.job.queuename"

# Hadoop prints a counter's label, not its name.
_LABELS = {
    "Bytes Read": "BYTES_READ",
    "Bytes Written": "BYTES_WRITTEN",
    "Merged Map outputs": "MERGED_MAP_OUTPUTS",
}
_HADOOPS_GROUPS = ("Map-Reduce Framework", "File Input Format Counters", "File Output Format Counters")
_OTHER_GROUPS = ("File System Counters", "Job Counters", "Shuffle Errors")


def execute(request: Request) -> Outcome:
    space, plan, folder = workspace.current(), request.plan, request.folder
    cluster = space.settings().cluster
    conf = space.root / Path(cluster.mrjob_conf or "").expanduser()
    if not conf.is_file():
        raise LabkitError(f"labkit.toml names {conf} as the cluster's mrjob.conf, and there is no such file.")

    # mrjob uploads files under their own names, so lay them out under the names that the job expects.
    (job_folder := folder / "job").mkdir()
    plan.copy_cache_to(job_folder)
    shipped = sorted(path.name for path in job_folder.iterdir())
    inputs = [
        _named(file.path, folder / f"input-{number}" / file.name)
        for number, file in enumerate(request.inputs)
    ]
    script = standalone_script(request.given)
    guard = "" if f"{plan.name}.run()" in script.text else "\n".join(["", *main_guard(plan.name), ""])
    (job_folder / SCRIPT_NAME).write_text(script.text + guard, encoding="utf-8")

    jobconf = ({QUEUE: cluster.queue} if cluster.queue else {}) | request.jobconf
    settings = [f"-D{name}={value}" for name, value in jobconf.items()]
    args = [
        "-r",
        "hadoop",
        "-c",
        str(conf),
        "--local-tmp-dir",
        str(folder),
        *settings,
        *plan.task_args,
        *map(str, inputs),
    ]
    (folder / "order.json").write_text(
        json.dumps({"script": SCRIPT_NAME, "job": plan.name, "args": args, "shipped": shipped})
    )
    command = [sys.executable, "-P", "-m", "labkit.jobs.hadoop_client", folder / "order.json"]
    program = Program(command, log=folder / "mrjob.log", folder=job_folder)
    try:
        status = program.wait(f"{plan.name} on the cluster", deadline=request.deadline)
    except BaseException:
        for application in re.findall(r"Submitted application (\S+)", program.output())[-1:]:
            print(
                f"The job may still be running. Stop it with: yarn application -kill {application}",
                file=sys.stderr,
            )
        raise
    log = program.output()
    urls = re.findall(r"The url to track the job: (https?://\S+)", log)
    if status:
        raise _why_it_failed(log, script, urls)

    result = json.loads((folder / "result.json").read_bytes())
    # Hadoop ends some groups' names with a space.
    by_step = [{group.strip(): counts for group, counts in step.items()} for step in result["counters"]]
    steps = [
        Step(
            counters={
                _name(label): n for group in _HADOOPS_GROUPS for label, n in counters.get(group, {}).items()
            },
            job_counters={
                group: n for group, n in counters.items() if group not in _HADOOPS_GROUPS + _OTHER_GROUPS
            },
            jobconf=jobconf | step.jobconf,
            has_combiner=step.has_combiner,
            sorts_values=plan.sorts_values,
        )
        for step, counters in zip(plan.steps, by_step, strict=True)
    ]
    links = {f"Tracking page of step {number}": url for number, url in enumerate(urls, start=1)}
    return Outcome(
        f"Apache Hadoop {result['version']}, on a cluster", tuple(steps), (folder / "output",), "", log, links
    )


def _named(path: Path, new_path: Path) -> Path:
    new_path.parent.mkdir()
    try:
        os.link(path, new_path)
    except OSError:  # Another disk.
        shutil.copyfile(path, new_path)
    return new_path


def _name(label: str) -> str:
    return _LABELS.get(label) or re.sub(r"\W+", "_", label).strip("_").upper()


def _why_it_failed(log: str, script: Script, urls: list[str]) -> LabkitError:
    """The student's error, if mrjob found it in the task logs."""
    places = list(re.finditer(rf'File "[^"]*{SCRIPT_NAME}", line (\d+), in (?!<module>)(\S+)\n', log))
    raised = re.search(r"(?m)^(\w[\w.]*): ?(.*)", log[places[-1].end() :]) if places else None
    if raised:
        number = int(places[-1][1])
        code = "".join(script.text.split("\n")[number - 1 : number]).strip()
        return JobError(
            with_advice(
                Failure(places[-1][2], raised[1], raised[2], script.typed_lines.get(number, number), code)
            )
        )
    lines = [
        line for line in log.splitlines() if line.strip() and not line.lstrip().startswith(("at ", "..."))
    ]
    where = f"The tasks' logs are at {urls[-1]}" if urls else "Check the cluster's mrjob.conf."
    return LabkitError(
        f"The job failed on the cluster: {''.join(lines[-1:])[:300]}\n{where}\n"
        'With engine="local" you see its Python errors at once.'
    )
