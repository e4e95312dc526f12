"""A pytest plugin that sets nbval up for the lab's notebooks. It does not loosen strict mode.

Kernels use the sample, write to a temporary folder and show no progress. A picture's drawing and a measured
time are left out of the comparison; the figures behind a picture are in its text form, which is compared.
"""

import os
from pathlib import Path
from typing import Any
from unittest import mock

import pytest

from labkit.course import needs
from labkit.workers.scratch import Scratch

NOT_COMPARED = {
    r'data:image/svg\+xml;base64,[^"]*': "PICTURE",
    r'<span class="varies">[^<]*</span>': "VARIES",
    r"127\.0\.0\.1:\d+": "127.0.0.1:PORT",
    r"(Apache (?:Hadoop|Spark)) [\d.]+": r"\1",
}


def kernel_environment(written: Path) -> dict[str, str]:
    return {"LABKIT_DATA": "sample", "LABKIT_PROGRESS": "off", "LABKIT_WRITE_TO": str(written)}


def lacking(metadata: dict[str, Any]) -> str | None:
    """Why a notebook cannot be rerun on this machine, if it cannot."""
    return "\n".join(filter(None, map(needs.missing, metadata.get("labkit", {}).get("needs", [])))) or None


def pytest_collectstart(collector: Any) -> None:
    if not hasattr(collector, "sanitize_patterns"):
        return
    collector.config.option.nbval_current_env = True
    collector.sanitize_patterns.update(NOT_COMPARED)
    start_kernel = collector.setup

    def setup() -> None:
        scratch = Scratch()
        collector.addfinalizer(scratch.remove)
        with mock.patch.dict(os.environ, kernel_environment(scratch.path)):
            start_kernel()

    collector.setup = setup


def pytest_itemcollected(item: Any) -> None:
    if hasattr(item, "cell") and (problems := lacking(item.parent.nb.metadata)):
        item.add_marker(pytest.mark.skip(reason=f"{item.path.name}: {problems}"))


def pytest_runtest_call(item: Any) -> None:
    # nbval compares nothing for a cell that was never run, so stripped outputs would always pass.
    worked = hasattr(item, "cell") and item.parent.nb.metadata.get("labkit", {}).get("worked")
    if worked and item.cell.source.strip() and item.cell.execution_count is None:
        raise AssertionError("This cell has no stored output to compare with. Run: labkit validate --refresh")
