"""Warm worker processes, and running a list of tasks on them.

The standard pools do not fit a notebook: under spawn they import the caller's `__main__` again, and they
cannot stop one task that is in an endless loop.
"""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from labkit.errors import LabkitError
from labkit.workers.memory import ALLOCATORS
from labkit.workers.processes import check_deadline, kill_tree, start_python

MOST_WORKERS = 8
PRELOAD = ("labkit.mapreduce.map_task", "labkit.mapreduce.reduce_task")
GRACE_SECONDS = 0.5

Message = tuple["Worker", str, bytes]


class Worker:
    """One process, and a thread that forwards its messages to whoever gave it its task."""

    def __init__(self) -> None:
        # A fixed hash seed makes a job that loops over a set repeatable.
        environment = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", **ALLOCATORS}
        if sys.version_info < (3, 12):
            # mrjob imports distutils. Python's own, while it has one, loads far sooner than that of setuptools.
            environment["SETUPTOOLS_USE_DISTUTILS"] = "stdlib"
        self.process = start_python(
            "labkit.workers.worker",
            str(os.getpid()),
            *PRELOAD,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        threading.Thread(target=self._talk, daemon=True).start()

    def start(self, function: str, argument: object, inbox: "queue.SimpleQueue[Message]") -> None:
        self.inbox = inbox
        self.outbox.put(pickle.dumps((function, argument)))

    def kill(self) -> None:
        kill_tree(self.process)
        self.outbox.put(None)

    def _talk(self) -> None:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        with suppress(EOFError, OSError, pickle.UnpicklingError), requests, replies:
            for request in iter(self.outbox.get, None):
                pickle.dump(request, requests)
                requests.flush()
                kind = "progress"
                while kind == "progress":
                    kind, content = pickle.load(replies)
                    self.inbox.put((self, kind, content))
        self.inbox.put((self, "died", b""))


_idle: list[Worker] = []
_lock = threading.Lock()


def worker_count() -> int:
    """How many tasks run at once: LABKIT_WORKERS, or one for each core."""
    wanted = os.environ.get("LABKIT_WORKERS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(wanted)) if wanted.isdigit() else min(cores, MOST_WORKERS)


def warm_up() -> None:
    """Start the workers now, so that they import their libraries while the caller does something else."""
    with _lock:
        _idle.extend(Worker() for _ in range(worker_count() - len(_idle)))


def wait_until_ready() -> None:
    """Return once every worker has started, so that a time limit is not spent on a slow start."""
    run_tasks("operator:is_", [None] * worker_count())


def run_tasks(
    function: str,
    arguments: Sequence[object],
    *,
    deadline: float | None = None,
    on_progress: Callable[[float], object] = lambda _: None,
) -> list[Any]:
    """Call "module:function"(argument, report_progress) in a worker for each argument; return the results.

    If tasks fail, the error is that of the first in the list, whichever failed soonest. However this ends,
    no task is left running.
    """
    inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
    waiting = list(enumerate(arguments))[::-1]
    busy: dict[Worker, int] = {}
    results: dict[int, Any] = {}
    errors: dict[int, BaseException] = {}
    give_up = float("inf")
    try:
        while busy or (waiting and not errors):
            while waiting and not errors and len(busy) < worker_count():
                worker = _take()
                busy[worker], argument = waiting.pop()
                worker.start(function, argument, inbox)
            # Later tasks get a moment to finish, because a killed worker takes longer to replace.
            if errors and min(busy.values()) > min(errors) and time.monotonic() > give_up:
                break
            check_deadline(deadline)
            try:
                worker, kind, content = inbox.get(timeout=0.1)
            except queue.Empty:
                on_progress(0)
                continue
            if kind == "progress":
                on_progress(pickle.loads(content))
            elif kind == "died":
                worker.kill()
                raise LabkitError(_why_it_died(worker.process.returncode))
            else:
                number = busy.pop(worker)
                with _lock:
                    _idle.append(worker)
                if kind == "result":
                    results[number] = pickle.loads(content)
                else:
                    errors[number], cause = pickle.loads(content)
                    errors[number].__cause__ = cause
                    give_up = min(give_up, time.monotonic() + GRACE_SECONDS)
    finally:
        for worker in busy:
            worker.kill()
    if errors:
        raise errors[min(errors)]
    return [results[number] for number in range(len(arguments))]


def _take() -> Worker:
    with _lock:
        while _idle:
            worker = _idle.pop()
            if worker.process.poll() is None:
                return worker
            worker.kill()
    return Worker()


def _why_it_died(status: int) -> str:
    how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    return (
        f"A worker process {how} in the middle of a task.\n"
        "The usual cause is running out of memory: see whether the job keeps every record in a list. "
        "Then run it again."
    )


@atexit.register
def _stop_idle_workers() -> None:
    kill_tree(*(worker.process for worker in _idle))
    while _idle:
        _idle.pop().kill()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
