"""Lets `pytest --nbval` compare these notebooks as `labkit validate` does."""

from labkit.course.nbval_rules import pytest_collectstart, pytest_itemcollected, pytest_runtest_call

__all__ = ["pytest_collectstart", "pytest_itemcollected", "pytest_runtest_call"]
