"""The worked code of an extension notebook, taken from the notebook itself."""

import ast
import json
from pathlib import Path

from labkit import workspace
from labkit.jobs.draft import script_from_cells


def cells_of(name):
    notebook = json.loads((workspace.bundled("notebooks") / "extras" / name).read_bytes())
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]


def worked_job(name, class_name, old="", new=""):
    text = script_from_cells(cells_of(name), class_name)
    assert old in text
    (path := Path(f"{class_name}.py").absolute()).write_text(text.replace(old, new), encoding="utf-8")
    return path


def worked_value(name, variable, **names):
    """The last value that the notebook assigns to a variable."""
    nodes = [node for cell in cells_of(name) for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
    *_, last = (node for node in nodes if getattr(node.targets[0], "id", "") == variable)
    return eval(ast.unparse(last.value), names)
