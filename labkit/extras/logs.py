"""The log search lesson: a generated log, a check of the indexing job, and a search box."""

import os
import random
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ipywidgets as widgets
from matplotlib.figure import Figure

from labkit import engines, settings, workspace
from labkit.checks import Verdict
from labkit.checks.expecting import ON_TRIAL, Wrong, finished_plan, verdict_of
from labkit.errors import LabkitError
from labkit.files import write_text
from labkit.jobs import Job
from labkit.results import Run
from labkit.units import plural
from labkit.views import style
from labkit.views.drawing import chart
from labkit.views.panel import LABEL, Panel
from labkit.views.view import HEADING, View, html_table, text_table

GOOD_LINES, REDUCERS, BATCH = 10_000, 2, 1_000
MALFORMED = (
    "java.lang.NullPointerException",
    "08-01-2014 09:34:44,INFO,user1",
    "13-45-2014 25:00:00,INFO,user1,tid0,READ,SUCCESS",
)
FACETS = {"level_s": "Level", "user_s": "User", "action_s": "Action", "status_s": "Status"}
SHOWN = {"time_dt": "Time", **FACETS, "transaction_s": "Transaction"}


def sample_log(*, lines: int = GOOD_LINES, seed: int = 1) -> Path:
    """Synthetic lines with both forms of time, two of them exactly alike, and three malformed ones."""
    chance, moment, made = random.Random(seed), datetime(2014, 8, 1, 9, 34, 44), []
    for number in range(lines - 1):
        moment += timedelta(milliseconds=chance.randrange(2000))
        stamp = f"{moment:%m-%d-%Y %H:%M:%S}" + (
            f",{moment.microsecond // 1000:03}" if number % 3 == 1 else ""
        )
        level, status = chance.choices(
            [("INFO", "SUCCESS"), ("WARN", "SUCCESS"), ("WARN", "FAILURE"), ("ERROR", "FAILURE")],
            [80, 8, 4, 8],
        )[0]
        action = chance.choices(["READ", "UPDATE", "CREATE", "DELETE"], [6, 3, 2, 1])[0]
        made.append(f"{stamp},{level},user{chance.randint(1, 20)},tid{number},{action},{status}")
    made.insert(lines // 20, made[lines // 20])
    for place, line in enumerate(MALFORMED, start=1):
        made.insert(lines // 4 * place, line)
    path = (
        workspace.current().state
        / "logs"
        / ("synthetic.log" if lines == GOOD_LINES else f"synthetic-{lines}.log")
    )
    write_text(path, "\n".join(made) + "\n")
    return path


def index(
    job: Job, log: str | os.PathLike[str], url: str, *, reducers: int = REDUCERS, **options: Any
) -> Run:
    """Run an indexing job on a log file or folder, into the Solr collection at `url`, and make it searchable."""
    if urlsplit(url).password:
        raise LabkitError(
            "A job's arguments are kept with its run. Put Solr's password in ~/.netrc, not in the URL."
        )
    run = engines.run(job, log, args=["--solr", url], jobconf={settings.REDUCES: reducers}, **options)
    _client(url).commit(softCommit=True)
    return run


def count(url: str, query: str = "*:*") -> int:
    """How many documents can be found."""
    return _ask(url, query, rows=0).hits


def check(job: Job, url: str) -> Verdict:
    """Index the synthetic log twice, as a retried task would. Other documents in the collection are left alone."""
    hints = (
        "Add each document to self.batch. Send the batch, and start a new one, only when it is full.",
        "reducer_final sends the rest.",
    )
    own = 'source_s:"synthetic.log"'

    def trial() -> str:
        finished_plan(job, ["--solr", url])
        _client(url).delete(q=own, commit=True)
        reasons = {
            "": "Two lines that are alike need two ids.",
            " after a retry": "A retried task must give each document the same id again.",
        }
        for words, reason in reasons.items():
            sent = index(job, sample_log(), url, **ON_TRIAL).steps[-1].job_counters.get("solr", {})
            requests, documents = sent.get("requests", 0), sent.get("documents sent", 0)
            if documents != GOOD_LINES or requests > GOOD_LINES // BATCH + REDUCERS:
                evidence = f"expected: about 10 requests with {GOOD_LINES:,} documents\n"
                evidence += f"actual:   {requests:,} with {documents:,}"
                raise Wrong("The documents are not each sent once, in full batches.", evidence)
            if (found := count(url, own)) != GOOD_LINES:
                raise Wrong(f"Solr finds {found:,} documents{words}, not {GOOD_LINES:,}. {reason}")
        return f"{requests} requests made exactly {GOOD_LINES:,} documents, also after a retry."

    return verdict_of("Log indexing", trial, hints)


def search_box(url: str, words: str = "") -> Panel:
    """Search the logs by words, and narrow by level or status. The bars count the matches by each field."""

    def choice(field: str) -> widgets.Dropdown:
        values = _pairs(
            _ask(url, "*:*", rows=0, facet="true", **{"facet.field": field}).facets["facet_fields"][field]
        )
        return widgets.Dropdown(
            options=[("any", ""), *((name, name) for name in values)],
            description=FACETS[field],
            style=LABEL,
            layout={"width": "170px"},
        )

    box = widgets.Text(
        words, description="Search", placeholder="such as: user7 delete", continuous_update=False, style=LABEL
    )
    return Panel(
        lambda words, **chosen: search(url, words, **chosen),
        words=box,
        level_s=choice("level_s"),
        status_s=choice("status_s"),
    )


def search(url: str, words: str = "", **chosen: str | None) -> View:
    """Lines that have all the words, and the chosen value in each field."""
    # The field and term parsers take the rest as it stands, so nothing typed is read as query syntax.
    filters = [f"{{!field f=words_t}}{word}" for word in words.split() if any(map(str.isalnum, word))]
    filters += [f"{{!term f={field}}}{value}" for field, value in chosen.items() if value]
    facets = {"facet.field": list(FACETS), "facet.limit": 5, "facet.mincount": 1}
    found = _ask(
        url,
        "*:*",
        fq=filters,
        rows=6,
        sort="time_dt asc, id asc",
        facet="true",
        expandMacros="false",
        **facets,
    )
    counts = {field: _pairs(found.facets["facet_fields"][field]) for field in FACETS}

    def draw(figure: Figure) -> None:
        for place, (field, values) in enumerate(counts.items()):
            axes = chart(figure, 84 + 218 * place, HEADING + 26, 130, 110, FACETS[field])
            bars = axes.barh(range(len(values)), list(values.values()), color=style.BLUE)
            axes.bar_label(bars, fmt="{:,.0f}", padding=3, size=8)
            axes.set_yticks(range(len(values)), [style.short(name, 10) for name in values], size=8)
            axes.set(ylim=(4.5, -0.5), xlim=(0, 1.45 * max([1, *values.values()])), xticks=[])
            axes.spines["bottom"].set_visible(False)

    header, rows = (
        list(SHOWN.values()),
        [[document.get(field, "") for field in SHOWN] for document in found.docs],
    )
    text = "\n".join(
        [
            *(f"{FACETS[field]}: {values}" for field, values in counts.items()),
            text_table(header, rows, left=6),
        ]
    )
    return View(
        f"{plural(found.hits, 'log line')} found",
        "Matches by field, and the earliest of them",
        text,
        HEADING + 150,
        draw,
        html_table(header, rows, left=6),
    )


def _pairs(flat: Iterable[Any]) -> dict[str, int]:
    items = iter(flat)
    return dict(zip(items, items, strict=True))


def _client(url: str) -> Any:
    import pysolr

    return pysolr.Solr(url, timeout=30)


def _ask(url: str, query: str, **parameters: Any) -> Any:
    import pysolr

    try:
        return _client(url).search(query, **parameters)
    except pysolr.SolrError as error:
        raise LabkitError(f"Solr did not answer the search: {str(error)[:200]}") from None
