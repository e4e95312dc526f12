"""Finding exported zips among a learning platform's download, and reading them without trusting them.

Nothing is unpacked to disk: the few files that grading needs are read into memory, within limits.
"""

import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, Any

from labkit.errors import LabkitError
from labkit.units import format_size
from labkit.workspace import JOB_FILES

FORMAT = 1
MANIFEST = "manifest.json"
MOST_BYTES, MOST_FILES, MOST_DEPTH = 100 * 10**6, 5_000, 4
MOST_SOURCE_BYTES = 10**6

Readers = dict[PurePosixPath, tuple[int, Callable[[], IO[bytes]]]]
"""Each file's size, and how to open it."""


def source_name(exercise: str) -> str:
    return f"{exercise}/{JOB_FILES[exercise]}"


def output_name(exercise: str) -> str:
    return f"{exercise}/output.csv"


@dataclass(frozen=True)
class Submission:
    origin: str
    """Where it was found, such as "Section 2/upload.zip"."""
    problem: str = ""
    manifest: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    pictures: tuple[str, ...] = ()

    def claim(self, *keys: str) -> Any:
        """What the manifest says under these keys, or None. It may be of any type."""
        value: Any = self.manifest
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value


def find_submissions(path: Path) -> Iterator[Submission]:
    """Every submission in a folder or zip, at any depth. One that cannot be read comes with its `problem`."""
    if not path.exists():
        raise LabkitError(f"{path} does not exist.")
    files = (
        [path]
        if path.is_file()
        else sorted(each for each in path.rglob("*") if each.is_file() and not each.is_symlink())
    )
    root = path.parent if path.is_file() else path
    yield from _search(
        {
            PurePosixPath(each.relative_to(root).as_posix()): (each.stat().st_size, partial(io.FileIO, each))
            for each in files
        },
        "",
        0,
    )


def _search(readers: Readers, origin: str, depth: int) -> Iterator[Submission]:
    readers = {
        path: reader
        for path, reader in readers.items()
        if not any(part.startswith(("__MACOSX", ".")) for part in path.parts)
    }
    sources = {PurePosixPath(source_name(exercise)) for exercise in JOB_FILES}
    homes = {path.parent for path in readers if path.name == MANIFEST}
    homes |= {path.parent.parent for path in readers if PurePosixPath(*path.parts[-2:]) in sources}
    for home in sorted(homes):
        inside = {
            str(path.relative_to(home)): reader
            for path, reader in readers.items()
            if path.is_relative_to(home)
        }
        yield from _guarded(str(PurePosixPath(origin, home)), partial(_read, inside))
    outside = {
        path: reader
        for path, reader in readers.items()
        if not homes.intersection(path.parents) or path.suffix.lower() == ".zip"
    }
    for path, (size, opener) in outside.items():
        is_document = path.suffix.lower() in (".docx", ".xlsx", ".pptx", ".odt", ".ods")
        if path.suffix.lower() == ".zip" or (_starts_with(opener, b"PK\x03\x04") and not is_document):
            yield from _guarded(str(PurePosixPath(origin, path)), partial(_open_zip, size, opener, depth))
        elif path.suffix.lower() in (".ipynb", ".py", ".rar", ".7z", ".gz", ".tar"):
            # A platform's own notes are passed over, but a student's wrong upload must not go unseen.
            yield Submission(str(PurePosixPath(origin, path)), "This is not the zip that Export writes.")


def _guarded(origin: str, read: Callable[[str], Iterator[Submission]]) -> Iterator[Submission]:
    try:
        yield from read(origin)
    except LabkitError as error:
        yield Submission(origin, str(error))
    except Exception as error:  # A damaged zip can raise nearly anything, and must cost only itself.
        yield Submission(origin, f"The zip is corrupt or cannot be read: {error}")


def _open_zip(size: int, opener: Callable[[], IO[bytes]], depth: int, origin: str) -> Iterator[Submission]:
    if depth == MOST_DEPTH:
        raise LabkitError(f"Zips are nested more than {MOST_DEPTH} deep.")
    with (
        opener() as file,
        zipfile.ZipFile(
            io.BytesIO(_bytes_of(origin, size, opener, MOST_BYTES)) if depth else file
        ) as archive,
    ):
        members = [member for member in archive.infolist() if not member.is_dir()]
        if len(members) > MOST_FILES:
            raise LabkitError(f"The zip is oversized: it has more than {MOST_FILES:,} files.")
        for member in members:
            path = PureWindowsPath(member.filename)
            if path.drive or path.root or ".." in path.parts:
                raise LabkitError(f"The zip has a path that leaves its folder: {member.filename[:80]!r}.")
        readers: Readers = {
            PurePosixPath(member.filename.replace("\\", "/")): (
                member.file_size,
                partial(archive.open, member),
            )
            for member in members
        }
        found = False
        for submission in _search(readers, origin, depth + 1):
            found = True
            yield submission
    if not found:
        raise LabkitError("The zip is not a labkit export: it has no manifest.json and no job.")


def _read(readers: dict[str, tuple[int, Callable[[], IO[bytes]]]], origin: str) -> Iterator[Submission]:
    if (total := sum(size for size, _ in readers.values())) > MOST_BYTES:
        raise LabkitError(
            f"The zip is oversized: {format_size(total)} unpacked, and the limit is {format_size(MOST_BYTES)}."
        )
    limits = {MANIFEST: MOST_SOURCE_BYTES}
    for exercise in JOB_FILES:
        limits |= {source_name(exercise): MOST_SOURCE_BYTES, output_name(exercise): MOST_BYTES}
    files = {
        name: _bytes_of(name, *readers[name], limit) for name, limit in limits.items() if name in readers
    }
    try:
        manifest = json.loads(files.pop(MANIFEST, b"{}"))
    except (ValueError, RecursionError):
        manifest = {}
    pictures = tuple(
        name
        for name, (_, opener) in readers.items()
        if name.endswith(".png") and _starts_with(opener, b"\x89PNG")
    )
    yield Submission(origin, "", manifest if isinstance(manifest, dict) else {}, files, pictures)


def _bytes_of(name: str, size: int, opener: Callable[[], IO[bytes]], limit: int) -> bytes:
    if size > limit:
        raise LabkitError(
            f"{PurePosixPath(name).name} is oversized: {format_size(size)}, and the limit is {format_size(limit)}."
        )
    with opener() as file:
        return file.read(limit)


def _starts_with(opener: Callable[[], IO[bytes]], magic: bytes) -> bool:
    with suppress(Exception), opener() as file:
        return file.read(len(magic)) == magic
    return False
