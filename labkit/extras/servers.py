"""What the lessons' servers have in common: a folder in the workspace, and stopping with their owner."""

import shutil
from typing import Self

import psutil

from labkit import workspace
from labkit.workers.programs import Program
from labkit.workers.scratch import Scratch


class Server:
    """Its data lasts until `stop()`, or until the kernel stops."""

    program: Program | None = None

    def __init__(self) -> None:
        home = workspace.current().state / "servers"
        home.mkdir(parents=True, exist_ok=True)
        for folder in home.glob("labkit-*-*"):
            if not psutil.pid_exists(int(folder.name.split("-")[1])):
                shutil.rmtree(folder, ignore_errors=True)
        self._scratch = Scratch(home)
        self.folder = self._scratch.path

    def stop(self) -> None:
        if self.program:
            self.program.stop()
        self._scratch.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
