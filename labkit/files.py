"""Writing a file so that a reader finds the old one or the new one, never half of either."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft path beside `path`. The draft takes its place if the block ends well, or is removed."""
    if path.exists() and not path.is_file():
        yield path  # A device or pipe, such as /dev/null, is written to and never replaced.
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file with UTF-8 text in one step."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
