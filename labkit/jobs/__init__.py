"""Everything that knows how mrjob works: loading a job, calling it, and writing it out as a script."""

from labkit.jobs.plan import JobPlan, PlanRequest, StepPlan
from labkit.jobs.source import Job, JobSource, job_source

__all__ = ["Job", "JobPlan", "JobSource", "PlanRequest", "StepPlan", "job_source"]
