"""The button in the last notebook."""

import ipywidgets as widgets

from labkit import workspace
from labkit.course.exporting import export, saved_name
from labkit.views.panel import LABEL, Action

ZIP_NAME = "hand-in.zip"


def export_button() -> Action:
    """A name field and a button that writes the deliverables to work/hand-in.zip."""
    space = workspace.current()

    def act(name: str) -> str:
        checklist = export(space.root, space.work / ZIP_NAME, name=name)
        return "\n".join(
            [*map(str, checklist), "", f"Wrote work/{ZIP_NAME}. Find it in the file browser, and hand it in."]
        )

    return Action("Export", act, name=widgets.Text(saved_name(space), description="Your name", style=LABEL))
