"""The same job files on the kit and on mrjob's two runners, with a bare Python loop and DuckDB as limits.

python benchmarks/against_mrjob.py [--data ZIP_OR_DIR] [--only warm|command|shapes]
"""

import argparse
import compileall
import runpy
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from mrjob.job import MRJob
from timing import heading, python, row, seconds

import labkit
from labkit import tables
from labkit.joins.answer import answer
from labkit.joins.runners import EXERCISES, job_inputs, worked_job
from labkit.workers.scratch import Scratch

COLUMNS = ("labkit, s", "mrjob inline, s", "mrjob local, s", "Times faster")


def new_job(script: Path, args: list[Any]) -> MRJob:
    (job_class,) = (
        each
        for each in runpy.run_path(str(script)).values()
        if isinstance(each, type) and MRJob in each.__bases__
    )
    job = job_class(list(map(str, args)))
    job.mr_job_script = lambda: str(script)
    return job


def in_this_process(script: Path, inputs: list[Path], args: list[str], runner: str | None) -> list[bytes]:
    if runner is None:
        return list(labkit.run(script, inputs, args=args, quiet=True).lines())
    with new_job(script, ["-r", runner, "--no-conf", *args, *inputs]).make_runner() as running:
        running.run()
        return b"".join(running.cat_output()).splitlines()


def as_a_command(script: Path, inputs: list[Path], args: list[str], runner: str | None) -> list[bytes]:
    if runner is None:
        return python("-m", "labkit", "run", script, *inputs, "--", *args).splitlines()
    return python(script, "-r", runner, "--no-conf", *args, *inputs).splitlines()


def bare_loop(script: Path, inputs: list[Path], args: list[str]) -> None:
    """The job's own functions and a dict: no serialising, sorting or disk, on one core."""
    job, groups = new_job(script, [arg.partition("#")[0] for arg in args]), defaultdict(list)
    for path in inputs:
        with path.open() as file:
            for key, value in job.map_pairs((None, line[:-1]) for line in file):
                groups[key].append(value)
    for key, values in groups.items():
        list(job.reducer(key, values))


def compare(run: Any, script: Path, inputs: list[Path], args: list[str], *, repeats: int) -> list[float]:
    """Each runner's median time, and the kit's lead over the faster of mrjob's. The outputs must agree."""
    outputs: list[list[bytes]] = []
    # The runners take turns, so that a slow spell of the machine falls on all of them.
    rounds = [
        [
            seconds(lambda runner=runner: outputs.append(run(script, inputs, args, runner)))
            for runner in (None, "inline", "local")
        ]
        for _ in range(repeats)
    ]
    if any(sorted(output) != sorted(outputs[0]) for output in outputs):
        raise SystemExit(f"The runners' outputs differ for {script.name}.")
    times = list(map(median, zip(*rounds, strict=True)))
    return [*times, min(times[1:]) / times[0]]


def both_joins(title: str, run: Any, sales: Path, features: Path, *, repeats: int) -> None:
    heading(title, "Job", *COLUMNS, "Bare loop, s", "DuckDB, s")
    for exercise in EXERCISES:
        named, args = job_inputs(exercise, sales, features, 3.0)
        case = worked_job(exercise), list(named.values()), args
        limits = [
            seconds(each, repeats=repeats)
            for each in (partial(bare_loop, *case), partial(answer, sales, features, 3.0))
        ]
        row([exercise, *compare(run, *case, repeats=repeats), *limits])


def copies(source: Path, target: Path, count: int) -> Path:
    """The table `count` times over, each time with new store numbers."""
    header, *lines = source.read_text().splitlines()
    rows = [line.split(",", 1) for line in lines]
    stores = max(int(store) for store, _ in rows)
    with target.open("w", newline="\r\n") as file:
        print(header, file=file)
        file.writelines(
            f"{int(store) + stores * copy},{rest}\n" for copy in range(count) for store, rest in rows
        )
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--only", choices=["warm", "command", "shapes"])
    options = parser.parse_args()
    # pip has compiled mrjob. A checkout under PYTHONDONTWRITEBYTECODE would be compiled anew by each process.
    compileall.compile_dir(Path(labkit.__file__).parent, quiet=1)
    data = tables.load(options.data)
    print(data)
    labkit.shuffle_join(data=data, quiet=True)
    if options.only in (None, "warm"):
        both_joins("In a warm process", in_this_process, data.sales.path, data.features.path, repeats=5)
    if options.only in (None, "command"):
        with Scratch() as folder:
            larger = [copies(path, folder / name, 20) for name, path in data.inputs.items()]
            both_joins("Twenty times the data, as a whole command", as_a_command, *larger, repeats=5)
    if options.only in (None, "shapes"):
        heading("Other shapes of job, in a warm process", "Job", *COLUMNS)
        for script in sorted(Path(__file__).with_name("jobs").glob("*.py")):
            row(
                [
                    script.stem.replace("_", " "),
                    *compare(in_this_process, script.absolute(), [data.sales.path], [], repeats=3),
                ]
            )


if __name__ == "__main__":
    main()
