"""Judging an exercise's job by what it does, and naming its mistake."""

from labkit.checks.expecting import expect
from labkit.checks.judging import check
from labkit.checks.verdict import CORRECT, NOT_STARTED, WRONG, Verdict

__all__ = ["CORRECT", "NOT_STARTED", "WRONG", "Verdict", "check", "expect"]
