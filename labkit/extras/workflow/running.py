"""Running the workflow for one month or many, and drawing what happened to each step."""

import hashlib
import logging
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import luigi
import pandas as pd

from labkit import workspace
from labkit.checks import Verdict
from labkit.checks.expecting import Wrong, difference, verdict_of
from labkit.errors import EmptyJobError, LabkitError
from labkit.extras.workflow import price_paid
from labkit.extras.workflow.database import Database
from labkit.extras.workflow.graph import FAILED, RAN, RETRIED, SKIPPED, WAITING, graph
from labkit.extras.workflow.hive import Hive
from labkit.extras.workflow.steps import STEPS, Done, LoadHive, Setup
from labkit.jobs import Job
from labkit.jobs.script import checksum
from labkit.units import parse_path

ATTEMPTS = 2


@dataclass(frozen=True, repr=False)
class Report:
    """The state of each step in each month, and a message for each step that failed for good."""

    states: dict[str, dict[str, str]]
    messages: tuple[str, ...]

    def __bool__(self) -> bool:
        return not self.messages

    def __repr__(self) -> str:
        return repr(graph(self.states, self.messages))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return graph(self.states, self.messages)._repr_mimebundle_(**options)


class Workflow:
    """`prices` is a file in the Price Paid layout, and `records` one to sort; both are generated if not given."""

    def __init__(
        self,
        hive: Hive,
        load_script: str,
        top_query: str,
        sort_job: Job,
        *,
        prices: str | os.PathLike[str] | None = None,
        records: str | os.PathLike[str] | None = None,
        database: Database | None = None,
    ) -> None:
        files = [
            parse_path(prices) if prices else price_paid.sample(),
            *([parse_path(records)] if records else []),
        ]
        version = hashlib.sha256(f"{load_script}{top_query}{checksum(sort_job)}".encode())
        for path in files:
            if not path.is_file():
                raise LabkitError(f"There is no file at {path}.")
            with path.open("rb") as file:
                version.update(hashlib.file_digest(file, "sha256").digest())
        self.expected = price_paid.top_prices(files[0])
        if not self.expected:
            raise LabkitError(f"{files[0].name} has no rows.")
        folder = workspace.current().state / "workflow" / version.hexdigest()[:16]
        self.setup = Setup(
            files[0],
            load_script,
            top_query,
            sort_job,
            files[1] if records else None,
            hive,
            database or Database(),
            folder,
        )

    def run(self, first: str, last: str | None = None, *, fail: Mapping[str, int] | None = None) -> Report:
        """Bring every month from `first` to `last` (as yyyy-mm) up to date. `fail` makes steps fail so many times."""
        if (
            not all(re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", month) for month in (first, last or first))
            or (last or first) < first
        ):
            raise LabkitError("Give months as yyyy-mm, the earlier one first.")
        months = [str(month) for month in pd.period_range(first, last or first, freq="M")]
        self.setup.failures = Counter(fail or {})
        errors, succeeded = self.setup.errors, self.setup.succeeded
        errors.clear()
        succeeded.clear()
        self._build(months)

        def state(step: Any, month: str) -> str:
            task = step(self.setup, month)
            if task in succeeded:
                return RETRIED if errors[task] else RAN
            if errors[task]:
                return FAILED
            return WAITING if any(state(need, month) in (FAILED, WAITING) for need in step.needs) else SKIPPED

        states = {month: {step.__name__: state(step, month) for step in STEPS} for month in months}
        failed = sorted(
            (task.month, task.task_family, causes)
            for task, causes in errors.items()
            if causes and task not in succeeded
        )
        return Report(
            states,
            tuple(
                f"{name} for {month} failed {len(causes)} times: {causes[-1]}"
                for month, name, causes in failed
            ),
        )

    def _build(self, months: list[str]) -> None:
        # The report says what luigi would log. Its worker would also leave a signal handler behind.
        logging.getLogger("luigi-interface").setLevel(logging.CRITICAL)
        logging.getLogger("luigi.scheduler").setLevel(logging.CRITICAL)
        scheduler = luigi.scheduler.Scheduler(
            prune_on_get_work=True, record_task_history=False, retry_delay=0, retry_count=ATTEMPTS
        )
        options = {
            "keep_alive": True,
            "wait_interval": 0.05,
            "wait_jitter": 0,
            "no_install_shutdown_handler": True,
        }
        with luigi.worker.Worker(scheduler=scheduler, **options) as worker:
            for month in months:
                worker.add(Done(self.setup, month))
            worker.run()

    def check(self) -> Verdict:
        """Compare Hive's top prices for the input's first month with the csv module's."""
        month = self.expected[0][1]
        hints = (
            "The table is `sales`. substr(sold, 1, 7) is a month, and :month is the one that is wanted.",
            "Use max(price), and GROUP BY the other four columns.",
        )

        def trial() -> str:
            if not self.setup.top_query.strip():
                raise EmptyJobError("Write the query, run that cell, and check again.")
            LoadHive(self.setup, month).work()
            actual = set(self.setup.hive.sql(self.setup.top_query, month=month))
            wanted = {row for row in self.expected if row[1] == month}
            if actual != wanted:
                raise Wrong(f"The rows for {month} differ.", difference(wanted - actual, actual - wanted))
            return f"All {len(wanted)} rows for {month} agree with the csv module's."

        return verdict_of("Top prices", trial, hints)
