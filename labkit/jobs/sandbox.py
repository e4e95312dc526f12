"""The surroundings of a task: its folder, its environment, and where its prints and counters go."""

import importlib
import io
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from labkit.jobs.source import JobSource, is_library_file

PRINT_LIMIT_LINES = 40
PRINT_LIMIT_CHARACTERS = 4_000

_COUNTER = re.compile(rb"reporter:counter:([^,]*),([^,]*),(-?\d+)\s*$")


class Console(io.RawIOBase):
    """A task's stdout and stderr. It adds up Streaming's counter lines and keeps the start of the rest."""

    def __init__(self) -> None:
        self.counters: dict[str, dict[str, int]] = {}
        self._kept = bytearray()
        self._pending = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending += data
        if len(self._pending) > 2**16:
            self._digest(self._pending.rfind(b"\n") + 1 or len(self._pending))
        return len(data)

    def printed(self) -> str:
        """Finish counting, and return what was printed."""
        self._digest(len(self._pending))
        return self._kept.decode(errors="replace")

    def _digest(self, size: int) -> None:
        lines = bytes(self._pending[:size]).splitlines(keepends=True)
        del self._pending[:size]
        for line, times in Counter(lines).items():
            if match := _COUNTER.search(line):
                group = self.counters.setdefault(match[1].decode(errors="replace"), {})
                name = match[2].decode(errors="replace")
                group[name] = group.get(name, 0) + int(match[3]) * times
        if len(self._kept) <= 4 * PRINT_LIMIT_CHARACTERS:
            self._kept += b"".join(line for line in lines if not line.startswith(b"reporter:"))


def cap_printed(text: str) -> str:
    """The start of what a job printed, so that a print in a mapper cannot flood a notebook."""
    kept = "".join(text[:PRINT_LIMIT_CHARACTERS].splitlines(keepends=True)[:PRINT_LIMIT_LINES])
    return (
        text if kept == text else kept.rstrip("\n") + "\n[The job printed more; only the start is shown.]\n"
    )


@contextmanager
def sandbox(
    source: JobSource, folder: Path, environment: Mapping[str, str], console: Console
) -> Iterator[None]:
    """Run a block as a task would run, and leave the worker as it was."""
    saved_environment, saved_path, saved_modules = dict(os.environ), sys.path, set(sys.modules)
    stream = io.TextIOWrapper(console, encoding="utf-8", errors="backslashreplace", write_through=True)  # type: ignore[type-var]
    _set_environment({**source.environment, **environment})
    sys.path = [str(folder), *source.import_path]
    # A .pyc is trusted by size and second, so it could hide a quick edit to a helper module.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        with chdir(folder), redirect_stdout(stream), redirect_stderr(stream):
            yield
    finally:
        stream.detach()
        sys.path = saved_path
        sys.path_importer_cache.pop(str(folder), None)
        _set_environment(saved_environment)
        # Forget the student's own modules, so that the next task imports them as they are then.
        for name in sys.modules.keys() - saved_modules:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
            if file.endswith(".py") and not is_library_file(file):
                del sys.modules[name]


def _set_environment(wanted: Mapping[str, str]) -> None:
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in wanted.items() if os.environ.get(name) != value})
