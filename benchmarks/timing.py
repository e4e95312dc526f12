"""What the benchmarks share: a stopwatch, and tables printed as Markdown."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from statistics import median


def seconds(action: Callable[[], object], *, repeats: int = 1) -> float:
    """The median time of some calls."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return median(times)


def python(*words: object) -> bytes:
    """Run a whole command, and return what it printed."""
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, check=True).stdout


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(columns)
    row(["---"] * len(columns))


def row(cells: Sequence[object]) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
