"""The lab's question: the two join runners, the answer found without them, and the bonus experiment."""

from labkit.joins.answer import same_output
from labkit.joins.rows import rows
from labkit.joins.runners import cache_join, run_exercise, shuffle_join
from labkit.joins.saved import my_job, save_job

__all__ = ["cache_join", "my_job", "rows", "run_exercise", "same_output", "save_job", "shuffle_join"]
