"""`labkit validate [DIR] [--refresh]`"""

import argparse
import sys

from labkit import workspace
from labkit.course.handout import source_of_notebooks, worked_notebooks
from labkit.course.validating import refresh, validate
from labkit.errors import LabkitError
from labkit.units import parse_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="DIR", nargs="?", default=".", type=parse_path, help="a workspace, or one notebook"
    )
    parser.add_argument(
        "--refresh", action="store_true", help="store the new outputs instead of comparing them"
    )


def main(options: argparse.Namespace) -> int:
    path = options.path.resolve()
    if not path.exists():
        raise LabkitError(f"{path} does not exist.")
    space = workspace.current(path if path.is_dir() else path.parent)
    notebooks = (
        [path] if path.is_file() else [each for each in worked_notebooks(space) if each.is_relative_to(path)]
    )
    if not notebooks:
        if options.refresh:
            raise LabkitError(f"{path} has no worked notebooks. Get them with: labkit init DIR --solutions")
        print(f"{path} has no worked notebooks, so the kit's own are validated.", file=sys.stderr)
        notebooks = worked_notebooks(source_of_notebooks(space))
    if not options.refresh:
        return 0 if validate(notebooks) else 1
    for notebook in notebooks:
        problems = refresh(notebook)
        print(
            f"Skipped {notebook.name}: {problems}" if problems else f"Refreshed {notebook.name}", flush=True
        )
    return 0
