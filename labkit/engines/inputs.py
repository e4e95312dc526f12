"""Finding the files that a job's inputs stand for."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from labkit.errors import LabkitError
from labkit.mapreduce.split import Input

PathLike = str | os.PathLike[str]
Inputs = PathLike | Iterable[PathLike] | Mapping[str, PathLike]
"""A file, folder or glob, or several; or files by the name that the job should see."""


def find_inputs(inputs: Inputs) -> tuple[Input, ...]:
    """Every input file, in the order given. Folders and globs give their files by name."""
    if isinstance(inputs, Mapping):
        return tuple(Input(file.path, name) for name, path in inputs.items() for file in find_inputs(path))
    names = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not names:
        raise LabkitError("The job has no input. Give it at least one file.")
    return tuple(Input.of(file) for name in names for file in _files(Path(name).expanduser().absolute()))


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        found = list(path.iterdir())
    else:
        found = [Path(match) for match in glob.glob(str(path))]  # noqa: PTH207
        if not found:
            raise LabkitError(f"The input {path} does not exist. Check the path; no task has started.")
    # As in Hadoop, names such as _SUCCESS and .DS_Store are not data.
    visible = [each for each in sorted(found) if not each.name.startswith(("_", "."))]
    if special := [each for each in visible if not (each.is_file() or each.is_dir())]:
        raise LabkitError(f"The input {special[0]} is not an ordinary file, so it cannot be cut into splits.")
    return [file for each in visible for file in _files(each)]
