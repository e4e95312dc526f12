"""Small tables in which each usual mistake changes the answer in a way of its own."""

import random
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from labkit.tables.layout import DATE_FORMAT, FEATURES, SALES

Key = tuple[int, str]
"""Store, and date as yyyy-mm-dd."""


class Week(NamedTuple):
    """One store's week. Amounts are text, as in the file."""

    price: float | None
    temperature: float
    amounts: tuple[str, ...]


@dataclass(frozen=True)
class TrapTables:
    weeks: dict[Key, Week]

    def matched(self) -> "TrapTables":
        """The same tables without the keys that only one of them has."""
        return TrapTables({key: week for key, week in self.weeks.items() if week.price and week.amounts})

    def sales_lines(self) -> dict[str, Key]:
        """Each line of Sales with its key, by store, department and date as in the real table."""
        rows = sorted(
            (store, department, day, amount)
            for (store, day), week in self.weeks.items()
            for department, amount in enumerate(week.amounts, start=1)
        )
        return {
            f"{store},{number},{written(day)},{amount},{_is_holiday(day)}": (store, day)
            for store, number, day, amount in rows
        }

    def features_lines(self) -> dict[str, Key]:
        lines = {}
        for (store, day), week in sorted(self.weeks.items()):
            if week.price:
                rest = f"NA,{410.5 + store},NA,NA,NA,211.35,8.1,{_is_holiday(day)}"
                lines[f"{store},{written(day)},{week.temperature},{week.price:g},{rest}"] = store, day
        return lines

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Write sales.csv and features.csv."""
        return (
            write_table(folder / SALES.file_name, [SALES.header, *self.sales_lines()]),
            write_table(folder / FEATURES.file_name, [FEATURES.header, *self.features_lines()]),
        )


def trap_tables(seed: int) -> TrapTables:
    chance = random.Random(seed)

    def amounts(count: int, low: int = 1_000, high: int = 9_000_000) -> tuple[str, ...]:
        return tuple(f"{chance.randrange(low, high) / 100:.10g}" for _ in range(count))

    def above(more: float = 0) -> float:
        return round(chance.randrange(3_050, 3_450) / 1000 + more, 3)

    weeks = [
        Week(above(), 61.2, amounts(7)),
        Week(above(), 2.5, amounts(5)),  # Colder than the threshold, to tell Temperature from the price.
        Week(3, 55.4, amounts(4)),
        Week(3.5, 48.0, amounts(5)),
        Week(3.004, 70.1, amounts(3)),  # Passes only if the price is not rounded.
        Week(2.996, 66.6, amounts(3)),
        Week(2.75, 40.3, amounts(4)),
        Week(2.2, -2.1, amounts(3)),
        Week(above(0.5), 35.0, ("9.5", *amounts(4, 10_000, 80_000))),  # As text, 9.5 is the largest.
        Week(above(1), 81.7, amounts(3, -90_000, -100)),
        Week(above(), 52.9, ("0", *amounts(4))),
        Week(above(0.5), 59.3, amounts(1, 20_000_000, 69_000_000)),
        Week(above(), 45.5, ("250", "250", "-17.25", *amounts(2))),
        Week(above(0.5), 63.8, ()),
        Week(2.6, 63.8, ()),
        Week(10.25, 50.5, amounts(2)),  # As text, this price is below 3.
        Week(None, 0, amounts(3)),
    ]
    first = date(2011, 1, 7) + timedelta(weeks=chance.randrange(60))
    stores = (1, 2, 11, chance.randrange(12, 46))
    keys = [(store, (first + timedelta(weeks=week)).isoformat()) for store in stores for week in range(5)]
    return TrapTables(dict(zip(chance.sample(keys, len(weeks)), weeks, strict=True)))


def _is_holiday(day: str) -> str:
    return "TRUE" if date.fromisoformat(day).toordinal() % 3 == 0 else "FALSE"


def written(day: str) -> str:
    """A yyyy-mm-dd date as the tables write it."""
    return date.fromisoformat(day).strftime(DATE_FORMAT)


def write_table(path: Path, lines: list[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\r\n".join(lines).encode())
    return path
