"""The symptom of each mistake. A mistake is named only when the job's behaviour matches its symptom."""

import re
from collections.abc import Callable, Iterator
from itertools import starmap
from statistics import fmean
from typing import NamedTuple

from labkit.checks import trials as t
from labkit.checks.traps import Key, Week, written
from labkit.checks.trials import Result, Trials, failure_of
from labkit.joins.answer import agrees, close
from labkit.joins.rows import Row
from labkit.results import Run
from labkit.settings import COUNT_CACHE_OPENS
from labkit.tables import FEATURES, SALES


class Finding(NamedTuple):
    mistake: str
    result: Result
    key: Key | None = None
    """The key that shows the mistake best."""
    note: str = ""


Symptoms = Iterator[Finding]


def diagnose(trials: Trials, failed: Result) -> Finding | None:
    """The first symptom that fits. Causes are looked for before their effects."""
    for look in (
        _in_the_error,
        _in_the_cache,
        _in_the_keys,
        _in_the_values,
        _in_the_combiner,
        _in_the_order,
        _in_the_tags,
        _in_the_filter,
        _in_the_figures,
        _in_the_layout,
    ):
        if finding := next(look(trials, failed), None):
            return finding
    return None


def wasteful(trials: Trials) -> Finding | None:
    """For a 6.2 job whose rows are right: does it do its work in the mapper, and load the cache once?"""
    base, none_pass = trials[t.BASE], trials[t.NONE_PASS]
    assert base.run and none_pass.run
    if (opens := _cache_opens(base.run)) > len(base.expected):
        return Finding(
            "cache loaded for every record", base, note=f"One map task opened the cache file {opens} times."
        )
    shuffled = next((step.counters["MAP_OUTPUT_RECORDS"] for step in none_pass.run.steps if step.reduces), 0)
    if shuffled:
        return Finding(
            "filter after shuffle",
            none_pass,
            note=f"expected: 0 records in the shuffle\nactual:   {shuffled}",
        )
    return None


def _in_the_error(trials: Trials, failed: Result) -> Symptoms:
    failure = failure_of(failed)
    names = {*SALES.columns, *FEATURES.columns}
    if (
        failure
        and failure.error_type == "ValueError"
        and names & set(re.findall(r"'(\w+)'", failure.message))
    ):
        yield Finding("header as data", failed)
    if not failure and failed.error and "'Store'" in str(failed.error):
        yield Finding("header as data", failed)
    if failure and failure.error_type == "FileNotFoundError" and trials.exercise == "6.2":
        yield Finding("cache bypassed", failed)


def _in_the_cache(trials: Trials, failed: Result) -> Symptoms:
    if trials.exercise != "6.2" or trials[t.BASE].right:
        return
    if trials[t.AS_INPUT].right:
        yield Finding("features as input", failed)
    mapper = trials[t.MAPPER_ONLY]
    if mapper.run and not _cache_opens(mapper.run):
        # With no filter the cache is not needed; any other job got its prices somewhere else.
        if failed.keys != _keys_where(failed, lambda week: bool(week.amounts)):
            yield Finding("cache bypassed", failed, note="The cache file was never opened.")
    elif all(
        (run := trials[each].run) and not run.totals["MAP_OUTPUT_RECORDS"]
        for each in (t.BASE, t.LOWER, t.NONE_PASS)
    ):
        yield Finding("lookup finds nothing", failed, note="The mapper yielded nothing, at any threshold.")
    elif (failure := failure_of(trials[t.MATCHED])) and (failure.error_type, failure.phase) == (
        "KeyError",
        "mapper",
    ):
        yield Finding("lookup finds nothing", trials[t.MATCHED])


def _in_the_keys(trials: Trials, failed: Result) -> Symptoms:
    if trials[t.BASE].right or len(trials.plan.steps) > 1:
        return
    mapped, tables = trials[t.MAPPER_ONLY].mapped, trials.tables["traps"]
    sales: dict[Key, list[str]] = {}
    for line, key in tables.sales_lines().items():
        sales.setdefault(key, []).extend(record.key for record in mapped.get(line, ()))
    features = {key: mapped[line][0].key for line, key in tables.features_lines().items() if mapped.get(line)}
    key = max(sorted(trials[t.BASE].expected_keys), key=lambda each: len(sales[each]))
    if not sales[key] or (trials.exercise == "6.1" and (key not in features or features[key] in sales[key])):
        return
    ours, theirs, day = sales[key][0], features.get(key), written(key[1])
    note = f"Sales has the key {ours}" + (f", and Features has {theirs}" if theirs else "")
    if len(set(sales[key])) > 1 and day in ours:
        yield Finding("dept in key", failed, key, note)
    elif theirs and (day in ours) != (day in theirs) and key[1] not in ours + theirs:
        yield Finding("wrong date column", failed, key, note)
    elif theirs:
        same_but_for_quotes = ours.replace('"', "") == theirs.replace('"', "")
        yield Finding("key types differ" if same_but_for_quotes else "keys never meet", failed, key, note)


def _in_the_values(trials: Trials, failed: Result) -> Symptoms:
    if trials[t.BASE].right:
        return
    matched, replayed = trials[t.MATCHED], trials[t.REPLAYED]
    if replayed.actual and not matched.right and replayed.actual != matched.actual:
        yield Finding("values read twice", matched)
    if matched.right and (failure := failure_of(failed)):
        text = failure.key or failure.input_text or ""
        for (store, day), week in failed.tables.weeks.items():
            here = written(day) in text and re.match(rf"\W*{store}\D", text)
            if here and not (week.price and week.amounts):
                yield Finding(
                    "key without sales" if week.price else "sales without features", failed, (store, day)
                )


def _in_the_combiner(trials: Trials, failed: Result) -> Symptoms:
    if not trials.has_combiner:
        return
    never, once, twice = (trials[each] for each in (t.NO_COMBINER, t.MANY_SPLITS, t.COMBINER_TWICE))
    only_averages = once.keys == once.expected_keys and len(once.actual) == len(once.expected)
    only_averages = only_averages and all(
        agrees(ours, theirs._replace(average=ours.average))
        for ours, theirs in zip(once.expected, once.actual, strict=True)
    )
    if only_averages and not once.right and trials[t.BASE].right and (never.right or never.error):
        yield Finding("average in combiner", once)
    if never.right != once.right or once.right != twice.right or (trials[t.BASE].right and never.error):
        yield Finding(
            "combiner changes answer", next(each for each in (never, once, twice) if not each.right)
        )


def _in_the_order(trials: Trials, failed: Result) -> Symptoms:
    orders = (t.BASE, t.FEATURES_FIRST, t.FEATURES_MIDDLE)
    if trials.exercise == "6.1" and failed.trial in orders and any(trials[each].right for each in orders):
        yield Finding("value order assumed", failed)


def _in_the_tags(trials: Trials, failed: Result) -> Symptoms:
    for row in failed.actual:
        week = failed.tables.weeks.get(row[:2])
        if week and week.price and week.amounts:
            with_price = fmean([week.price, *map(float, week.amounts)])
            if close(row.average, with_price) and week.price in (row.minimum, row.maximum):
                yield Finding("values not tagged", failed, row[:2])


def _in_the_filter(trials: Trials, failed: Result) -> Symptoms:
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
            if kept == in_both & _keys_where(failed, passes):
                yield Finding(mistake, failed, min(kept ^ failed.expected_keys))
        if failed.actual == trials[t.NONE_PASS].actual == trials[t.LOWER].actual:
            yield Finding("threshold hard-coded", failed)
    for key in sorted(failed.keys & (weeks.keys() - in_both)):
        yield Finding("key without sales" if weeks[key].price else "sales without features", failed, key)


def _in_the_figures(trials: Trials, failed: Result) -> Symptoms:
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


def _in_the_layout(trials: Trials, failed: Result) -> Symptoms:
    if not trials[t.BASE].right:
        return
    if (
        failed.trial is t.OTHER_TABLES
        and failed.run
        and trials.exercise == "6.2"
        and not _cache_opens(failed.run)
    ):
        yield Finding("cache bypassed", failed, note="The cache file was never opened.")
    if failed.trial in (t.MANY_SPLITS, t.MANY_REDUCERS):
        whole, cut = trials[t.MAPPER_ONLY].mapped, trials[t.MAPPER_ONLY_SPLIT]
        firsts = {task.trace[0].text for task in (cut.run.steps[0].maps if cut.run else ()) if task.trace}
        lost = {line for line, records in cut.mapped.items() if whole.get(line) and not records}
        yield Finding("first line skipped" if lost and lost <= firsts else "depends on tasks", failed)


def _cache_opens(run: Run) -> int:
    """How often the file given as --features was opened, in the step that did so most."""
    name = run.args[run.args.index("--features") + 1]
    return max(step.job_counters.get(COUNT_CACHE_OPENS, {}).get(name, 0) for step in run.steps)


def _keys_where(result: Result, test: Callable[[Week], bool]) -> set[Key]:
    return {key for key, week in result.tables.weeks.items() if test(week)}


def _ends_are(row: Row, minimum: float, maximum: float) -> bool:
    return close(row.minimum, minimum) and close(row.maximum, maximum)
