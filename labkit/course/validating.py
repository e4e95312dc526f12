"""Rerunning the worked notebooks: to compare their outputs, or to store them afresh."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from labkit.course.nbval_rules import kernel_environment, lacking
from labkit.errors import LabkitError
from labkit.files import write_text
from labkit.progress import clock
from labkit.workers.scratch import Scratch

WIDGET = "application/vnd.jupyter.widget-view+json"


def validate(notebooks: list[Path]) -> bool:
    """Run strict nbval. Its report names each cell that differs, counting a notebook's code cells from 0."""
    root = os.path.commonpath([path.parent for path in notebooks])
    options = ["--nbval", "-q", "-rfs", "--noconftest", "-c", os.devnull, "--rootdir", root]
    plugins = ["-p", "labkit.course.nbval_rules", "-p", "no:cacheprovider"]
    command = [
        sys.executable,
        "-P",
        "-m",
        "pytest",
        *options,
        *plugins,
        *(str(path.relative_to(root)) for path in notebooks),
    ]
    return subprocess.run(command, cwd=root, check=False).returncode == 0


def refresh(path: Path) -> str | None:
    """Run a notebook as validation does, and store its outputs. Returns why it was passed over, if it was."""
    notebook = nbformat.read(path, as_version=4)
    if problems := lacking(notebook.metadata):
        return problems
    client = NotebookClient(
        notebook,
        resources={"metadata": {"path": path.parent}},
        store_widget_state=False,
        record_timing=False,
        coalesce_streams=True,
    )
    with Scratch() as written, clock(f"Running {path.name}"):
        try:
            client.execute(env=os.environ | kernel_environment(written))
        except CellExecutionError as error:
            raise LabkitError(f"{path.name} was left as it was, because a cell failed.\n{error}") from error
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            # Without its kernel a widget is only an error box, which would hide the still form beside it.
            output.get("data", {}).pop(WIDGET, None)
    notebook.metadata["language_info"] = {"name": "python"}
    write_text(path, nbformat.writes(notebook) + "\n")
    return None
