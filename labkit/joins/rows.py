"""A join's output as the lab's table: Store, Date, Min, Average, Max."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from labkit.errors import LabkitError
from labkit.results import Run
from labkit.tables.layout import DATE_FORMAT

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ["Store", "Date", "Min", "Average", "Max"]

# A key that is one text, with anything between its two parts.
_STORE_AND_DATE = re.compile(r"^\W*(\d+)[\W_]+(\d\d/\d\d/\d{4}|\d{4}-\d\d-\d\d)\W*$")


class Row(NamedTuple):
    store: int
    date: str
    """As yyyy-mm-dd."""
    minimum: float
    average: float
    maximum: float


class ShapeError(LabkitError):
    """A job's output is not `(store, date), (minimum, average, maximum)`."""


def rows(run: Run) -> "pd.DataFrame":
    """The run's output as a table, by store and then by date."""
    return as_frame(read_rows(run))


def as_frame(found: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(found, columns=COLUMNS)


def read_rows(run: Run) -> list[Row]:
    return sorted(read_row(key, value) for key, value in run.pairs())


def read_row(key: Any, value: Any) -> Row:
    try:
        store, day = _STORE_AND_DATE.sub(r"\1 \2", key).split() if isinstance(key, str) else key
        minimum, average, maximum = value.replace(",", " ").split() if isinstance(value, str) else value
        return Row(int(store), iso_date(day), float(minimum), float(average), float(maximum))
    except (TypeError, ValueError) as error:
        raise ShapeError(
            "The job should yield (store, date), (minimum, average, maximum), "
            f"but it yielded {key!r:.80}, {value!r:.120}."
        ) from error


@cache
def iso_date(text: str) -> str:
    day = date.fromisoformat(text) if "-" in text else datetime.strptime(text, DATE_FORMAT).date()
    return day.isoformat()


def csv_lines(found: list[Row]) -> Iterator[str]:
    """The rows as CSV. Averages have six decimals, and amounts as many as they need."""
    yield ",".join(COLUMNS) + "\n"
    for store, day, minimum, average, maximum in found:
        # Drop the float's noise first, so that a tie rounds to even in whatever order the sum was taken.
        yield f"{store},{day},{minimum:.15g},{Decimal(f'{average:.9f}'):.6f},{maximum:.15g}\n"
