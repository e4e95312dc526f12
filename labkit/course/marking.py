"""Judging one handed-in job, in a process of its own with limits on time, memory and output."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from labkit import tables
from labkit.checks import WRONG, check
from labkit.errors import LabkitError
from labkit.joins import run_exercise
from labkit.joins.answer import same_rows
from labkit.joins.rows import Row, read_rows
from labkit.units import format_size
from labkit.workers import warm_up
from labkit.workers.programs import Program
from labkit.workers.scratch import Scratch

MOST_SECONDS, MOST_MEMORY_BYTES, MOST_DISK_BYTES = 60, 10**9, 500 * 10**6


class Order(msgspec.Struct):
    exercise: str
    seed: int
    threshold: float
    tables: tuple[str, str] | None
    """Sales and Features as the student had them, if the grader has them too."""


class Mark(msgspec.Struct):
    status: str
    feedback: str
    mistake: str | None = None
    output: str = "not compared"
    """Or "matches", "differs" or "missing": the handed-in output, against what the source gives."""


def mark(order: Order, source: bytes, output: bytes | None) -> Mark:
    with Scratch() as folder:
        (folder / "order.json").write_bytes(msgspec.json.encode(order))
        (folder / "job.py").write_bytes(source)
        if output is not None:
            (folder / "output.csv").write_bytes(output)
        environment = {"LABKIT_WORKERS": "1", "LABKIT_PROGRESS": "off", "TMPDIR": str(folder)}
        with Program(
            [sys.executable, "-P", "-m", __name__], log=folder / "log", folder=folder, env=environment
        ) as program:
            give_up = time.monotonic() + MOST_SECONDS
            while program.process.poll() is None:
                if reason := _over_a_limit(program, folder, give_up):
                    return Mark(
                        WRONG, f"Exercise {order.exercise}: stopped. The job {reason}.", "over a limit"
                    )
                time.sleep(0.05)
        with suppress(OSError, msgspec.DecodeError):
            if program.process.returncode == 0:
                return msgspec.json.decode((folder / "mark.json").read_bytes(), type=Mark)
        return Mark(
            WRONG, f"Exercise {order.exercise}: the job crashed the process that was checking it.", "crash"
        )


def _over_a_limit(program: Program, folder: Path, give_up: float) -> str | None:
    if time.monotonic() > give_up:
        return f"ran for more than {MOST_SECONDS} seconds"
    with suppress(psutil.Error, OSError):  # A process or a file may go while it is being counted.
        if (
            sum(
                each.memory_info().rss
                for each in psutil.Process(program.process.pid).children(recursive=True)
            )
            > MOST_MEMORY_BYTES
        ):
            return f"used more than {format_size(MOST_MEMORY_BYTES)} of memory"
        if (
            sum(Path(home, name).stat().st_size for home, _, names in os.walk(folder) for name in names)
            > MOST_DISK_BYTES
        ):
            return f"wrote more than {format_size(MOST_DISK_BYTES)}"
    return None


def _judge(order: Order) -> Mark:
    warm_up()
    # Read before the job runs, so that the job cannot make its own output match.
    handed_in = Path("output.csv").read_bytes() if Path("output.csv").exists() else None
    try:
        verdict = check(order.exercise, "job.py", seed=order.seed)
    except LabkitError as error:
        return Mark(WRONG, f"Exercise {order.exercise}: {error}")
    result = Mark(verdict.status, verdict.text(hints=len(verdict.hints)), verdict.mistake)
    if handed_in is None:
        result.output = "missing"
    elif verdict and order.tables:
        try:
            data = tables.load(sales=order.tables[0], features=order.tables[1])
            rows = read_rows(
                run_exercise(order.exercise, "job.py", data, threshold=order.threshold, quiet=True)
            )
        except LabkitError as error:
            return Mark(WRONG, f"Exercise {order.exercise}: the job fails on the full tables.\n{error}")
        result.output = "matches" if same_rows(rows, _rows_in(handed_in)) else "differs"
    return result


def _rows_in(output: bytes) -> list[Row]:
    with suppress(ValueError, TypeError):
        lines = [line.split(",") for line in output.decode().splitlines()[1:]]
        return [Row(int(store), day, *map(float, figures)) for store, day, *figures in lines]
    return [Row(0, "unreadable", 0, 0, 0)]


if __name__ == "__main__":
    Path("mark.json").write_bytes(
        msgspec.json.encode(_judge(msgspec.json.decode(Path("order.json").read_bytes(), type=Order)))
    )
