"""An exercise's job outside its notebook: the script that later notebooks run and that is handed in."""

import itertools
import json
import re
from pathlib import Path

from labkit import workspace
from labkit.errors import LabkitError
from labkit.files import write_text
from labkit.jobs import Job
from labkit.jobs.draft import script_from_cells
from labkit.jobs.script import standalone_script
from labkit.joins.runners import exercise_name
from labkit.workspace import Workspace


def save_job(exercise: str, job: Job) -> Path:
    """Write the job to the workspace's work/ folder, as a script that runs under plain mrjob."""
    path = workspace.current().job_file(exercise_name(exercise))
    _replace(workspace.current(), path, standalone_script(job).text)
    return path


def my_job(exercise: str, space: Workspace | None = None) -> Path:
    """The script of the student's latest job for this exercise.

    That is the one last checked with `save=True`, unless its notebook has been saved since.
    """
    space = space or workspace.current()
    path = space.job_file(exercise_name(exercise))
    saved_at = path.stat().st_mtime_ns if path.exists() else 0
    notebooks = sorted(space.notebooks.glob("*.ipynb"), key=lambda notebook: notebook.stat().st_mtime_ns)
    for notebook in reversed(notebooks):
        if notebook.stat().st_mtime_ns > saved_at and (text := _job_in(notebook, exercise)):
            # A notebook that is merely saved again must not undo an edit made to the script itself.
            if not path.exists() or text.encode() != _last_written(space, path):
                _replace(space, path, text)
            break
    if not path.exists():
        raise LabkitError(
            f"There is no job for exercise {exercise} yet. Write it in its notebook and run the check."
        )
    return path


def _replace(space: Workspace, path: Path, text: str) -> None:
    """Write the script. One that the student has edited by hand is first kept beside it."""
    if path.exists() and path.read_bytes() not in (text.encode(), _last_written(space, path)):
        spare_names = (path.with_stem(f"{path.stem}_edited_{number}") for number in itertools.count(1))
        path.rename(next(spare for spare in spare_names if not spare.exists()))
    write_text(path, text)
    write_text(space.state / "written" / path.name, text)


def _last_written(space: Workspace, path: Path) -> bytes | None:
    copy = space.state / "written" / path.name
    return copy.read_bytes() if copy.exists() else None


def _job_in(notebook: Path, exercise: str) -> str | None:
    """The job that the notebook hands in: the class named in its `check(..., save=True)`."""
    try:
        cells = [
            "".join(cell["source"])
            for cell in json.loads(notebook.read_bytes())["cells"]
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError):
        return None
    names = re.findall(
        rf"""check\(\s*["']{re.escape(exercise)}["'],\s*(\w+),\s*save=True""", "\n".join(cells)
    )
    return script_from_cells(cells, names[-1]) if names else None
