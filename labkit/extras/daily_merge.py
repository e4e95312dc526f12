"""The daily merge lesson: keep the latest row for each id, over any number of daily folders."""

import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from labkit import engines, settings
from labkit.checks import Verdict
from labkit.checks.expecting import ON_TRIAL, Wrong, difference, finished_plan, verdict_of
from labkit.engines.inputs import find_inputs
from labkit.errors import LabkitError
from labkit.jobs import Job
from labkit.mapreduce.split import read_lines
from labkit.results import Run
from labkit.units import parse_path
from labkit.workers.scratch import Scratch

COLUMNS = ["id", "product", "price", "collectdate"]


def days_in(folder: str | os.PathLike[str]) -> list[Path]:
    """The daily folders, or files, inside a folder, in the order of their names."""
    path = parse_path(folder)
    days = (
        sorted(each for each in path.iterdir() if not each.name.startswith((".", "_")))
        if path.is_dir()
        else []
    )
    if not days:
        raise LabkitError(f"{path} has no daily folders in it.")
    return days


def merge(job: Job, days: list[Path], **options: Any) -> Run:
    """Run the job once a day, on the day before's *result* and that day's rows. Returns the last run."""
    _refuse_malformed_rows(days)
    run = None
    for day in days:
        with Scratch() as folder:
            if run:
                with (folder / "result so far").open("wb") as file:
                    run.write_to(file)
            inputs = [folder, day] if run else [day]
            run = engines.run(job, inputs, data=f"up to {day.name}", **options)
    if run is None:
        raise LabkitError("There is no day to merge.")
    return run


def rows(run: Run) -> pd.DataFrame:
    """A run's output as a table."""
    return pd.DataFrame([line.decode().split(";") for line in sorted(run.lines())], columns=COLUMNS)


def expected_rows(days: list[Path]) -> list[str]:
    """The answer in pandas. Of rows with the same id and time, the one that sorts last as text wins."""
    lines = pd.Series([line for _, _, line in _lines(days)], dtype="str")
    table = lines.str.split(";", expand=True).set_axis(COLUMNS, axis="columns").assign(line=lines)
    return sorted(table.sort_values(["collectdate", "line"]).groupby("id").tail(1)["line"])


def check(job: Job) -> Verdict:
    """Try the job on generated days with ties and late rows, in both orders, and with a day run twice."""
    hints = (
        "With SORT_VALUES, a key's values arrive in the order of their text.",
        "Put the time first in the value, then the whole line, and keep the last value.",
    )

    def trial() -> str:
        if not finished_plan(job).sorts_values:
            raise Wrong("The job does not use a secondary sort. Set SORT_VALUES = True.")
        with Scratch() as folder:
            days = _write_days(folder)
            wanted = expected_rows(days)
            orders = {
                "on four days": days,
                "when the days arrive in reverse": days[::-1],
                "when a day is run again": [*days, days[1]],
            }
            for words, order in orders.items():
                run = merge(job, order, jobconf={settings.REDUCES: 2}, **ON_TRIAL)
                actual = Counter(line.decode() for line in run.lines())
                if actual != Counter(wanted):
                    raise Wrong(
                        f"The rows differ {words}.",
                        difference(Counter(wanted) - actual, actual - Counter(wanted)),
                    )
        return "Right on four days with ties and late rows, in either order, and when a day is run again."

    return verdict_of("Daily merge", trial, hints)


def _lines(days: list[Path]) -> Iterator[tuple[str, int, str]]:
    """File, line number and text of each row, read as a map task reads it."""
    for file in find_inputs(days):
        for number, line in enumerate(read_lines(file.path), start=1):
            if line:
                yield f"{file.path.parent.name}/{file.name}", number, line.decode(errors="replace")


def _refuse_malformed_rows(days: list[Path]) -> None:
    for file, number, line in _lines(days):
        if not re.fullmatch(r"[^;]+;[^;]*;[^;]*;\d{14}", line):
            raise LabkitError(
                f"{file}, line {number}: a row is id;product;price;yyyymmddhhmmss, not {line[:80]!r}."
            )


def _write_days(folder: Path) -> list[Path]:
    chance = random.Random(4)
    for day in range(1, 5):
        (folder / f"day-{day}").mkdir()
        lines = [
            f"{chance.randint(1, 14)};item {chance.randint(1, 3)};{chance.randint(5, 1200)};"
            f"2016080{chance.randint(1, day)}000000\n"
            for _ in range(12)
        ]
        (folder / f"day-{day}" / "rows.txt").write_text("".join(lines))
    return days_in(folder)
