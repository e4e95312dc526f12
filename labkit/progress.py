"""The progress bar that anything longer than a second shows, in a terminal or a notebook."""

import os
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, *, total: float | None = None) -> "tqdm[Any]":
    """A bar on stderr that appears after a second and clears itself. Call `update(0)` to keep its clock going.

    LABKIT_PROGRESS=off hides it, so that stored notebook outputs do not depend on a machine's speed.
    """
    return tqdm(
        desc=description,
        total=total,
        delay=1,
        miniters=0,
        mininterval=0.25,
        leave=False,
        bar_format="{desc} {percentage:3.0f}% |{bar:20}| {elapsed}" if total else "{desc} {elapsed}",
        disable=os.environ.get("LABKIT_PROGRESS") == "off",
    )
