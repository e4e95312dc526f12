"""The options that `labkit run` and `labkit join` share."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from labkit.errors import LabkitError
from labkit.files import replacing, write_text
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


@contextmanager
def open_output(options: argparse.Namespace, *inputs: str | Path | None) -> Iterator[BinaryIO]:
    """Stdout, or a draft that becomes --output only when the run has succeeded."""
    read = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, (options.output, options.report)):
        if path.is_dir():
            raise LabkitError(f"{path} is a folder. Name a file to write.")
        if path.resolve() in read:
            raise LabkitError(f"{path} is one of the job's own files. Name another file to write.")
    if options.output is None:
        yield sys.stdout.buffer
        return
    with replacing(options.output) as draft, draft.open("wb") as file:
        yield file


def write_report(run: Run, path: Path | None) -> None:
    if path is not None:
        write_text(path, json.dumps(run.report(), indent=1) + "\n")


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name, value
