"""A task that has reached outside its own folder is noticed, and an ordinary one is not."""

import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from labkit.mapreduce.watch import Watch, watching


@pytest.mark.parametrize(
    ("action", "is_outside"),
    [
        (lambda: Path("theirs.txt").read_text(), False),
        (lambda: Path("own/spill").write_text("x"), False),
        (lambda: Path("own/spill").unlink(missing_ok=True), False),
        (lambda: Path("theirs.txt").open("a").close(), True),
        (lambda: Path("own/../new.txt").write_bytes(b""), True),
        (lambda: Path("theirs.txt").unlink(), True),
        (lambda: Path("new").mkdir(), True),
        (lambda: sqlite3.connect("rows.db").close(), True),
        (lambda: subprocess.run([sys.executable, "-V"], capture_output=True), True),
    ],
)
def test_effects(action, is_outside):
    Path("own").mkdir()
    Path("theirs.txt").write_text("x")
    watch = Watch(Path("own").resolve())
    with watching(watch):
        action()
    Path("afterwards.txt").write_text("x")
    assert watch.has_outside_effects == is_outside
