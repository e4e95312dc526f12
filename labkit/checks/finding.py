"""A symptom that has been found, and the evidence to show for it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from labkit.checks.traps import Key, written
from labkit.checks.trials import Result
from labkit.joins.answer import agrees
from labkit.joins.rows import Row
from labkit.units import plural


class Finding(NamedTuple):
    mistake: str
    result: Result
    key: Key | None = None
    """The key that shows the mistake best."""
    note: str = ""


Symptoms = Iterator[Finding]


def evidence(finding: Finding) -> str:
    result = finding.result
    lines = [f"Tried {result.trial.words}.", finding.note]
    key = finding.key or (None if result.error else _first_difference(result))
    if key:
        lines += [
            f"Store {key[0]}, {written(key[1])}{_facts(result, key)}",
            f"  expected: {_figures(result.expected, key)}",
        ]
    if result.error:
        lines += [*["  actual:   an error"] * bool(key), str(result.error)]
    elif key:
        lines.append(f"  actual:   {_figures(result.actual, key)}")
        if len(result.actual) != len(result.expected):
            lines.append(
                f"In all: {plural(len(result.actual), 'row')}, where {len(result.expected)} should be."
            )
    return "\n".join(filter(None, lines))


def _first_difference(result: Result) -> Key | None:
    expected, counts = {row[:2]: row for row in result.expected}, Counter(row[:2] for row in result.actual)
    wrong = {row[:2] for row in result.actual if row[:2] in expected and not agrees(expected[row[:2]], row)}
    return min(
        wrong | (result.keys ^ result.expected_keys) | {key for key, count in counts.items() if count > 1},
        default=None,
    )


def _facts(result: Result, key: Key) -> str:
    week = result.tables.weeks.get(key)
    if week is None:
        return " (in neither table)"
    price = f"Fuel_Price {week.price:g}" if week.price else "no features row"
    return f" ({price}; {'sales ' + ', '.join(week.amounts) if week.amounts else 'no sales'})"


def _figures(rows: list[Row], key: Key) -> str:
    found = [row for row in rows if row[:2] == key]
    if len(found) != 1:
        return plural(len(found), "row") if found else "no row"
    return f"minimum {found[0].minimum:.10g}, average {found[0].average:.2f}, maximum {found[0].maximum:.10g}"
