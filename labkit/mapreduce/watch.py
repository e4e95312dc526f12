"""Noticing what a task does beyond its pairs, through Python's audit events."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGE_A_PATH = {"os.mkdir", "os.remove", "os.rmdir"}
_REACH_OUTSIDE = {
    "os.rename",
    "os.system",
    "socket.connect",
    "socket.sendto",
    "sqlite3.connect",
    "subprocess.Popen",
}
_EVENTS = {"open", *_CHANGE_A_PATH, *_REACH_OUTSIDE}


@dataclass
class Watch:
    own_folder: Path
    """The step's folder. What a task writes there, a second attempt writes afresh."""
    opens: dict[Path, int] = field(default_factory=dict)
    """How often each of these files has been opened."""
    has_outside_effects: bool = False

    def notice(self, event: str, details: tuple[Any, ...]) -> None:
        if event in _REACH_OUTSIDE:
            self.has_outside_effects = True
            return
        changes = event != "open" or details[2] & _WRITING
        # Finding the real path takes several system calls, and a reducer opens a file for each block.
        if (changes or self.opens) and not isinstance(details[0], int):
            path = Path(os.path.realpath(os.fsdecode(details[0])))
            if event == "open" and path in self.opens:
                self.opens[path] += 1
            if changes and not path.is_relative_to(self.own_folder):
                self.has_outside_effects = True


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    _watches().append(watch)
    try:
        yield
    finally:
        _watches().remove(watch)


@cache
def _watches() -> list[Watch]:
    """An audit hook cannot be removed, so there is one, and it serves whatever is in this list."""
    watches: list[Watch] = []

    def hook(event: str, details: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        for watch in watches:
            # An error here would fail the call that is being watched, as when the task's folder has gone.
            with suppress(OSError, ValueError):
                watch.notice(event, details)

    sys.addaudithook(hook)
    return watches
