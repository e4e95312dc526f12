"""Choosing the tables to work on: the student's own, the hand-sized pair or the synthetic sample."""

import hashlib
import os
from pathlib import Path

from labkit import workspace
from labkit.errors import LabkitError
from labkit.tables.finding import files_in, find_table
from labkit.tables.layout import FEATURES, SALES, Table, Tables
from labkit.tables.manifest import Recipe, read_manifest
from labkit.tables.staging import count_unmatched, stage
from labkit.units import parse_path

PathLike = str | os.PathLike[str]

KAGGLE = {
    13_264_115: "74863777ede90605341fb00b6ab34f218fef83fe784adf5330be24b679bd408e",
    600_478: "4a95fb9cde1ad7239b52065d2ce578a057a407ef3c49ab2a95bae4253df8ba88",
}
"""The SHA-256 of Kaggle's two files, by their size."""
SAMPLE_STORES = 45


def load(
    data: Tables | PathLike | None = None, *, sales: PathLike | None = None, features: PathLike | None = None
) -> Tables:
    """The tables in a zip or folder, or in two files. What is not given comes from `current()`."""
    if isinstance(data, Tables) and sales is None and features is None:
        return data
    if data is None and (sales is None or features is None):
        return load(current(), sales=sales, features=features)
    staged = []
    for kind, path in ((SALES, sales), (FEATURES, features)):
        if path is None and isinstance(data, Tables):
            staged.append(data.sales if kind is SALES else data.features)
        else:
            staged.append(stage(find_table(parse_path(data if path is None else path), kind), kind))  # type: ignore[arg-type]
    labels = [_label(table) for table in staged]
    label = labels[0] if labels[0] == labels[1] else f"Sales from {labels[0]}, Features from {labels[1]}"
    return Tables(staged[0], staged[1], label, count_unmatched(*staged))


def current() -> Tables:
    """The tables in the workspace's data/ folder, or the synthetic sample if there are none.

    LABKIT_DATA=sample chooses the sample in any case, as it does while notebooks are validated.
    """
    folder = workspace.current().data
    if os.environ.get("LABKIT_DATA") != "sample" and folder.is_dir() and files_in(folder):
        try:
            return load(folder)
        except LabkitError as error:
            raise LabkitError(
                f"{error}\nTo work on the synthetic sample instead, move your files out of data/."
            ) from error
    return sample()


def hand() -> Tables:
    """Fifteen rows that can be joined by hand."""
    return load(workspace.bundled("data/hand"))


def sample(seed: int | None = None) -> Tables:
    """Synthetic tables with the real ones' layout, size and character, the same on every machine."""
    seed = workspace.current().settings().seed if seed is None else seed
    sales_bytes, features_bytes = KAGGLE
    recipe = Recipe(sales_bytes, features_bytes, seed, stores=SAMPLE_STORES)
    folder = workspace.cache_folder() / f"sample-{recipe.version}-{seed}"
    if not read_manifest(folder).is_current(folder, recipe):
        from labkit.tables.generating import write_tables

        write_tables(folder, recipe, own_folder=True)
    return load(folder)


def fingerprint(table: Table) -> str:
    """The SHA-256 of a table as a job sees it."""
    with table.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _label(table: Table) -> str:
    folder, size = table.path.parent, table.path.stat().st_size
    manifest = read_manifest(folder)
    if manifest.recipe and any(size == written for written, _ in manifest.files.get(table.path.name, ())):
        return "synthetic sample" if manifest.recipe.stores else "synthetic tables"
    if folder == Path(workspace.bundled("data/hand")):
        return "hand-sized tables"
    if size in KAGGLE and KAGGLE[size] == fingerprint(table):
        return "Kaggle's retail tables"
    return table.source.name
