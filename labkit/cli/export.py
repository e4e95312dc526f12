"""`labkit export [DIR] --output FILE.zip`"""

import argparse

from labkit.units import parse_path
from labkit.workers import warm_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", nargs="?", default=".", type=parse_path, help="the workspace"
    )
    parser.add_argument("--output", metavar="FILE.zip", default="hand-in.zip", type=parse_path)
    parser.add_argument("--name", help="the student's name; remembered for next time")


def main(options: argparse.Namespace) -> None:
    warm_up()
    from labkit.course.exporting import export  # The views load while the workers start.

    print(*export(options.folder, options.output, name=options.name), f"Wrote {options.output}", sep="\n")
