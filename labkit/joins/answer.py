"""The lab's answer from DuckDB, which shares no code with the runner or with any job."""

import glob
from pathlib import Path

from labkit.joins.rows import Row, read_rows
from labkit.progress import clock
from labkit.results import Run
from labkit.tables import FEATURES, SALES

QUERY = """
    WITH sales AS (FROM read_csv($sales, header = true, delim = ',', auto_detect = false, columns = $sales_columns)),
    features AS (FROM read_csv($features, header = true, delim = ',', auto_detect = false, columns = $features_columns))
    SELECT Store, strftime(strptime(Date, '%d/%m/%Y'), '%Y-%m-%d') AS Day, low, mean, high
    FROM (
        SELECT Store, Date, min(Weekly_Sales) AS low, avg(Weekly_Sales) AS mean, max(Weekly_Sales) AS high
        FROM sales JOIN features USING (Store, Date)
        WHERE Fuel_Price > $threshold
        GROUP BY Store, Date
    )
    ORDER BY Store, Day
"""


def answer(sales: Path, features: Path, threshold: float) -> list[Row]:
    """The expected rows for two tables in the lab's layout, by store and then by date."""
    import duckdb  # Only a check or an experiment pays for loading it.

    parameters: dict[str, object] = {"threshold": threshold}
    for name, kind, path in (("sales", SALES, sales), ("features", FEATURES, features)):
        types = {"Store": "BIGINT", kind.measure: "DOUBLE"}
        parameters[name] = glob.escape(str(path))  # DuckDB takes every path as a pattern.
        parameters[f"{name}_columns"] = {column: types.get(column, "VARCHAR") for column in kind.columns}
    with (
        clock("Working out the answer with DuckDB"),
        duckdb.connect(config={"memory_limit": "1GB", "temp_directory": ""}) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        return list(map(Row._make, database.execute(QUERY, parameters).fetchall()))


def close(expected: float, actual: float) -> bool:
    """Whether two figures are the same, allowing for rounding to cents."""
    return abs(expected - actual) <= 0.005001 + 1e-12 * abs(expected)


def agrees(expected: Row, actual: Row) -> bool:
    return expected[:2] == actual[:2] and all(map(close, expected[2:], actual[2:]))


def same_rows(expected: list[Row], actual: list[Row]) -> bool:
    return len(expected) == len(actual) and all(map(agrees, expected, actual))


def same_output(one: Run, other: Run) -> bool:
    """Whether two runs of a join gave the same rows, in whatever order."""
    return same_rows(read_rows(one), read_rows(other))
