"""What the hadoop and spark engines need, and what to say when it is missing."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from labkit.errors import MissingToolError

GET_JAVA = "conda install -c conda-forge openjdk=21"


def find_program(name: str, *homes: str | None) -> Path | None:
    """A program in this environment, under one of the given home folders, or on the PATH."""
    folders = [Path(home) / "bin" for home in (sys.prefix, Path(sys.prefix) / "Library", *homes) if home]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")]))
    return Path(found) if found else None


def spark_home() -> Path:
    """pyspark's folder, which holds the jars of both Spark and Hadoop."""
    spec = find_spec("pyspark")
    if spec is None or spec.origin is None:
        raise MissingToolError(
            f'pyspark is missing. Install it with: "{sys.executable}" -m pip install pyspark'
        )
    return Path(spec.origin).parent


def java() -> Path:
    """A JDK's `java`, of version 17 or later."""
    program = find_program("java", os.environ.get("JAVA_HOME"))
    if program is None:
        raise MissingToolError(f"Java is missing. Install a JDK, 17 or later, for example with: {GET_JAVA}")
    if java_version(program) < 17:
        raise MissingToolError(
            f"{program} is not a JDK of version 17 or later. Install one, for example with: {GET_JAVA}"
        )
    return program


@cache
def java_version(program: Path) -> int:
    """The major version of a JDK; 0 for a Java that has no compiler, or does not run."""
    modules = subprocess.run([program, "--list-modules"], capture_output=True, text=True, check=False).stdout
    match = re.search(r"jdk\.compiler@(\d+)", modules)
    return int(match[1]) if match else 0


def missing() -> str | None:
    """What keeps the two engines from running here, with the commands that put it right."""
    problems = []
    for need in (spark_home, java):
        try:
            need()
        except MissingToolError as error:
            problems.append(str(error))
    return "\n".join(problems) or None


def available() -> list[str]:
    """The engines that can run here. If some cannot, this says why."""
    if problems := missing():
        print(
            f"The hadoop and spark engines cannot run here yet, so only the local one will.\n{problems}",
            file=sys.stderr,
        )
    return ["local"] if problems else ["local", "hadoop", "spark"]


def require() -> None:
    if problems := missing():
        raise MissingToolError(problems)
