"""Cutting the input into splits, one for each map task, and reading a split's lines."""

import bz2
import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from labkit.errors import LabkitError
from labkit.settings import Settings

BLOCK_BYTES = 2**16
MOST_SPLITS = 20_000
SLACK = 1.1
"""Hadoop lets the last split of a file be a tenth longer, rather than make a tiny one."""

_COMPRESSED: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class Input:
    path: Path
    name: str
    """The file name that the job is told. It lets "sales data-set.csv" be read as sales.csv with no copy."""

    @classmethod
    def of(cls, path: Path) -> "Input":
        return cls(path, path.name)

    @property
    def uri(self) -> str:
        return "file:///" + self.path.with_name(self.name).as_posix().lstrip("/")

    @property
    def raw_args(self) -> tuple[str, str]:
        """The path and the URI that `mapper_raw` is given."""
        return str(self.path), str(self.path.with_name(self.name))


@dataclass(frozen=True)
class Split:
    file: Input
    start: int
    length: int
    order: int
    """Its place in the input, counting through the files in the order given."""

    @property
    def jobconf(self) -> dict[str, str]:
        """What Hadoop tells a map task about its split."""
        told = {"file": self.file.uri, "start": self.start, "length": self.length}
        return {f"mapreduce.map.input.{name}": str(value) for name, value in told.items()}


def plan_splits(files: Sequence[Input], settings: Settings, *, whole_files: bool = False) -> list[Split]:
    """Cut files into byte ranges by Streaming's rule. They come in task order: the longest first."""
    sizes = [file.path.stat().st_size for file in files]
    goal = sum(sizes) // max(settings.maps, 1)
    split_bytes = max(settings.split_min_bytes, 1, min(goal, settings.block_bytes))
    splits: list[Split] = []
    for file, size in zip(files, sizes, strict=True):
        start = 0
        while (
            not whole_files and file.path.suffix not in _COMPRESSED and (size - start) / split_bytes > SLACK
        ):
            splits.append(Split(file, start, split_bytes, len(splits)))
            start += split_bytes
            if len(splits) > MOST_SPLITS:
                raise LabkitError(
                    f"Splits of {split_bytes:,} bytes would make more than {MOST_SPLITS:,} map tasks. "
                    "Raise fs.local.block.size or lower mapreduce.job.maps."
                )
        splits.append(Split(file, start, size - start, len(splits)))
    return sorted(splits, key=lambda split: -split.length)


def read_blocks(split: Split) -> Iterator[bytes]:
    """The split's lines, many at a time. A line is never cut between blocks, and LF, CRLF or CR ends it."""
    at_file_start = split.start == 0
    unfinished: list[bytes] = []
    for data in _read_bytes(split):
        if at_file_start:
            data, at_file_start = data.removeprefix(codecs.BOM_UTF8), False
        # A CR at the very end may be half of a CRLF, so it waits for the next block.
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([*unfinished, data[:end]])
            unfinished.clear()
        unfinished.append(data[end:])
    if rest := b"".join(unfinished):
        yield rest


def read_lines(path: Path) -> Iterator[bytes]:
    """A whole file's lines, as map tasks would see them."""
    for block in read_blocks(Split(Input.of(path), 0, path.stat().st_size, 0)):
        yield from block.splitlines()


def lines_before(split: Split) -> int:
    """How many of the file's lines belong to earlier splits."""
    earlier = Split(split.file, 0, split.start, 0)
    return sum(len(block.splitlines()) for block in read_blocks(earlier)) if split.start else 0


def _read_bytes(split: Split) -> Iterator[bytes]:
    if opener := _COMPRESSED.get(split.file.path.suffix):
        try:
            with opener(split.file.path) as packed:
                yield from iter(lambda: packed.read(BLOCK_BYTES), b"")
        except (OSError, EOFError, zlib.error) as error:
            raise LabkitError(f"{split.file.name} cannot be unpacked: {error}.") from error
        return
    with split.file.path.open("rb") as file:
        # A split leaves its first line to the one before it, and reads on to finish its own last line.
        begin = _next_line(file, split.start) if split.start else 0
        end = _next_line(file, split.start + split.length)
        file.seek(begin)
        for offset in range(begin, end, BLOCK_BYTES):
            yield file.read(min(BLOCK_BYTES, end - offset))


def _next_line(file: BinaryIO, offset: int) -> int:
    """Where the first line that starts after `offset` starts."""
    file.seek(offset)
    while data := file.read(BLOCK_BYTES):
        if ending := _LINE_END.search(data):
            half_crlf = ending.end() == len(data) and data.endswith(b"\r") and file.read(1) == b"\n"
            return offset + ending.end() + half_crlf
        offset += len(data)
    return offset
