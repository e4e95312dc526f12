"""Worker processes. A student's code only ever runs in one, so that it can always be stopped."""

from labkit.workers.pool import run_tasks, wait_until_ready, warm_up, worker_count

__all__ = ["run_tasks", "wait_until_ready", "warm_up", "worker_count"]
