"""The bonus at full size, with DuckDB side by side. It needs about 11 GB of free disk.

python benchmarks/full_size.py [--sales 5GB]
"""

import argparse
import os
from contextlib import chdir
from functools import partial

from timing import heading, python, row, seconds

from labkit import tables
from labkit.joins.answer import answer
from labkit.joins.experiment import Experiment
from labkit.joins.measuring import watching_memory
from labkit.joins.runners import worked_job
from labkit.units import format_size, parse_size
from labkit.workers.scratch import Scratch


def measure(label: str, action: partial) -> float:
    with watching_memory(own=True) as memory:
        taken = seconds(action)
    row([label, taken, format_size(max(memory))])
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sales", type=parse_size, default="5GB")
    size = parser.parse_args().sales
    os.environ["LABKIT_PROGRESS"] = "off"
    with Scratch() as folder:
        heading(
            f"Commands at {format_size(size)}, with default settings",
            "Step",
            "Seconds",
            "Private memory, all processes",
        )
        command = partial(python, "-m", "labkit")
        measure(
            "`labkit generate`",
            partial(command, "generate", folder, "--sales", size, "--features", size // 100),
        )
        (folder / "generated.json").unlink()
        measure("Checking tables that the generator did not write", partial(tables.load, folder))
        measure("Checking them again", partial(tables.load, folder))
        for kind in ("shuffle", "cache"):
            measure(
                f"`labkit join {kind}`",
                partial(command, "join", kind, "--data", folder, "--output", folder / "rows"),
            )
        duckdb = seconds(partial(answer, folder / "sales.csv", folder / "features.csv", 3.0), repeats=3)
        row(["DuckDB", duckdb, ""])

    with Scratch() as folder, chdir(folder):
        experiment = Experiment(
            worked_job("6.1"), worked_job("6.2"), sales=[size // 100, size // 10, size], repeats=1
        )
        print(f"\nEstimate: {experiment.estimate()}")
        print(f"The whole experiment took {seconds(experiment.run):.0f} s.")
        columns = (
            "Join",
            "Sales",
            "Seconds",
            "Map",
            "Reduce",
            "Cache loads",
            "Shuffle",
            "Tasks' memory",
            "Same as DuckDB",
            "Times DuckDB's",
        )
        heading("The experiment: 128 MiB splits, two reducers", *columns)
        for each in experiment.run().table.fillna(0).itertuples():
            times = [each.seconds, each.map_seconds, each.reduce_seconds, each.cache_load_seconds]
            sizes = map(format_size, (each.REDUCE_SHUFFLE_BYTES, each.peak_memory_bytes))
            row(
                [
                    each.join,
                    format_size(each.sales_bytes),
                    *times,
                    *sizes,
                    each.verified,
                    each.seconds / duckdb if each.sales_bytes == size else "",
                ]
            )


if __name__ == "__main__":
    main()
