"""The options that `labkit run` and `labkit join` share."""

import argparse
import json
from pathlib import Path

from labkit.files import write_text
from labkit.results import Run


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine", choices=["local", "hadoop", "spark"], default="local", help="default: local"
    )
    parser.add_argument(
        "-D",
        dest="jobconf",
        metavar="NAME=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="a Hadoop setting, such as mapreduce.job.reduces=3",
    )
    parser.add_argument("--output", metavar="PATH", type=Path, help="write the output here, not to stdout")
    parser.add_argument(
        "--report", metavar="FILE.json", type=Path, help="write counters, tasks and spills here"
    )


def write_report(run: Run, path: Path | None) -> None:
    if path is not None:
        write_text(path, json.dumps(run.report(), indent=1) + "\n")


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name, value
