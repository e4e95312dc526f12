"""What works on this machine, and how to get the rest."""

import platform
import shutil
import tempfile
from collections.abc import Iterator
from textwrap import indent

from labkit import joins, tables, workspace
from labkit.course import needs
from labkit.errors import LabkitError
from labkit.units import format_size, plural
from labkit.workers import worker_count


def examine() -> Iterator[tuple[str, str]]:
    """("ok", "missing" or "broken", what). Only an optional part can be missing."""
    free = format_size(shutil.disk_usage(tempfile.gettempdir()).free)
    yield (
        "ok",
        f"Python {platform.python_version()}, {plural(worker_count(), 'worker')}, {free} free for temporary files",
    )
    space = workspace.current()
    yield (
        ("ok", f"Workspace: {space.root}")
        if space.exists
        else ("missing", "A workspace. Make one with: labkit init my-lab")
    )
    for title, attempt in (("The local engine", _trial_join), ("Data", lambda: tables.current().label)):
        try:
            yield "ok", f"{title}: {attempt()}"
        except LabkitError as error:
            yield "broken", f"{title}\n{indent(str(error), '  ')}"
    for name, (title, _) in needs.NEEDS.items():
        problems = needs.missing(name)
        yield ("missing", f"{title}\n{indent(problems, '  ')}") if problems else ("ok", title)


def _trial_join() -> str:
    run = joins.shuffle_join(data=tables.hand(), threshold=3, quiet=True)
    return f"{plural(len(list(run.lines())), 'row')} from the hand-sized tables"
