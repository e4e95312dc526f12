"""The symptom of each mistake. A mistake is named only when the job's behaviour matches its symptom."""

import re

from labkit.checks import row_symptoms
from labkit.checks import trials as t
from labkit.checks.finding import Finding, Symptoms
from labkit.checks.traps import Key, written
from labkit.checks.trials import Result, Trials, failure_of
from labkit.jobs.failure import RETURNED_A_PAIR
from labkit.joins.answer import agrees
from labkit.results import Run
from labkit.settings import COUNT_CACHE_OPENS
from labkit.tables import FEATURES, SALES


def diagnose(trials: Trials, failed: Result) -> Finding | None:
    """The first symptom that fits. Causes are looked for before their effects."""
    for look in (
        _in_the_error,
        _in_the_yields,
        _in_the_cache,
        _in_the_keys,
        _in_the_values,
        _in_the_combiner,
        row_symptoms.in_the_shape,
        _in_the_order,
        row_symptoms.in_the_tags,
        row_symptoms.in_the_filter,
        row_symptoms.in_the_figures,
        _in_the_layout,
        row_symptoms.in_no_rows,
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


def _in_the_yields(trials: Trials, failed: Result) -> Symptoms:
    """A returned pair is taken for two pairs, if each of its parts has two parts of its own."""
    failure = failure_of(failed)
    doubled = "mapper" in trials.plan.steps[0].plain_functions and {
        len(each) for each in trials[t.MAPPER_ONLY].mapped.values()
    } - {0} == {2}
    if doubled or (failure and failure.advice == RETURNED_A_PAIR):
        yield Finding(
            "return for yield",
            trials[t.MAPPER_ONLY] if doubled else failed,
            note="Each line became two pairs." * doubled,
        )


def _in_the_cache(trials: Trials, failed: Result) -> Symptoms:
    if trials.exercise != "6.2" or trials[t.BASE].right:
        return
    if trials[t.AS_INPUT].right:
        yield Finding("features as input", failed)
    mapper = trials[t.MAPPER_ONLY]
    if mapper.run and not _cache_opens(mapper.run):
        # With no filter the cache is not needed; any other job got its prices somewhere else.
        if failed.keys != row_symptoms.keys_where(failed, lambda week: bool(week.amounts)):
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
    tags = {re.sub(r"[-\d.]", "", record.value) for records in mapped.values() for record in records}
    if theirs and len(tags) == 1 and re.search("[A-Za-z]", tags.pop()):
        yield Finding("tables not told apart", failed, key, "Every line of both tables gets the same tag.")
    elif len(set(sales[key])) > 1 and day in ours:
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
    never, once, twice = (trials[each] for each in (t.NO_COMBINER, t.COMBINER_ONCE, t.COMBINER_TWICE))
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
