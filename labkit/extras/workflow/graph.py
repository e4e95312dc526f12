"""The workflow as a graph, with each step's state."""

from collections.abc import Mapping, Sequence
from html import escape

from matplotlib.figure import Figure

from labkit.extras.workflow.steps import STEPS
from labkit.views import style
from labkit.views.drawing import Canvas
from labkit.views.view import HEADING, View, html_table, text_table

RAN, RETRIED, SKIPPED, FAILED, WAITING = "ran", "ran on retry", "done before", "FAILED", "blocked"

_COLOURS = {
    RAN: style.GREEN,
    RETRIED: style.ORANGE,
    SKIPPED: style.GREY,
    FAILED: style.RED,
    WAITING: style.RULE,
}
_WIDTH = 104
# Each step's left edge, and its row: the Hive branch, the middle, or the sorting branch.
_PLACES = {
    "CleanUp": (14, 1),
    "Done": (782, 1),
    "LoadHive": (168, 0),
    "TopPrices": (398, 0),
    "Export": (628, 0),
}
_PLACES |= {
    name: (168 + 460 * place // 3, 2) for place, name in enumerate(("Generate", "Sample", "Sort", "Validate"))
}


def graph(states: Mapping[str, Mapping[str, str]], messages: Sequence[str]) -> View:
    """Draws the first month that went wrong, or else the last; lists them all if there are several."""
    month = next((month for month, steps in states.items() if FAILED in steps.values()), list(states)[-1])

    def draw(figure: Figure) -> None:
        canvas, places = (
            Canvas(figure),
            {name: (x, HEADING + 28 + 42 * row) for name, (x, row) in _PLACES.items()},
        )
        for step in STEPS:
            (x, y), state = places[step.__name__], states[month][step.__name__]
            canvas.node(x, y, _WIDTH, [step.__name__, state], _COLOURS[state], dashed=state == WAITING)
            for need in step.needs:
                canvas.arrow((places[need.__name__][0] + _WIDTH, places[need.__name__][1]), (x, y))

    header, rows = ["Month", *states[month]], [[name, *steps.values()] for name, steps in states.items()]
    html = (html_table(header, rows, left=len(header)) if len(rows) > 1 else "") + "".join(
        f"<p><b>{escape(each)}</b></p>" for each in messages
    )
    outcome = "It failed." if messages else "Every step is finished."
    return View(
        f"The workflow for {month}",
        outcome,
        "\n".join([text_table(header, rows, left=len(header)), *messages]),
        HEADING + 146,
        draw,
        html,
    )
