"""Thresholds, sizes and paths as people type them, and sizes as people read them."""

import math
import os
import re
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

from labkit.errors import LabkitError

_SIZE = re.compile(r"(?P<number>[\d.,]+(?:e\+?\d{1,2})?)(?:(?P<prefix>[kmgt])(?P<binary>i?))?(?:b|bytes?)?")


def parse_threshold(typed: str | float) -> float:
    """A Fuel_Price such as 3, "3.5", "3,5" or "$3.50"."""
    try:
        threshold = float(str(typed).strip().strip("$").replace(",", "."))
    except ValueError:
        threshold = math.nan
    if not math.isfinite(threshold):
        raise LabkitError(f"The threshold must be a number such as 3.0, not {typed!r}.")
    return threshold


def parse_size(typed: str | float) -> int:
    """Bytes in a size such as "5GB", "50 mb", "1,5 G" or "32MiB". A GB is 1000³ bytes and a GiB 1024³."""
    if match := _SIZE.fullmatch(re.sub(r"[\s_]", "", str(typed)).lower()):
        number = match["number"]
        grouped = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", number)
        number = number.replace(",", "" if grouped else ".")
        if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e.*)?", number):
            power = " kmgt".index(match["prefix"] or " ")
            return math.ceil(Decimal(number) * (1024 if match["binary"] else 1000) ** power)
    raise LabkitError(f"A size is a number and a unit, such as 50MB or 5GB, not {typed!r}.")


def parse_path(typed: str | os.PathLike[str]) -> Path:
    """A path that may be in quotes, start with ~, or be a file:// URI."""
    text = os.fspath(typed)
    if not Path(text).exists():
        text = text.strip().strip("\"'“”‘’")
        if text.lower().startswith("file:"):
            from urllib.request import url2pathname  # Slow to import, and seldom needed.

            parts = urlsplit(text, allow_fragments=False)
            host = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
            text = url2pathname(host + parts.path)
    if not text:
        raise LabkitError("The path is empty. Type the path of a file.")
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (Path.expanduser raises for ~nobody)


def format_size(size: float) -> str:
    """Bytes to three figures, such as "13.3 MB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def plural(count: int, noun: str) -> str:
    """ "1 spill" or "1,200 spills"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float) -> str:
    """Such as "0.25 s", "41 s" or "5 min"."""
    if seconds >= 180:
        return f"{seconds / 60:.0f} min"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
