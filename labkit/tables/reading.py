"""A table's rows as columns of text, a batch at a time, read by Arrow's CSV reader."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from labkit.errors import LabkitError
from labkit.tables.header import NOT_UTF8, SEPARATORS, Header, numbered_rows
from labkit.tables.layout import Kind, Source
from labkit.units import plural

BLOCK_BYTES = 2**22
LABELS = ("Store", "Dept", "Date", "IsHoliday")
"""Columns with few distinct values, each of which needs to be read only once."""


def read_batches(source: Source, header: Header, kind: Kind) -> Iterator[pa.RecordBatch]:
    """The columns of this kind that the file has, without empty rows or repeats of the header."""
    present = [column for column in kind.columns if column in header.columns]
    label = pa.dictionary(pa.int32(), pa.string())

    def on_ragged_row(row: Any) -> str:
        return "error" if row.text.strip(f' \t\x1a"{SEPARATORS}') else "skip"

    try:
        with csv.open_csv(
            pa.OSFile(str(source.path)),
            csv.ReadOptions(
                skip_rows=header.line,
                column_names=[name or f"other {place}" for place, name in enumerate(header.columns)],
                block_size=BLOCK_BYTES,
            ),
            csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
            ),
            csv.ConvertOptions(
                include_columns=present,
                column_types={column: label if column in LABELS else pa.string() for column in present},
            ),
        ) as reader:
            yield from filter(len, map(_without_filler, reader))
    except pa.ArrowInvalid as error:
        raise _why_unreadable(source, header, error) from error


def is_filler(fields: dict[str, str]) -> bool:
    """The rule of `_without_filler`, for one row."""
    return fields["Store"].strip().lower() == "store" or not "".join(fields.values()).strip()


def _without_filler(batch: pa.RecordBatch) -> pa.RecordBatch:
    stores = [text.strip().lower() for text in batch["Store"].dictionary.to_pylist()]
    if "" not in stores and "store" not in stores:
        return batch
    texts = [pc.utf8_trim_whitespace(column.cast(pa.string())) for column in batch.columns]
    empty = reduce(pc.and_, [pc.equal(column, "") for column in texts])
    kept = batch.filter(pc.invert(pc.or_(empty, pc.equal(pc.utf8_lower(texts[0]), "store"))))
    columns = [
        kept[name].cast(pa.string()).dictionary_encode() if name in LABELS else kept[name]
        for name in kept.column_names
    ]
    return pa.record_batch(columns, names=kept.column_names)


def _why_unreadable(source: Source, header: Header, error: Exception) -> LabkitError:
    rows = 0
    for rows, (line, fields) in enumerate(numbered_rows(source, header), start=1):  # noqa: B007
        if len(fields) != len(header.columns):
            return source.error(
                f"this row has {plural(len(fields), 'field')}, but the header has {len(header.columns)}. "
                "Is the file cut short, or does a number have a comma in it with no quotes around?",
                line,
            )
        if any("\ufffd" in field for name, field in zip(header.columns, fields, strict=True) if name):
            return source.error(NOT_UTF8, line)
    return source.error(f"it cannot be read as CSV: {error}" if rows else "it has a header and no rows.")
