"""`labkit grade SUBMISSIONS_DIR --output DIR`"""

import argparse
import sys

from labkit.course.grading import commonest_mistakes, grade
from labkit.units import parse_path, plural

WARNING = "Grading runs the students' code with your own rights. docs/instructors.md shows how to do it in a container."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="SUBMISSIONS_DIR", type=parse_path, help="a folder or zip of exported zips"
    )
    parser.add_argument(
        "--output", metavar="DIR", type=parse_path, required=True, help="for the gradebook and the feedback"
    )
    parser.add_argument(
        "--data", metavar="ZIP_OR_DIR", help="tables that students may have used, besides the sample"
    )
    parser.add_argument(
        "--seed", metavar="N", type=int, help="of the trap tables, to repeat a grading (default: a fresh one)"
    )
    parser.epilog = WARNING


def main(options: argparse.Namespace) -> None:
    print(WARNING, file=sys.stderr)
    grades = grade(options.folder, options.output, data=options.data, seed=options.seed)
    print(f"Graded {plural(len(grades), 'submission')}: {options.output / 'gradebook.csv'}")
    for (exercise, mistake), count in commonest_mistakes(grades)[:5]:
        print(f"  {exercise}, {mistake}: {plural(count, 'student')}")
