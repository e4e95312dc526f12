"""Finding the two tables in a folder or an archive, by their columns rather than their names."""

import filecmp
import gzip
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from labkit.errors import LabkitError
from labkit.progress import clock
from labkit.tables.cache import once
from labkit.tables.header import WORKBOOK, find_header
from labkit.tables.layout import FEATURES, SALES, Kind, Source
from labkit.units import format_size

SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".zip", ".xlsx", ".xls", ".ods", ".numbers"}
MOST_DEPTH = 3
MOST_MEMBERS = 200
MANIFEST = "generated.json"

_NAME_HINTS = {SALES: ("sales", "train"), FEATURES: ("feature",)}


def files_in(folder: Path) -> list[Path]:
    """The files that could be tables: those in the folder itself, or else in the nearest folders inside it."""
    level = [folder]
    for _ in range(MOST_DEPTH):
        entries = sorted(entry for each in level for entry in each.iterdir() if _is_visible(entry.name))
        files = [entry for entry in entries if entry.is_file() and entry.suffix.lower() in SUFFIXES]
        if any(_concerns(kind, Source(file.name, file)) for file in files for kind in (SALES, FEATURES)):
            return files
        # The kit's own tables are used only when asked for.
        level = [
            each
            for each in entries
            if each.is_dir() and each.name != "hand" and not (each / MANIFEST).exists()
        ]
    return []


def find_table(path: Path, kind: Kind) -> Source:
    """The table of this kind at a path, which may be the file itself, an archive or a folder."""
    if not path.exists():
        raise LabkitError(f"{path} does not exist. Check the path.")
    files = files_in(path) if path.is_dir() else [path]
    sources, errors = [], []
    for file in files:
        try:
            sources += _unpack(Source(file.name, file))
        except LabkitError as error:
            errors.append((file, error))
    if path.is_file() and len(sources) == 1:
        return sources[0]
    found = [source for source in sources if _has_header(source, kind)]
    if len(found) > 1:
        # A table that has been joined already has both kinds' columns; its name may settle it.
        pure = [source for source in found if not _has_header(source, FEATURES if kind is SALES else SALES)]
        found = pure or [source for source in found if _is_named(kind, source.name)] or found
    for other in found[1:]:
        if not filecmp.cmp(found[0].path, other.path, shallow=False):
            raise LabkitError(
                f"{path} has two different {kind.name} tables: {found[0].name} and {other.name}. Keep one."
            )
    # With no header that fits, a likely name lets the reader say what is wrong with that file.
    if found := found or [source for source in sources if _is_named(kind, source.name)]:
        return found[0]
    if errors:
        raise next((error for file, error in errors if _is_named(kind, file.name)), errors[0][1])
    raise LabkitError(
        f"{path} has no {kind.name} table: no file there has the columns {', '.join(kind.required)}."
    )


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "~$"))


def _is_named(kind: Kind, name: str) -> bool:
    return any(hint in PurePosixPath(name).name.lower() for hint in _NAME_HINTS[kind])


def _has_header(source: Source, kind: Kind) -> bool:
    with suppress(LabkitError):
        return find_header(source).has(kind)
    return False


def _concerns(kind: Kind, source: Source) -> bool:
    packed = source.path.suffix.lower() in (".zip", ".gz")
    return packed or _is_named(kind, source.name) or _has_header(source, kind)


def _unpack(source: Source, depth: int = 0) -> list[Source]:
    """The file itself, or what is inside it."""
    with source.path.open("rb") as file:
        magic = file.read(4)
    extract = _extract_zip if magic == b"PK\x03\x04" else _extract_gzip if magic[:2] == b"\x1f\x8b" else None
    if extract is None:
        return [source]
    if depth == MOST_DEPTH:
        raise source.error(f"archives are nested more than {MOST_DEPTH} deep. Unpack it yourself.")
    try:
        with clock(f"Unpacking {source.name}"):
            folder = once(source.path, "unpack", lambda folder: extract(source, folder))
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise source.error(f"the archive cannot be unpacked ({error}). Download it again.") from error
    members = [Source(f"{source.name}/{path.name}", path) for path in sorted(folder.glob("*/*"))]
    return [inner for member in members for inner in _unpack(member, depth + 1)]


def _extract_gzip(source: Source, folder: Path) -> None:
    (folder / "0").mkdir()
    with gzip.open(source.path) as packed, (folder / "0" / source.path.stem).open("wb") as file:
        shutil.copyfileobj(packed, file)


def _extract_zip(source: Source, folder: Path) -> None:
    with zipfile.ZipFile(source.path) as archive:
        if {"xl/workbook.xml", "content.xml", "Index/Document.iwa"} & set(archive.namelist()):
            raise source.error(WORKBOOK)
        members = [
            (member, path.name)
            for member in archive.infolist()
            if (path := PurePosixPath(member.filename.replace("\\", "/").replace(":", "_"))).suffix.lower()
            in SUFFIXES
            and all(map(_is_visible, path.parts))
        ]
        size = sum(member.file_size for member, _ in members)
        if len(members) > MOST_MEMBERS:
            raise source.error(f"it holds more than {MOST_MEMBERS} tables. Unpack the two that you need.")
        if size > shutil.disk_usage(folder).free:
            raise source.error(f"it unpacks to {format_size(size)}, which is more than the free disk space.")
        for number, (member, name) in enumerate(members):
            (folder / f"{number:03}").mkdir()
            with archive.open(member) as packed, (folder / f"{number:03}" / name).open("wb") as file:
                shutil.copyfileobj(packed, file)
