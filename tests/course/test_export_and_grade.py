"""From a handout to a gradebook."""

import csv
import hashlib
import io
import json
import zipfile
from pathlib import Path

import pytest
from job_variants import job_text
from jupyterlab_page import CHROMIUM, chromium_page
from notebook_files import execute, fill_in

from labkit import engines, joins, tables
from labkit.course import bonus
from labkit.course.exporting import export
from labkit.course.grading import grade
from labkit.course.hand_in import export_button
from labkit.course.handout import init
from labkit.errors import LabkitError
from labkit.joins.experiment import Experiment

SHUFFLE, CACHE = (
    Path("lab/notebooks/6.1-reduce-side-join.ipynb"),
    Path("lab/notebooks/6.2-in-memory-join.ipynb"),
)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def gradebook():
    with open("grades/gradebook.csv", encoding="utf-8-sig") as file:
        return {row["File"]: row for row in csv.DictReader(file)}


def filled_in_workspace():
    init(Path("lab"))
    fill_in(SHUFFLE, "ShuffleJoin")
    fill_in(CACHE, "CacheJoin")


@pytest.mark.skipif(bool(engines.missing()), reason="needs Java and pyspark")
def test_the_whole_way(labkit_command, monkeypatch, tmp_path):
    filled_in_workspace()
    assert "Exercise 6.1: correct" in execute(SHUFFLE)
    with monkeypatch.context() as inside:
        inside.chdir("lab/notebooks")
        for exercise in ("6.1", "6.2"):
            joins.run_exercise(exercise, joins.my_job(exercise), tables.hand(), engine="hadoop")
    assert (
        "[ ] 6"
        not in labkit_command("export", "lab", "--output", "class/right.zip", "--name", "Student Ä").stdout
    )

    # Edited and saved, but not run again.
    fill_in(SHUFFLE, "ShuffleJoin", old="> self", new=">= self")
    assert (
        "the 6.1 job has changed since"
        in labkit_command("export", "lab", "--output", "class/wrong.zip").stdout
    )
    right, wrong = members("class/right.zip"), members("class/wrong.zip")
    assert b">= self" in wrong["6.1/shuffle_join.py"]
    exactly_3 = (
        tables.sample()
        .features.read()
        .merge(tables.sample().sales.read()[["Store", "Date"]].drop_duplicates())
    )
    assert (
        wrong["6.1/output.csv"].count(b"\n") - right["6.1/output.csv"].count(b"\n")
        == (exactly_3["Fuel_Price"] == 3).sum()
    )
    checksums = json.loads(right.pop("manifest.json"))["checksums"]
    assert checksums == {name: hashlib.sha256(content).hexdigest() for name, content in right.items()}

    assert (
        "6.1, not strictly above: 1 student" in labkit_command("grade", "class", "--output", "grades").stdout
    )
    book = gradebook()
    assert [book["right.zip"][column] for column in ("Name", "Total", "Out of", "6.2 output")] == [
        "Student Ä",
        "100",
        "100",
        "matches",
    ]
    assert (book["wrong.zip"]["6.1"], book["wrong.zip"]["6.2"]) == ("0", "40")
    assert "must be strictly above" in Path("grades", book["wrong.zip"]["Feedback"]).read_text(
        encoding="utf-8"
    )


def test_unfinished_work_exports_from_the_button(monkeypatch):
    init(Path("lab"))
    monkeypatch.chdir("lab/notebooks")
    button = export_button()
    button.button.click()
    assert "[ ] 6.1: not started" in button.result.value
    assert json.loads(members("../work/hand-in.zip")["manifest.json"])["verdicts"] == {
        "6.1": "not started",
        "6.2": "not started",
    }


def test_export_replaces_only_an_earlier_export():
    init(Path("lab"))
    Path("archive.zip").write_bytes(zipped({"sales.csv": "mine"}))
    with pytest.raises(LabkitError, match="not an earlier export"):
        export(Path("lab"), Path("archive.zip"))


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_the_report_shows_everything_offline(monkeypatch, tmp_path):
    filled_in_workspace()
    monkeypatch.chdir("lab")
    results = Experiment(joins.my_job("6.1"), joins.my_job("6.2"), sales=["100kB", "200kB"], repeats=1).run()
    bonus.report(results, which_is_better="<script>6.2</script> is")
    export(Path(), tmp_path / "out.zip", name="<b>Name</b>")
    files = members(tmp_path / "out.zip")
    assert {"bonus/counters.png", "bonus/experiment-1.png", "bonus/report.html"} < set(files)
    with chromium_page(offline=True) as page:
        page.set_content(files["report.html"].decode())
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        text = page.inner_text("body")
    for expected in (
        "<b>Name</b>",
        "<script>6.2</script> is",
        "were NOT reached",
        "REDUCE_SHUFFLE_BYTES",
        "class CacheJoin",
    ):
        assert expected in text


def test_a_bad_submission_costs_only_itself(monkeypatch):
    filled_in_workspace()
    export(Path("lab"), Path("good.zip"), name="=HYPERLINK(1);@x")
    good = members("good.zip")

    def with_job(body):
        source = job_text("6.1", {"values = list(values)": body, "import csv": "import os, time"})
        return zipped(
            {"6.1/shuffle_join.py": source, "manifest.json": '{"name": 7, "threshold": "x", "data": []}'}
        )

    uploads = {
        "Section 2/renamed (1).ZIP": zipped(
            {"hand-in/" + name: content for name, content in good.items()} | {"__MACOSX/._x.zip": ""}
        ),
        "twice.zip": zipped({"hand-in.zip": zipped(good | {"6.2/output.csv": good["6.2/output.csv"][:-40]})}),
        "notebook.ipynb": b"{}",
        "corrupt.zip": Path("good.zip").read_bytes()[:500],
        "other.zip": zipped({"essay.txt": ""}),
        "escape.zip": zipped(good | {"../../escaped.py": ""}),
        "bomb.zip": zipped(good | {"6.1/output.csv": bytes(101 * 10**6)}),
        "loop.zip": with_job("while True: time.sleep(1)"),
        "memory.zip": with_job("kept = b'x' * 1_200_000_000; time.sleep(4)"),
        "flood.zip": with_job("open('flood', 'wb').truncate(600_000_000); time.sleep(4)"),
        "crash.zip": with_job("os.kill(os.getppid(), 9)"),
    }
    for name, content in uploads.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_bytes(content)
    grade(Path("class"), Path("grades"))
    book = gradebook()
    assert {name: (row["6.1"], row["6.2"]) for name, row in book.items() if row["Total"] != "0"} == {
        "Section 2/renamed (1).ZIP/hand-in": ("40", "40"),
        "twice.zip/hand-in.zip": ("40", "20"),
    }
    assert book["twice.zip/hand-in.zip"]["Name"] == "'=HYPERLINK(1);'@x"
    reasons = {
        "corrupt": "corrupt",
        "other": "not a labkit export",
        "escape": "leaves its folder",
        "bomb": "oversized",
    }
    reasons |= {"loop": "never ends", "memory": "of memory", "flood": "wrote more", "crash": "crashed"}
    for name, reason in reasons.items():
        assert reason in book[f"{name}.zip"]["Notes"]
    assert len(book) == len(uploads)
