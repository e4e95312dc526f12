"""The pages of a job browser: the job list, and each run's configuration, counters and timeline."""

from collections.abc import Sequence
from datetime import datetime
from html import escape

import ipywidgets as widgets
import pandas as pd
from matplotlib.figure import Figure

from labkit import engines
from labkit.results import Run
from labkit.units import format_duration, format_size, plural
from labkit.views import style
from labkit.views.drawing import chart, table_view
from labkit.views.panel import LABEL, Panel
from labkit.views.view import HEADING, View, about, notice

LISTED_RUNS = 12


def figure_or_blank(number: int | None) -> str:
    return "" if pd.isna(number) else f"{number:,}"


def counters(run: Run) -> View:
    """Counters as Map, Reduce and Total. A figure that the engine does not give is blank."""
    rows = [(name, *map(figure_or_blank, figures)) for name, *figures in run.counters.itertuples()]
    return table_view("Counters", about(run), ["Counter", "Map", "Reduce", "Total"], rows)


def configuration(run: Run) -> View:
    rows = [
        ("Job", run.job),
        ("Engine", f"{run.engine}: {run.engine_detail}"),
        ("Arguments", " ".join(run.args)),
    ]
    for label, files in (("Input", run.inputs), ("Cache file", run.cache)):
        rows += [(label, f"{file.name} ({format_size(file.bytes)})") for file in files[:10]]
    for number, step in enumerate(run.steps, start=1):
        prefix = f"step {number}: " if len(run.steps) > 1 else ""
        rows += [(prefix + name, value) for name, value in sorted(step.jobconf.items())]
    return table_view("Job configuration", about(run), ["Name", "Value"], rows, left=2)


def job_list(runs: Sequence[Run]) -> View:
    """Finished jobs, with the engine that ran each."""
    rows = [
        (
            f"{datetime.fromtimestamp(run.started):%Y-%m-%d %H:%M}",
            run.job,
            run.engine_detail or run.engine,
            run.data or "",
            sum(len(step.maps) for step in run.steps) or "",
            sum(len(step.reduces) for step in run.steps) if run.steps[0].maps else "",
            figure_or_blank(run.steps[-1].output_records),
            format_duration(run.seconds),
        )
        for run in runs
    ]
    header = ["Started", "Job", "Engine", "Data", "Maps", "Reduces", "Rows", "Time"]
    return table_view("Finished jobs", plural(len(runs), "run"), header, rows, left=4, varying=(0, 7))


def timeline(run: Run) -> View:
    """When each task ran."""
    tasks = [
        (
            f"{kind} {task.number}",
            task.started - run.started,
            task.finished - task.started,
            style.file_colour(getattr(task, "file", None)),
        )
        for step in run.steps
        for kind, group in (("map", step.maps), ("reduce", step.reduces))
        for task in group
        if task.started and task.finished
    ]
    if not tasks:
        return notice("Task timeline", "This engine does not say when its tasks ran. See its tracking page.")
    height = min(22 * len(tasks), 330)

    def draw(figure: Figure) -> None:
        names, starts, lengths, colours = zip(*tasks, strict=True)
        axes = chart(figure, 96, HEADING + 8, 780, height, "")
        places = range(len(tasks))
        axes.hlines(
            places,
            starts,
            [sum(pair) for pair in zip(starts, lengths, strict=True)],
            colors=colours,
            linewidth=max(0.5, 0.5 * height / len(tasks)),
        )
        every = -(-len(tasks) // 15)
        axes.set_yticks(places[::every], names[::every])
        axes.set(
            xlim=(0, run.seconds), ylim=(len(tasks) - 0.5, -0.5), xlabel="seconds since the job was submitted"
        )
        axes.grid(axis="x")

    return View("Task timeline", about(run), plural(len(tasks), "task"), HEADING + height + 58, draw)


def logs(run: Run) -> View:
    links = "".join(
        f'<p><a href="{escape(url)}" target="_blank">{escape(name)}</a></p>'
        for name, url in run.links.items()
        if url.startswith("http")
    )
    text = escape(run.log or "The job printed nothing.")
    html = f'{links}<pre style="max-height:320px;overflow:auto;font-size:11px;line-height:1.3">{text}</pre>'
    return View("Logs", about(run), "", HEADING, lambda _: None, html, table_only=True)


class JobBrowser(Panel):
    """The runs kept in this workspace, newest first."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        reload = widgets.Button(description="Reload", icon="refresh", layout={"width": "90px"})
        choice = widgets.Dropdown(description="Run", style=LABEL, layout={"width": "380px"})
        pages = widgets.ToggleButtons(
            options=["Jobs", "Configuration", "Counters", "Timeline", "Logs"], style={"button_width": "125px"}
        )
        self._list(choice)
        super().__init__(self._page, more=[reload], run=choice, page=pages)
        reload.on_click(lambda _: self._list(choice))
        reload.on_click(self.refresh)

    def _list(self, choice: widgets.Dropdown) -> None:
        self.runs = engines.past_runs()
        labels = [
            f"{datetime.fromtimestamp(run.started):%d %b %H:%M:%S} {run.job} on {run.engine}"
            for run in self.runs
        ]
        choice.options = [(label, number) for number, label in enumerate(labels)]
        choice.value = 0 if labels else None

    def _page(self, run: int | None, page: str) -> View:
        if run is None:
            return notice("Finished jobs", "No job has run in this workspace yet.")
        if page == "Jobs":
            return job_list(self.runs[run : run + LISTED_RUNS])
        return {"Configuration": configuration, "Counters": counters, "Timeline": timeline, "Logs": logs}[
            page
        ](self.runs[run])


def job_browser() -> JobBrowser:
    """A widget that lists past runs and shows each one's configuration, counters, timeline and logs."""
    return JobBrowser()
