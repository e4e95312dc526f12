"""Finding a table's header row, and from it the separator and the place of each column."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from labkit.tables.layout import FEATURES, SALES, Kind, Source

SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 2**16
SAVE_AS_CSV = 'Open it in your spreadsheet and save it as "CSV UTF-8".'
WORKBOOK = f"this is a workbook, not a text file. {SAVE_AS_CSV}"
NOT_UTF8 = f"this is not UTF-8 text. {SAVE_AS_CSV}"


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_COLUMNS = {_plain(column): column for column in (*SALES.columns, *FEATURES.columns)}


@dataclass(frozen=True)
class Header:
    line: int
    text: str
    """The row as it stands in the file, with its line ending."""
    separator: str
    columns: tuple[str, ...]
    """The lab's name for each field, or "" for one that the lab does not have."""

    def has(self, kind: Kind) -> bool:
        return {"Store", "Date", kind.measure} <= set(self.columns)


def find_header(source: Source) -> Header:
    """The first row that names at least two of the lab's columns. Rows above it are a title."""
    with source.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", file.read(HEAD_CHARACTERS))
    start = "".join(lines[:3])
    if start.startswith("version https://git-lfs"):
        raise source.error(
            "this is a Git LFS pointer, not the table. Run `git lfs pull`, or download the file.", 1
        )
    if start.startswith("\ufffd\ufffd\x11") or source.path.suffix.lower() in (".xls", ".numbers"):
        raise source.error(WORKBOOK)
    if "\0" in start:
        raise source.error(NOT_UTF8, 1)
    if not "".join(lines).strip():
        raise source.error("the file is empty. Download or save it again.")
    for number, line in enumerate(lines[:100], start=1):
        for separator in SEPARATORS:
            header, *below = islice(csv.reader(lines[number - 1 :], delimiter=separator), 2)
            columns = [_COLUMNS.get(_plain(field), "") for field in header]
            if sum(map(bool, columns)) >= 2:
                # Some programs end every row but the header with one more separator.
                spare = below[0][len(columns) :] if below else []
                return Header(number, line, separator, (*columns, *(spare if not any(spare) else ())))
    raise source.error(
        f"there is no header row. The first line should name the columns, as in {SALES.header}.", 1
    )


def require_columns(source: Source, header: Header, kind: Kind) -> None:
    other = FEATURES if kind is SALES else SALES
    if header.has(other) and not header.has(kind):
        cause = f"this is the {other.name} table, but it was given as {kind.name}. Are the two swapped?"
        raise source.error(cause, header.line)
    for column in kind.columns:
        if column in kind.required and column not in header.columns:
            needed = ", ".join(kind.required)
            raise source.error(f"the column {column} is missing. {kind.name} needs {needed}.", header.line)
        if header.columns.count(column) > 1:
            raise source.error(f"there are two columns called {column}. Keep one.", header.line)


def numbered_rows(source: Source, header: Header) -> Iterator[tuple[int, list[str]]]:
    """(line number, fields) of each row below the header. Slow: it only serves to say where a fault is."""
    with source.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(islice(file, header.line, None), delimiter=header.separator)
        line = header.line + 1
        try:
            for fields in reader:
                if len(fields) == len(header.columns) or "".join(fields).strip(f" \t\x1a{SEPARATORS}"):
                    yield line, fields
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise source.error("a quote opens here and never closes.", line) from error
