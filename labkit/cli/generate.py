"""`labkit generate DIR --sales 5GB --features 50MB`"""

import argparse

from labkit.tables.generating import generate
from labkit.tables.manifest import FILE_NAMES
from labkit.units import format_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where to write sales.csv and features.csv")
    parser.add_argument("--sales", metavar="SIZE", default="50MB", help="such as 5GB (default: 50MB)")
    parser.add_argument("--features", metavar="SIZE", default="500kB", help="such as 50MB (default: 500kB)")
    parser.add_argument("--seed", metavar="N", type=int, help="default: the course's seed")
    parser.add_argument("--skew", metavar="S", type=float, default=0.0, help="from 0 (even keys) to 2")


def main(options: argparse.Namespace) -> None:
    folder = generate(
        options.folder, sales=options.sales, features=options.features, seed=options.seed, skew=options.skew
    )
    for name in FILE_NAMES:
        print(f"{folder / name}: {format_size((folder / name).stat().st_size)}, synthetic")
