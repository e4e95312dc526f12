"""`labkit doctor`"""

import argparse

from labkit.course.doctor import examine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 only if something that the join lab needs is broken."


def main(options: argparse.Namespace) -> int:
    broken = False
    for status, text in examine():
        print(f"{status:8}" + text.replace("\n", "\n" + " " * 8), flush=True)
        broken |= status == "broken"
    return int(broken)
