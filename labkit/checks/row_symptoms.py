"""Symptoms that show in the rows that a job gave."""

from collections import Counter
from collections.abc import Callable
from itertools import starmap
from statistics import fmean

from labkit.checks import trials as t
from labkit.checks.finding import Finding, Symptoms
from labkit.checks.traps import Key, Week
from labkit.checks.trials import Result, Trials
from labkit.joins.answer import close, same_rows
from labkit.joins.rows import Row, ShapeError


def in_the_shape(trials: Trials, failed: Result) -> Symptoms:
    if isinstance(failed.error, ShapeError):
        yield Finding("output shape", failed)
    for key, count in Counter(row[:2] for row in failed.actual).most_common(1):
        if count > 1:
            yield Finding("several rows for a key", failed, key)


def in_no_rows(trials: Trials, failed: Result) -> Symptoms:
    if failed.trial is t.BASE and not (failed.error or failed.actual or trials[t.LOWER].actual):
        yield Finding("no output", failed)


def in_the_tags(trials: Trials, failed: Result) -> Symptoms:
    for row in failed.actual:
        week = failed.tables.weeks.get(row[:2])
        if week and week.price and week.amounts:
            with_price = fmean([week.price, *map(float, week.amounts)])
            if close(row.average, with_price) and week.price in (row.minimum, row.maximum):
                yield Finding("values not tagged", failed, row[:2])


def in_the_filter(trials: Trials, failed: Result) -> Symptoms:
    if failed.error:
        return
    weeks, limit = failed.tables.weeks, failed.trial.threshold
    in_both = failed.tables.matched().weeks.keys()
    kept = failed.keys & in_both
    filters: list[tuple[str, Callable[[Week], bool]]] = [
        ("no filter", lambda week: failed.trial is t.BASE),
        ("not strictly above", lambda week: (week.price or 0) >= limit),
        ("temperature as price", lambda week: week.temperature > limit),
        ("filter reversed", lambda week: (week.price or 0) < limit),
        ("filter reversed", lambda week: (week.price or 0) <= limit),
    ]
    if kept and kept != failed.expected_keys:
        for mistake, passes in filters:
            if kept == in_both & keys_where(failed, passes):
                yield Finding(mistake, failed, min(kept ^ failed.expected_keys))
        # The weeks kept are those above some other price, and stay so when the threshold moves.
        cheapest = min(weeks[key].price or 0 for key in kept)
        by_price = kept == in_both & keys_where(failed, lambda week: (week.price or 0) >= cheapest)
        if by_price and failed.actual == trials[t.BASE].actual == trials[t.LOWER].actual:
            yield Finding("threshold hard-coded", failed)
    if same_rows(failed.expected, [row for row in failed.actual if row[:2] in in_both]):
        for key in sorted(failed.keys & (weeks.keys() - in_both)):
            yield Finding("key without sales" if weeks[key].price else "sales without features", failed, key)


def in_the_figures(trials: Trials, failed: Result) -> Symptoms:
    expected = {row[:2]: row for row in failed.expected}
    pairs = [(expected[row[:2]], row) for row in failed.actual if row[:2] in expected]
    wrong = [(right, row) for right, row in pairs if not _ends_are(row, right.minimum, right.maximum)]

    def as_text(right: Row, row: Row) -> bool:
        amounts = failed.tables.weeks[row[:2]].amounts
        return row.minimum in (right.minimum, float(min(amounts))) and row.maximum in (
            right.maximum,
            float(max(amounts)),
        )

    def from_zero(right: Row, row: Row) -> bool:
        return row.minimum in (right.minimum, 0) and row.maximum in (right.maximum, 0)

    def reordered(right: Row, row: Row) -> bool:
        return all(map(close, sorted(row[2:]), sorted(right[2:])))

    for mistake, fits in (
        ("starts at zero", from_zero),
        ("amounts as text", as_text),
        ("figures out of order", reordered),
    ):
        if wrong and all(starmap(fits, wrong)):
            yield Finding(mistake, failed, wrong[0][0][:2])
    averages = [(right, row) for right, row in pairs if not close(right.average, row.average)]
    if averages and all(
        close(right.average * len(failed.tables.weeks[row[:2]].amounts), row.average)
        for right, row in averages
    ):
        yield Finding("sum for average", failed, averages[0][0][:2])


def keys_where(result: Result, test: Callable[[Week], bool]) -> set[Key]:
    return {key for key, week in result.tables.weeks.items() if test(week)}


def _ends_are(row: Row, minimum: float, maximum: float) -> bool:
    return close(row.minimum, minimum) and close(row.maximum, maximum)
