"""The bonus report: the measured figures, filled in, and four questions for the student's own words."""

import inspect
from contextlib import suppress
from typing import Any

import msgspec

from labkit import views, workspace
from labkit.course.pages import render
from labkit.files import write_text
from labkit.joins.experiment import Results
from labkit.joins.measuring import Measurement
from labkit.units import format_size, plural
from labkit.views.view import View
from labkit.workspace import Workspace

QUESTIONS = {
    "how_much_data": "How much data did you generate?",
    "which_experiments": "Which experiments did you run?",
    "what_results": "What were the results?",
    "which_is_better": "Which join is better, and when?",
}


class BonusReport(msgspec.Struct, frozen=True):
    experiments: list[tuple[Measurement, ...]]
    answers: dict[str, str]
    format: int = 1

    @property
    def everything(self) -> Results:
        return Results(tuple(each for experiment in self.experiments for each in experiment))

    @property
    def unanswered(self) -> int:
        return sum(not self.answers.get(name) for name in QUESTIONS)

    def facts(self) -> list[str]:
        everything = self.everything
        case = max(each.case for each in everything.measurements)
        reached = "were reached" if everything.reached_required_sizes else "were NOT reached"
        return [
            f"The largest tables: {format_size(case.sales_bytes)} of Sales "
            f"and {format_size(case.features_bytes)} of Features.",
            f"The required sizes, 5 GB and 50 MB with both outputs right, {reached}.",
            f"{plural(len(self.experiments), 'experiment')}: {everything!r}",
        ]

    def pictures(self) -> dict[str, View]:
        pictures = {"counters": views.largest_counters(self.everything)}
        for number, experiment in enumerate(map(Results, self.experiments), start=1):
            pictures |= {
                f"experiment-{number}": views.scaling(experiment),
                f"measurements-{number}": views.measurements(experiment),
            }
        return pictures

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        text = [
            *self.facts(),
            *(
                f"{question} {self.answers.get(name) or '(not answered)'}"
                for name, question in QUESTIONS.items()
            ),
        ]
        return {
            "text/plain": "\n".join(text),
            "text/html": render("bonus.html", bonus=self, questions=QUESTIONS, pictures=[]),
        }


def report(
    first: Results,
    *more: Results,
    how_much_data: str = "",
    which_experiments: str = "",
    what_results: str = "",
    which_is_better: str = "",
) -> BonusReport:
    """Save the report for the hand-in, and show its words. The hand-in adds each experiment's pictures."""
    answers = dict(
        zip(
            QUESTIONS,
            map(inspect.cleandoc, (how_much_data, which_experiments, what_results, which_is_better)),
            strict=True,
        )
    )
    made = BonusReport(
        [each.measurements for each in (first, *more)], {name: text.strip() for name, text in answers.items()}
    )
    write_text(workspace.current().work / "bonus.json", msgspec.json.encode(made).decode())
    return made


def saved_report(space: Workspace) -> BonusReport | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((space.work / "bonus.json").read_bytes(), type=BonusReport)
    return None
