from pathlib import Path

import pytest

from labkit.errors import LabkitError
from labkit.units import format_size, parse_path, parse_size, parse_threshold


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("5GB", 5 * 10**9),
        (" 50 mb ", 50 * 10**6),
        ("1,5 G", 15 * 10**8),
        ("32MiB", 2**25),
        ("1,500kB", 1_500_000),
        ("5e9", 5 * 10**9),
        (4096, 4096),
    ],
)
def test_sizes(typed, size):
    assert parse_size(typed) == size


@pytest.mark.parametrize("typed", ["3.5", " 3,5 ", "$3.50", 3.5])
def test_thresholds(typed):
    assert parse_threshold(typed) == 3.5


@pytest.mark.parametrize("parse", [parse_size, parse_threshold])
@pytest.mark.parametrize("typed", ["nan", float("nan"), "inf", "", "three", "1.2.3"])
def test_what_is_not_a_number_is_refused(parse, typed):
    with pytest.raises(LabkitError):
        parse(typed)


def test_paths():
    path = Path("my dätä #1.csv").absolute()
    assert parse_path(f' "{path}" ') == parse_path(path.as_uri()) == path
    assert parse_path("~/x.csv") == Path.home() / "x.csv"


def test_sizes_for_reading():
    assert [format_size(size) for size in (0, 999, 999_600, 13_264_115)] == [
        "0 B",
        "999 B",
        "1 MB",
        "13.3 MB",
    ]
