"""`labkit check 6.1|6.2 JOB.py`"""

import argparse
import sys

from labkit.workers import warm_up


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("exercise", choices=["6.1", "6.2"])
    parser.add_argument("job", metavar="JOB.py", help="an mrjob script")
    parser.add_argument("--hints", metavar="N", type=int, default=0, help="show the first N hints")


def main(options: argparse.Namespace) -> int:
    warm_up()
    from labkit.checks import check  # DuckDB loads while the workers start.

    verdict = check(options.exercise, options.job)
    print(verdict.text(hints=options.hints))
    if options.hints < len(verdict.hints):
        print(f"For a hint, add --hints {options.hints + 1}.", file=sys.stderr)
    return 0 if verdict else 1
