"""The one door by which a table enters the kit: it is checked and, only if need be, copied into the layout."""

import json
from pathlib import Path

from labkit.files import write_text
from labkit.tables.cache import once
from labkit.tables.layout import Kind, Source, Table


def stage(source: Source, kind: Kind) -> Table:
    """The table in the lab's layout. A file that has not changed since last time is not read again."""

    def fill(folder: Path) -> None:
        from labkit.tables.rewriting import check_and_rewrite  # Arrow is imported only for a new file.

        check_and_rewrite(source, kind, folder)

    folder = once(source.path, kind.name, fill)
    counts = json.loads((folder / "counts.json").read_bytes())
    path = folder / kind.file_name if counts["copied"] else source.path
    return Table(path, source.name, counts["rows"], counts["left_out"], folder)


def count_unmatched(sales: Table, features: Table) -> int:
    """How many sales rows have no features row. It needs only the two tables' lists of keys."""
    note = sales.notes_folder / f"unmatched-{features.notes_folder.name}"
    if not note.exists():
        from pyarrow import ipc

        ours, theirs = (
            ipc.open_file((table.notes_folder / "keys.arrow").read_bytes()).read_all()
            for table in (sales, features)
        )
        theirs = theirs.filter(theirs["kept"].cast("bool"))
        write_text(
            note, str(ours.join(theirs, ["Store", "Date"], join_type="left anti")["kept"].to_numpy().sum())
        )
    return int(note.read_text())
