"""The runs that a check makes. Each is made when it is first needed, and only once."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from labkit import engines, settings
from labkit.checks.traps import Key, TrapTables, trap_tables, write_table
from labkit.errors import Failure, JobError, JobTimeoutError, LabkitError
from labkit.jobs import Job, JobPlan
from labkit.joins.answer import answer, same_rows
from labkit.joins.rows import Row, read_rows
from labkit.results import Run, TracedRecord
from labkit.tables import SALES

TIME_LIMIT_SECONDS = 5
MOST_OUTPUT_RECORDS = 10_000


@dataclass(frozen=True)
class Trial:
    """One way of running the job. A correct job gives the right rows in every one."""

    words: str
    tables: str = "traps"
    threshold: float = 3.0
    features_place: str = "last"
    """Where Features comes among the inputs: "first", "middle" or "last"."""
    maps: int = 1
    reducers: int | None = None
    combiner_passes: int = 1
    replay_values: bool = False
    features_as_input: bool = False


BASE = Trial("on the trap tables, at threshold 3.0")
HIGHER = Trial("at threshold 3.5", threshold=3.5)
LOWER = Trial("at threshold 2.5", threshold=2.5)
NONE_PASS = Trial("at threshold 99, which no week passes", threshold=99)
OTHER_TABLES = Trial("on other tables, with another Features file", tables="other")
FEATURES_FIRST = Trial(
    "with the inputs swapped, so that the features value comes first", features_place="first"
)
FEATURES_MIDDLE = Trial("with the features value in the middle of the sales", features_place="middle")
# At threshold 0 every week passes, so that no line can go missing unseen.
MANY_SPLITS = Trial("at threshold 0, with the input cut into more splits", threshold=0, maps=5)
MANY_REDUCERS = Trial("with three reducers", maps=2, reducers=3)
NO_COMBINER = Trial("when the combiner does not run", maps=5, combiner_passes=0)
COMBINER_TWICE = Trial("when the combiner runs twice", maps=5, combiner_passes=2)

# These only help to tell mistakes apart.
COMBINER_ONCE = Trial("with the input cut into more splits", maps=5)
MATCHED = Trial("when every key is in both tables", tables="matched")
REPLAYED = Trial("when values can be read twice", tables="matched", replay_values=True)
AS_INPUT = Trial("with Features as an input", features_as_input=True)
MAPPER_ONLY = Trial("with no reducer", reducers=0)
MAPPER_ONLY_SPLIT = Trial("with no reducer and more splits", reducers=0, maps=5)


@dataclass(frozen=True)
class Result:
    trial: Trial
    tables: TrapTables
    expected: list[Row]
    actual: list[Row] = field(default_factory=list)
    error: LabkitError | None = None
    run: Run | None = None

    @property
    def right(self) -> bool:
        return self.error is None and same_rows(self.expected, self.actual)

    @property
    def keys(self) -> set[Key]:
        return {row[:2] for row in self.actual}

    @property
    def expected_keys(self) -> set[Key]:
        return {row[:2] for row in self.expected}

    @cached_property
    def mapped(self) -> dict[str, tuple[TracedRecord, ...]]:
        """What the mapper yielded for each input line."""
        tasks = self.run.steps[0].maps if self.run else ()
        return {line.text: line.records for task in tasks for line in task.trace or ()}


class Trials:
    def __init__(self, exercise: str, job: Job, plan: JobPlan, folder: Path, seed: int) -> None:
        self.exercise, self.job, self.plan, self.folder = exercise, job, plan, folder
        traps = trap_tables(seed)
        self.tables = {"traps": traps, "matched": traps.matched(), "other": trap_tables(seed + 1)}
        self._paths = {name: tables.write(folder / name) for name, tables in self.tables.items()}
        self._answer = cache(lambda name, threshold: answer(*self._paths[name], threshold))
        self._results: dict[Trial, Result] = {}

    @property
    def has_combiner(self) -> bool:
        return any(step.has_combiner for step in self.plan.steps)

    def required(self) -> list[Trial]:
        trials = [BASE, HIGHER, LOWER, NONE_PASS, OTHER_TABLES, MANY_SPLITS]
        # A job that sets its own number of reducers gets that number on any cluster.
        if not any(settings.REDUCES in step.jobconf for step in self.plan.steps):
            trials.append(MANY_REDUCERS)
        if self.exercise == "6.1":
            trials += [FEATURES_FIRST, FEATURES_MIDDLE]
        return trials + ([NO_COMBINER, COMBINER_TWICE] if self.has_combiner else [])

    def __getitem__(self, trial: Trial) -> Result:
        if trial not in self._results:
            self._results[trial] = self._run(trial)
        return self._results[trial]

    def _run(self, trial: Trial) -> Result:
        tables, expected = self.tables[trial.tables], self._answer(trial.tables, trial.threshold)
        inputs, args = self._inputs(trial)
        jobconf = {
            settings.MAPS: trial.maps,
            settings.COMBINER_PASSES: trial.combiner_passes,
            settings.REPLAY_VALUES: int(trial.replay_values),
            settings.COUNT_CACHE_OPENS: 1,
        } | ({} if trial.reducers is None else {settings.REDUCES: trial.reducers})
        run = None
        try:
            run = engines.run(
                self.job,
                inputs,
                args=args,
                jobconf=jobconf,
                timeout_seconds=TIME_LIMIT_SECONDS,
                data="trap tables",
                quiet=True,
            )
            if (count := run.steps[-1].output_records or 0) > MOST_OUTPUT_RECORDS:
                raise LabkitError(f"The job yielded {count:,} rows, where {len(expected)} were expected.")
            return Result(trial, tables, expected, read_rows(run) if trial.reducers != 0 else [], run=run)
        except JobTimeoutError:
            raise
        except LabkitError as error:
            return Result(trial, tables, expected, error=error, run=run)

    def _inputs(self, trial: Trial) -> tuple[list[Path], list[str]]:
        sales, features = self._paths[trial.tables]
        args = [f"--threshold={trial.threshold}"]
        if self.exercise == "6.2":
            # The other table has another name too, which a fixed "features.csv" does not follow.
            name = "#prices.csv" if trial is OTHER_TABLES else ""
            return [sales, *[features] * trial.features_as_input], [*args, "--features", f"{features}{name}"]
        if trial.features_place == "middle":
            # Values arrive in input order, and each key's departments alternate between these two files.
            lines = list(self.tables[trial.tables].sales_lines())
            halves = [[line for line in lines if int(line.split(",")[1]) % 2 == odd] for odd in (1, 0)]
            first, last = (
                write_table(self.folder / f"half-{n}" / sales.name, [SALES.header, *half])
                for n, half in enumerate(halves)
            )
            return [first, features, last], args
        return [features, sales] if trial.features_place == "first" else [sales, features], args


def failure_of(result: Result) -> Failure | None:
    return result.error.failure if isinstance(result.error, JobError) else None
