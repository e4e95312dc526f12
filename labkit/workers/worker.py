"""A worker process: reads calls from stdin and writes progress and results to stdout, all as pickles."""

import gc
import os
import pickle
import pkgutil
import queue
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, BinaryIO

from labkit.workers import memory
from labkit.workers.processes import kill_children
from labkit.workers.scratch import remove_folders_of

PROGRESS_SECONDS = 0.2


def serve(owner_pid: int, preload: list[str]) -> None:
    # Take the pipes for ourselves, so that nothing a job prints or reads can reach them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    gc.disable()  # What libraries make as they load is there to stay.
    for module in preload:
        import_module(module)
    os.dup2(nowhere, 2)
    os.chdir(tempfile.gettempdir())

    gc.freeze()
    gc.enable()

    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls, owner_pid), daemon=True).start()

    def reply(kind: str, content: Any) -> None:
        replies.write(pickle.dumps((kind, pickle.dumps(content))))
        replies.flush()

    while True:
        memory.tidy()
        _call(calls.get(), reply)


def _call(request: bytes, reply: Callable[[str, Any], None]) -> None:
    unsent, due = 0, time.monotonic() + PROGRESS_SECONDS

    def report(done: int) -> None:
        """Each message wakes the owner, so progress is sent no more often than a bar can show it."""
        nonlocal unsent, due
        unsent += done
        if time.monotonic() > due:
            reply("progress", unsent)
            unsent, due = 0, time.monotonic() + PROGRESS_SECONDS

    try:
        function, argument = pickle.loads(request)
        result = pkgutil.resolve_name(function)(argument, report)
        if unsent:
            reply("progress", unsent)
        reply("result", result)
    except Exception as error:
        reply("error", (error, _portable(error.__cause__)))


def _portable(error: BaseException | None) -> BaseException | None:
    """The error itself if another process can rebuild it, or else its nearest built-in class."""
    if error is None:
        return None
    for kind in type(error).__mro__:
        if kind.__module__ == "builtins":
            with suppress(Exception):
                return pickle.loads(pickle.dumps(error if kind is type(error) else kind(str(error))))
    return None


def _listen(requests: BinaryIO, calls: "queue.SimpleQueue[bytes]", owner_pid: int) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(requests))
    # The pipe closes only when the owner has gone, however it went.
    try:
        kill_children(os.getpid())
        remove_folders_of(owner_pid)
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve(int(sys.argv[1]), sys.argv[2:])
