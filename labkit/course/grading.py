"""Grading a class: a gradebook, feedback for each student, and the commonest mistakes."""

import csv
import math
import re
import secrets
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from labkit import tables, workspace
from labkit.checks import CORRECT, NOT_STARTED, WRONG
from labkit.checks.mistakes import MISTAKES
from labkit.course.marking import Mark, Order, mark
from labkit.course.submissions import Submission, find_submissions, output_name, source_name
from labkit.errors import LabkitError
from labkit.files import replacing, write_text
from labkit.joins.runners import EXERCISES
from labkit.progress import progress_bar
from labkit.tables.loading import PathLike, fingerprint
from labkit.workers import worker_count
from labkit.workspace import DEFAULT_POINTS, Course

RIGHT_BUT_WASTEFUL = ("filter after shuffle", "cache loaded for every record")


@dataclass
class Grade:
    name: str
    origin: str
    points: dict[str, float] = field(default_factory=lambda: dict.fromkeys(DEFAULT_POINTS, 0.0))
    marks: dict[str, Mark] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def grade(
    folder: Path, output: Path, *, data: PathLike | None = None, seed: int | None = None
) -> list[Grade]:
    """Grade every export under `folder`. All get the same trap tables, from a seed that nobody has seen."""
    course = workspace.current().settings()
    seed = secrets.randbelow(10**9) if seed is None else seed
    known = {
        (fingerprint(each.sales), fingerprint(each.features)): (str(each.sales.path), str(each.features.path))
        for each in (tables.sample(), tables.load(data))
    }
    grades: list[Grade] = []
    submissions, pool = find_submissions(folder), ThreadPoolExecutor(worker_count())
    try:
        with progress_bar("Grading") as bar:
            # A few at a time, so that a large class is never in memory all at once.
            while batch := list(islice(submissions, 16 * worker_count())):
                for each in pool.map(lambda submission: _grade_one(submission, course, seed, known), batch):
                    grades.append(each)
                    bar.set_description_str(f"Graded {len(grades)}", refresh=False)
                    bar.update(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if not grades:
        raise LabkitError(f"There is no zip to grade under {folder}.")
    _write_results(grades, output, course, seed)
    return grades


def _grade_one(
    submission: Submission, course: Course, seed: int, known: dict[tuple[str, str], tuple[str, str]]
) -> Grade:
    name = submission.claim("name")
    result = Grade(" ".join(name.split())[:80] if isinstance(name, str) else "", submission.origin)
    if submission.problem:
        result.notes.append(submission.problem)
        return result
    threshold = submission.claim("threshold")
    if not (isinstance(threshold, int | float) and abs(threshold) < 1e6 and math.isfinite(threshold)):
        threshold = course.threshold
    if threshold != course.threshold:
        result.notes.append(
            f"The output is for threshold {threshold:g}, not the course's {course.threshold:g}."
        )
    used = known.get(
        (str(submission.claim("data", "sales_sha256")), str(submission.claim("data", "features_sha256")))
    )

    for exercise in EXERCISES:
        source = submission.files.get(source_name(exercise))
        found = Mark(NOT_STARTED, f"Exercise {exercise}: no source was handed in.", output="missing")
        if source is not None:
            found = mark(
                Order(exercise, seed, threshold, used), source, submission.files.get(output_name(exercise))
            )
        result.marks[exercise] = found
        share = 1 if found.status == CORRECT else 0.5 if found.mistake in RIGHT_BUT_WASTEFUL else 0
        if found.status == CORRECT and found.output in ("differs", "missing"):
            share = 0.5
            result.notes.append(
                f"{exercise}: the output "
                + ("is missing." if found.output == "missing" else "is not what the source gives.")
            )
        if found.mistake in ("over a limit", "crash", "never ends"):
            result.notes.append(" ".join(found.feedback.splitlines()[:2]))
        result.points[exercise] = share * course.points_for(exercise)
        pictured = any(
            re.fullmatch(rf"6\.3/{re.escape(exercise)}-\w+-configuration\.png", name)
            for name in submission.pictures
        )
        if pictured and "6.3/finished-jobs.png" in submission.pictures and found.status != NOT_STARTED:
            result.points["6.3"] += course.points_for("6.3") / len(EXERCISES)
        else:
            result.notes.append(f"6.3: no pictures of the {exercise} job.")

    answers = submission.claim("bonus", "answers")
    if isinstance(answers, dict):
        complete = (
            sum(map(bool, answers.values())) >= 4
            and submission.claim("bonus", "reached_required_sizes") is True
        )
        if (
            complete
            and "bonus/counters.png" in submission.pictures
            and all(each.status == CORRECT for each in result.marks.values())
        ):
            result.points["bonus"] = course.points_for("bonus")
            result.notes.append("Bonus: given on the student's own figures; read the report.")
        else:
            result.notes.append("Bonus: needs two correct jobs, the required sizes and four answers.")
    return result


def _write_results(grades: list[Grade], output: Path, course: Course, seed: int) -> None:
    out_of = sum(course.points_for(part) for part in DEFAULT_POINTS if part != "bonus")
    rows: list[list[object]] = []
    for each in grades:
        total = sum(each.points.values())
        # Named after the upload, so that a late submission does not renumber the others.
        slug = re.sub(r"[^A-Za-z0-9]+", "-", each.name or each.origin).strip("-")[:50]
        feedback = f"feedback/{slug}-{zlib.crc32(each.origin.encode(errors='replace')):08x}.txt"
        parts = [f"{part}: {points:g} of {course.points_for(part):g}" for part, points in each.points.items()]
        paragraphs = [
            f"{course.course}: {each.name or each.origin}",
            "\n".join([*parts, f"Total: {total:g} of {out_of:g}"]),
        ]
        paragraphs += [
            *(found.feedback for found in each.marks.values()),
            "\n".join(each.notes),
            f"The trap tables' seed was {seed}.",
        ]
        write_text(output / feedback, _printable("\n\n".join(filter(None, paragraphs))) + "\n")
        marks = [each.marks.get(exercise, Mark("", "", output="")) for exercise in EXERCISES]
        details = [cell for found in marks for cell in (found.status, found.mistake or "", found.output)]
        rows.append(
            [
                each.name,
                each.origin,
                *each.points.values(),
                total,
                out_of,
                *details,
                " ".join(each.notes),
                feedback,
            ]
        )
    detail_names = [
        f"{exercise} {what}" for exercise in EXERCISES for what in ("verdict", "mistake", "output")
    ]
    _write_csv(
        output / "gradebook.csv",
        ["Name", "File", *DEFAULT_POINTS, "Total", "Out of", *detail_names, "Notes", "Feedback"],
        rows,
    )
    mistakes = [
        (exercise, name, count, MISTAKES[name].message if name in MISTAKES else "")
        for (exercise, name), count in commonest_mistakes(grades)
    ]
    _write_csv(output / "mistakes.csv", ["Exercise", "Mistake", "Students", "Meaning"], mistakes)


def commonest_mistakes(grades: list[Grade]) -> list[tuple[tuple[str, str], int]]:
    return Counter(
        (exercise, found.mistake or "other")
        for each in grades
        for exercise, found in each.marks.items()
        if found.status == WRONG
    ).most_common()


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        if isinstance(value, int | float):
            return f"{value:g}"
        # A spreadsheet runs a cell that starts like a formula, and may take ; for the start of a cell.
        return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", _printable(" ".join(str(value).split())))

    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *(map(cell, row) for row in rows)])


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() or each == "\n" else "?" for each in text)
