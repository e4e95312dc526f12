"""The engines: `local`, `hadoop` and `spark`. Each is a module with `execute(Request) -> Outcome`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labkit.engines.history import past_runs
    from labkit.engines.requirements import available, missing
    from labkit.engines.running import ENGINES, run
    from labkit.engines.spark_cluster import start_spark_cluster

# Loaded on first use: a Spark worker imports this package without the libraries that these need.
_HOMES = {
    "ENGINES": "running",
    "available": "requirements",
    "missing": "requirements",
    "past_runs": "history",
    "run": "running",
    "start_spark_cluster": "spark_cluster",
}
__all__ = ["ENGINES", "available", "missing", "past_runs", "run", "start_spark_cluster"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
