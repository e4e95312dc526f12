"""The engines: `local`, `hadoop` and `spark`. Each is a module with `execute(Request) -> Outcome`."""

from labkit.engines.history import past_runs
from labkit.engines.running import ENGINES, run

__all__ = ["ENGINES", "past_runs", "run"]
