"""Set labkit up in .venv, with nothing but Python, and then use it.

python start.py lab [DIR]       open the notebooks; any other labkit command works too
python start.py test            run the tests, notebooks included
python start.py add NAME...     install optional parts: engines, extras, lint
"""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

HOME = Path(__file__).resolve().parent
VENV = HOME / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up(*extras: str) -> None:
    """Install the kit and these optional parts, unless that was done since pyproject.toml last changed."""
    version = hashlib.sha256((HOME / "pyproject.toml").read_bytes() + os.fsencode(HOME)).hexdigest()[:12]
    stamps = [VENV / f"installed-{name}-{version}" for name in ("labkit", *extras)]
    if all(stamp.exists() for stamp in stamps):
        return
    print("Installing into .venv. The first time, this takes a minute or two.", file=sys.stderr)
    if not (VENV / "created").exists():
        venv.create(VENV, with_pip=True)
        (VENV / "created").touch()
    wanted = f".[{','.join(extras)}]" if extras else "."
    if subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", wanted], cwd=HOME).returncode:
        sys.exit("The installation failed. See pip's message above, and then run this again.")
    for stamp in stamps:
        stamp.touch()


def run(*words: str, folder: Path | None = None) -> int:
    process = subprocess.Popen([PYTHON, "-m", *words], cwd=folder)
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    signal.signal(
        signal.SIGINT, lambda *_: None
    )  # Ctrl+C reaches the child too, which decides what it means.
    return process.wait()


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"labkit needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not words:
        sys.exit(__doc__)
    if words[0] == "add":
        set_up(*words[1:])
        return 0
    if words[0] == "test":
        set_up("test")
        return run("pytest", "--nbval", *words[1:], folder=HOME)
    set_up()
    return run("labkit", *words)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
