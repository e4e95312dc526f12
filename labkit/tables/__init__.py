"""The Sales and Features tables: finding them, checking them, and making synthetic ones."""

from labkit.tables.layout import FEATURES, SALES, Table, Tables
from labkit.tables.loading import current, hand, load, sample

__all__ = ["FEATURES", "SALES", "Table", "Tables", "current", "hand", "load", "sample"]
