"""Making a student's workspace from the worked notebooks."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from labkit import workspace
from labkit.errors import LabkitError
from labkit.files import replacing, write_text
from labkit.workspace import SETTINGS_FILE, Workspace

_CODE_SOLUTION = re.compile(r"(?ms)^( *)# BEGIN SOLUTION:? *([^\n]*)\n.*?^ *# END SOLUTION *$")
_PROSE_SOLUTION = re.compile(r"(?s)<!-- BEGIN SOLUTION -->.*?<!-- END SOLUTION -->")


def notebooks_in(space: Workspace) -> list[Path]:
    return sorted(path for path in space.notebooks.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def read_notebook(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise LabkitError(f"{path} is not a notebook: {error}") from error


def worked_notebooks(space: Workspace) -> list[Path]:
    """The notebooks that are marked as worked. A handout, and a student's own notebook, are not."""
    return [
        path
        for path in notebooks_in(space)
        if read_notebook(path)["metadata"].get("labkit", {}).get("worked")
    ]


def source_of_notebooks(space: Workspace) -> Workspace:
    """This workspace if it has worked notebooks, as an instructor's does, or else the kit's own."""
    return space if space.exists and worked_notebooks(space) else Workspace.at(workspace.bundled(""))


def init(folder: Path, *, solutions: bool = False) -> tuple[list[Path], list[Path]]:
    """Fill a workspace. Returns the files written, and those that were there already and were left alone."""
    source = source_of_notebooks(workspace.current())
    notebooks = worked_notebooks(source)
    others = [
        *sorted((source.data / "hand").rglob("*")),
        source.data / "README.md",
        *[source.notebooks / "conftest.py"] * solutions,
    ]
    written, kept = [], []
    # The settings come last, because they are what makes the folder a workspace.
    for path in filter(Path.is_file, [*notebooks, *others, source.root / SETTINGS_FILE]):
        target = folder / path.relative_to(source.root)
        if target.exists() or target.is_symlink():
            kept.append(target)
            continue
        if path in notebooks and not solutions:
            write_text(
                target,
                json.dumps(as_handout(read_notebook(path), path.name), indent=1, ensure_ascii=False) + "\n",
            )
        else:
            with replacing(target) as draft:
                shutil.copyfile(path, draft)
        written.append(target)
    return written, kept


def as_handout(notebook: dict[str, Any], name: str) -> dict[str, Any]:
    """The notebook with a stub for each solution, and no outputs."""
    cells = []
    for number, cell in enumerate(notebook["cells"], start=1):
        text = "".join(cell["source"])
        if cell["cell_type"] == "code":
            text = _CODE_SOLUTION.sub(lambda match: f"{match[1]}...  # {match[2] or 'your code here'}", text)
            cell = cell | {"outputs": [], "execution_count": None}
        else:
            text = _PROSE_SOLUTION.sub("*Double-click here and write your answer.*", text)
        if re.search(r"(BEGIN|END) SOLUTION", text):
            raise LabkitError(f"{name}, cell {number}: a BEGIN SOLUTION and its END SOLUTION do not pair up.")
        cells.append(cell | {"source": text.splitlines(keepends=True)})
    metadata = {key: value for key, value in notebook["metadata"].items() if key not in ("labkit", "widgets")}
    return notebook | {"cells": cells, "metadata": metadata}
