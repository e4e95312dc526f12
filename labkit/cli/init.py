"""`labkit init DIR [--solutions]`"""

import argparse
from pathlib import Path

from labkit.course.handout import init
from labkit.units import parse_path, plural


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=parse_path)
    parser.add_argument("--solutions", action="store_true", help="give the worked notebooks, not the stubs")


def main(options: argparse.Namespace) -> None:
    folder: Path = options.folder
    written, kept = init(folder, solutions=options.solutions)
    left = f", and left {plural(len(kept), 'file')} that it already had alone" if kept else ""
    print(f'Wrote {plural(len(written), "file")} to {folder}{left}.\nOpen it with: labkit lab "{folder}"')
