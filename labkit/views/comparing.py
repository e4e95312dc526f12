"""Runs side by side: what differs between the two joins, or between engines?"""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from labkit.results import COUNTER_NAMES, Run
from labkit.units import format_size
from labkit.views import style
from labkit.views.drawing import chart, in_bytes, table_view
from labkit.views.job_pages import figure_or_blank
from labkit.views.view import HEADING, View, text_table

SHUFFLE = "REDUCE_SHUFFLE_BYTES"
_COMPARED = {
    "MAP_INPUT_RECORDS": "Lines read",
    "MAP_OUTPUT_RECORDS": "Map output records",
    SHUFFLE: "Shuffle bytes",
    "REDUCE_INPUT_GROUPS": "Reducer calls",
    "REDUCE_OUTPUT_RECORDS": "Rows out",
}


def side_by_side(runs: Mapping[str, Run], *, leave_out: Sequence[str] = ()) -> View:
    """Hadoop's counters and the number of spills, with a column for each run."""
    totals = [run.totals for run in runs.values()]
    rows = [
        (name, *(figure_or_blank(each.get(name)) for each in totals))
        for name in COUNTER_NAMES
        if name not in leave_out and any(each.get(name) for each in totals)
    ]
    tasks = [[task for step in run.steps for task in step.maps] for run in runs.values()]
    rows.append(
        (
            "spills",
            *(
                f"{sum(len(task.spills or ()) for task in each):,}"
                if each and each[0].spills is not None
                else ""
                for each in tasks
            ),
        )
    )
    facts = dict.fromkeys(fact for run in runs.values() for fact in (run.data, run.engine_detail) if fact)
    return table_view("Counters side by side", " · ".join(facts), ["Counter", *runs], rows)


def compare(
    shuffle_run: Run,
    cache_run: Run,
    *,
    sweep: Mapping[float, Sequence[int]] | None = None,
    threshold: float | None = None,
) -> View:
    """6.1 beside 6.2. `sweep` adds both shuffles' bytes at each of several thresholds."""
    totals = [shuffle_run.totals, cache_run.totals]
    names = [name for name in _COMPARED if all(name in each for each in totals)]
    points = sorted((sweep or {}).items())

    def draw(figure: Figure) -> None:
        bars = chart(
            figure, 150, HEADING + 30, 300 if points else 700, 230, "Counters, each to its own scale"
        )
        for side, (label, colour, _) in enumerate(style.JOINS.values()):
            shares = [totals[side][name] / max(1, *(each[name] for each in totals)) for name in names]
            drawn = bars.barh(
                [place + 0.38 * side - 0.19 for place in range(len(names))],
                shares,
                0.36,
                color=colour,
                label=label,
            )
            figures = [
                format_size(totals[side][name]) if name == SHUFFLE else f"{totals[side][name]:,}"
                for name in names
            ]
            bars.bar_label(drawn, [f"{label[:3]}: {each}" for each in figures], padding=4, size=8)
        bars.set_yticks(range(len(names)), [_COMPARED[name] for name in names])
        bars.set(xlim=(0, 1.5 if points else 1.2), xticks=[], ylim=(len(names) - 0.5, -0.5))
        bars.spines["bottom"].set_visible(False)
        figure.legend(*bars.get_legend_handles_labels(), loc="upper right", ncols=2)
        if points:
            lines = chart(figure, 560, HEADING + 30, 320, 200, "Shuffle bytes against the threshold")
            for side, (_, colour, marker) in enumerate(style.JOINS.values()):
                lines.plot(
                    [x for x, _ in points],
                    [sizes[side] for _, sizes in points],
                    color=colour,
                    marker=marker,
                    clip_on=False,
                )
            if threshold is not None:
                lines.axvline(threshold, color=style.MUTED, linestyle="--", linewidth=0.8)
            lines.set(
                xlabel="Fuel_Price threshold", ylim=(0, 1.1 * max(1, *(max(sizes) for _, sizes in points)))
            )
            in_bytes(lines.yaxis)
            lines.grid(axis="y")

    text = text_table(
        ["Counter", "6.1", "6.2"], [(name, *(f"{each[name]:,}" for each in totals)) for name in names]
    )
    if points:
        text += "\n" + text_table(
            ["Shuffle bytes at", "6.1", "6.2"], [(x, *(f"{size:,}" for size in sizes)) for x, sizes in points]
        )
    title = "6.1 beside 6.2" + ("" if threshold is None else f", at Fuel_Price above {threshold:g}")
    return View(
        title,
        " · ".join(filter(None, [f"{shuffle_run.job} and {cache_run.job}", shuffle_run.data])),
        text,
        HEADING + 280,
        draw,
    )
