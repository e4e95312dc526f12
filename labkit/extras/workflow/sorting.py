"""TeraGen, a sampled total-order partitioner, and the check that the result is in order."""

import random
import zlib
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from labkit import engines, settings
from labkit.checks import Verdict
from labkit.checks.expecting import ON_TRIAL, Wrong, finished_plan, verdict_of
from labkit.errors import LabkitError
from labkit.files import replacing, write_text
from labkit.jobs import Job
from labkit.mapreduce.partition import partition_of
from labkit.mapreduce.split import read_lines
from labkit.results import Run
from labkit.views import style
from labkit.views.drawing import chart
from labkit.views.view import HEADING, View
from labkit.workers.scratch import Scratch

KEY_LENGTH, REDUCERS, SAMPLE_SIZE = 10, 4, 1_000
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def generate(path: Path, *, records: int = 20_000, seed: int | str = 1) -> Path:
    """100-byte records: a key of ten letters, a row number and filler. Early letters are commoner, as in names."""
    chance, weights = random.Random(seed), range(len(_LETTERS), 0, -1)
    with replacing(path) as draft, draft.open("w", newline="") as file:
        for number in range(records):
            file.write(
                f"{''.join(chance.choices(_LETTERS, weights, k=KEY_LENGTH))} {number:010} {'.' * 77}\n"
            )
    return path


def write_partition_file(records: Path, path: Path, *, reducers: int = REDUCERS) -> Path:
    """Sample the keys, and write a line for each reducer: a label that hashes to it, and its first key."""
    chance, sample = random.Random(0), []
    for number, line in enumerate(
        read_lines(records)
    ):  # Reservoir sampling: each record has the same chance.
        key = line[:KEY_LENGTH].decode(errors="ignore")
        if number < SAMPLE_SIZE:
            sample.append(key)
        elif (place := chance.randrange(number + 1)) < SAMPLE_SIZE:
            sample[place] = key
    if not sample:
        raise LabkitError(f"{records.name} has no records to sort.")
    firsts = ["", *(sorted(sample)[len(sample) * number // reducers] for number in range(1, reducers))]
    labels = [
        next(label for label in count() if partition_of(b"%d" % label, reducers, sorts_values=True) == number)
        for number in range(reducers)
    ]
    write_text(path, "".join(f"{label}\t{first}\n" for label, first in zip(labels, firsts, strict=True)))
    return path


def sort(
    job: Job, records: Path, partition_file: Path | None = None, *, reducers: int = REDUCERS, **options: Any
) -> Run:
    args = ["--partitions", partition_file] if partition_file else []
    return engines.run(job, records, args=args, jobconf={settings.REDUCES: reducers}, **options)


def fault(records: Path, output: Iterator[bytes]) -> str | None:
    """What is wrong with a sort's output: records out of order, or not the ones that went in."""
    previous, lines, checksum = b"", 0, 0
    for lines, line in enumerate(output, start=1):
        if line[:KEY_LENGTH] < previous:
            keys = [key.decode(errors="replace") for key in (previous, line[:KEY_LENGTH])]
            return f"record {lines:,} is out of order: {keys[1]} comes after {keys[0]}"
        previous, checksum = line[:KEY_LENGTH], checksum + zlib.crc32(line)
    if checksum != sum(map(zlib.crc32, read_lines(records))):
        return f"the {lines:,} records that came out are not the ones that went in"
    return None


def check(job: Job) -> Verdict:
    hints = (
        "self.firsts is sorted. Which reducer's range holds this line's key?",
        "bisect_right(self.firsts, key) - 1 is that reducer's number.",
    )

    def trial() -> str:
        with Scratch() as folder:
            records = generate(folder / "records.txt", records=4_000)
            partition_file = write_partition_file(records, folder / "partitions.txt")
            finished_plan(job, ["--partitions", partition_file])
            run = sort(job, records, partition_file, **ON_TRIAL)
            if problem := fault(records, run.lines()):
                raise Wrong(f"Read one part file after another, {problem}.")
        if max(_loads(run)) > 1.5 * sum(_loads(run)) / REDUCERS:
            raise Wrong(f"The order is right, but the reducers do not share the work: {_loads(run)}.")
        return "The part files, read in turn, are in order, and the reducers share the work."

    return verdict_of("Total order", trial, hints)


def balance(runs: Mapping[str, Run]) -> View:
    """For each run: how many records each reducer got, and the range of its keys."""
    ranges = {
        name: [_key_range(part) for part in run.files.parts] if run.files else []
        for name, run in runs.items()
    }
    most = max(1, *(load for run in runs.values() for load in _loads(run)))

    def draw(figure: Figure) -> None:
        width = style.WIDTH // len(runs)
        for place, (name, run) in enumerate(runs.items()):
            axes = chart(figure, 84 + width * place, HEADING + 26, width - 110, 130, name)
            loads = _loads(run)
            bars = axes.barh(
                [f"reducer {number}" for number in range(len(loads))],
                loads,
                color=style.PARTITIONS[: len(loads)],
            )
            axes.bar_label(
                bars,
                [f"{load:,} · {keys}" for load, keys in zip(loads, ranges[name], strict=True)],
                padding=4,
                size=8,
            )
            axes.set(xlim=(0, most * 2), xticks=[], ylim=(len(loads) - 0.5, -0.5))
            axes.spines["bottom"].set_visible(False)

    text = "\n".join(f"{name}: {_loads(run)}, keys {ranges[name]}" for name, run in runs.items())
    return View(
        "How the reducers share the sort",
        "Records, and the first and last key, of each part file",
        text,
        HEADING + 172,
        draw,
    )


def _loads(run: Run) -> list[int]:
    return [task.counters["REDUCE_INPUT_RECORDS"] for task in run.steps[0].reduces]


def _key_range(part: Path) -> str:
    first = last = b""
    for last in read_lines(part):
        first = first or last
    return f"{first[:3].decode(errors='replace')}… to {last[:3].decode(errors='replace')}…" if first else ""
