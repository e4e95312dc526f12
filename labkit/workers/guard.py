"""Runs a command, and kills it with all that it started as soon as the owner's end of stdin closes."""

import os
import subprocess
import sys
import threading

from labkit.workers.processes import kill_children
from labkit.workers.scratch import remove_folders_of


def _watch(owner_pid: int) -> None:
    os.read(0, 1)
    kill_children(os.getpid())
    remove_folders_of(owner_pid)


if __name__ == "__main__":
    child = subprocess.Popen(sys.argv[2:], stdin=subprocess.DEVNULL)
    watcher = threading.Thread(target=_watch, args=(int(sys.argv[1]),), daemon=True)
    watcher.start()
    status = child.wait()
    watcher.join(timeout=2 if status else 0)
    os._exit(status if status >= 0 else 128 - status)
