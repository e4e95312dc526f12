"""The progress bar that anything longer than a second shows, in a terminal or a notebook."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, TextIO

from tqdm import tqdm

_stream: ContextVar[Any] = ContextVar("progress_stream", default=None)

# tqdm's own lock is a semaphore between processes, which under spawn starts a helper process.
tqdm.set_lock(threading.RLock())


def _messages() -> TextIO:
    # A notebook shows stderr in red, which to a beginner means that something has broken.
    return sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr


def say(message: object) -> None:
    """Tell the user something that is not a result."""
    print(message, file=_messages(), flush=True)


@contextmanager
def showing_progress(show: Callable[[str], object]) -> Iterator[None]:
    """Send bars to `show` instead of stderr: what a widget's callback prints is not seen."""
    token = _stream.set(
        SimpleNamespace(
            write=lambda text: text.strip() and show(text.strip()), flush=lambda: None, encoding="utf-8"
        )
    )
    try:
        yield
    finally:
        _stream.reset(token)


def progress_bar(description: str, *, total: float | None = None) -> "tqdm[Any]":
    """A bar that appears after a second and clears itself. Call `update(0)` to keep its clock going.

    LABKIT_PROGRESS=off hides it, so that stored notebook outputs do not depend on a machine's speed.
    """
    return tqdm(
        desc=description,
        total=total,
        file=_stream.get() or _messages(),
        delay=1,
        miniters=0,
        mininterval=0.25,
        leave=False,
        bar_format="{desc} {percentage:3.0f}% |{bar:20}| {elapsed}" if total else "{desc} {elapsed}",
        disable=os.environ.get("LABKIT_PROGRESS") == "off",
    )


@contextmanager
def clock(description: str) -> Iterator[None]:
    """Show a running clock during one long call that cannot say how far it has come."""
    done = threading.Event()

    def tick() -> None:
        while not done.wait(0.25):
            bar.update(0)

    with progress_bar(description) as bar:
        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield
        finally:
            done.set()
            ticker.join()
