"""labkit teaches joins in MapReduce: write an mrjob job, run it, look at what it did, check it."""

from importlib import import_module
from typing import Any

from labkit.errors import JobError, LabkitError
from labkit.results import Run

# Loaded on first use, so that a command or a worker process imports only what it needs.
_FUNCTIONS = {
    "run": "labkit.engines",
    "shuffle_join": "labkit.joins",
    "cache_join": "labkit.joins",
    "check": "labkit.checks",
}
_MODULES = ("checks", "course", "engines", "joins", "tables", "views")

__all__ = ["JobError", "LabkitError", "Run"]
__all__ += _FUNCTIONS


def __getattr__(name: str) -> Any:
    if name in _FUNCTIONS:
        return getattr(import_module(_FUNCTIONS[name]), name)
    if name in _MODULES:
        return import_module(f"labkit.{name}")
    raise AttributeError(f"module 'labkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]


Run.draw = lambda run: import_module("labkit.views").flow(run)
