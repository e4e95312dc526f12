"""Where the top prices are exported to: SQLite, or MySQL by its URL. No password is ever shown or put in a command."""

import os
import secrets
from collections.abc import Sequence
from contextlib import ExitStack

import pandas as pd
import sqlalchemy as sql

from labkit import workspace
from labkit.course import needs
from labkit.engines.requirements import find_program
from labkit.errors import LabkitError
from labkit.extras.servers import Server
from labkit.extras.workflow.price_paid import TopPrice
from labkit.workers.processes import is_root
from labkit.workers.programs import LOOPBACK, Program, free_ports

PASSWORD_VARIABLE = "LABKIT_DATABASE_PASSWORD"

_TABLES = sql.MetaData()
MONTH_TOP = sql.Table(
    "month_top",
    _TABLES,
    sql.Column("max_price", sql.BigInteger),
    sql.Column("month", sql.String(7), index=True),
    *(sql.Column(name, sql.String(200)) for name in ("town_city", "district", "county")),
)
EXPORTS = sql.Table(
    "month_top_exports",
    _TABLES,
    sql.Column("month", sql.String(7), primary_key=True),
    sql.Column("version", sql.String(64)),
)


class Database:
    """By default, a SQLite file in the workspace. A URL with no password takes LABKIT_DATABASE_PASSWORD."""

    def __init__(self, url: str | sql.URL | None = None) -> None:
        if url is None:
            (folder := workspace.current().state / "workflow").mkdir(parents=True, exist_ok=True)
            url = sql.URL.create("sqlite", database=str(folder / "prices.sqlite"))
        try:
            address = sql.make_url(url)
        except (sql.exc.ArgumentError, ValueError):
            raise LabkitError(
                "That is not a database URL. Write it as mysql+pymysql://user@host/database."
            ) from None
        if address.host and address.password is None:
            address = address.set(password=os.environ.get(PASSWORD_VARIABLE))
        self.engine = sql.create_engine(address, poolclass=sql.NullPool)
        try:
            _TABLES.create_all(self.engine)
        except sql.exc.DBAPIError as error:
            raise LabkitError(f"The {self.engine.name} database cannot be used: {error.orig}") from None

    def append(self, rows: Sequence[TopPrice]) -> None:
        """Add rows, as a plain export does. Run twice, it adds them twice."""
        with self.engine.begin() as connection:
            _insert(connection, rows)

    def replace_month(self, month: str, rows: Sequence[TopPrice], version: str) -> None:
        """Swap one month's rows in a single transaction, so that a rerun or a crash doubles nothing."""
        with self.engine.begin() as connection:
            for table in (MONTH_TOP, EXPORTS):
                connection.execute(table.delete().where(table.c.month == month))
            _insert(connection, rows)
            connection.execute(EXPORTS.insert().values(month=month, version=version))

    def version_of(self, month: str) -> str | None:
        with self.engine.connect() as connection:
            return connection.scalar(sql.select(EXPORTS.c.version).where(EXPORTS.c.month == month))

    def read(self) -> pd.DataFrame:
        with self.engine.connect() as connection:
            rows = sorted(
                map(tuple, connection.execute(MONTH_TOP.select())), key=lambda row: tuple(map(str, row[1:]))
            )
        return pd.DataFrame(rows, columns=MONTH_TOP.columns.keys())

    def __repr__(self) -> str:
        return f"<{self.engine.name} database>"


def _insert(connection: sql.Connection, rows: Sequence[TopPrice]) -> None:
    if rows:
        connection.execute(
            MONTH_TOP.insert(), [dict(zip(MONTH_TOP.columns.keys(), row, strict=True)) for row in rows]
        )


class MySQL(Server):
    """A real MySQL server on this machine. `url` prints with its password hidden."""

    def __init__(self) -> None:
        needs.require("mysql")
        super().__init__()
        (port,), password = free_ports(1), secrets.token_hex(16)
        self.url = sql.URL.create("mysql+pymysql", "root", password, LOOPBACK, port, "prices")
        as_root = ["--user=root"] * is_root()
        mysqld = [find_program("mysqld"), "--no-defaults", f"--datadir={self.folder / 'data'}", *as_root]
        log, start_up = self.folder / "mysqld.log", self.folder / "start-up.sql"
        with ExitStack() as unless_ready:
            unless_ready.callback(self.stop)
            Program([*mysqld, "--initialize-insecure"], log=log, folder=self.folder).wait("Setting up MySQL")
            # Only its owner can read this folder, and the file goes as soon as the server has.
            start_up.write_text(
                f"ALTER USER 'root'@'localhost' IDENTIFIED BY '{password}';\nCREATE DATABASE prices;\n"
            )
            options = [
                f"--bind-address={LOOPBACK}",
                f"--port={port}",
                "--mysqlx=OFF",
                "--skip-log-bin",
                "--socket=mysql.sock",
                f"--init-file={start_up}",
            ]
            self.program = Program([*mysqld, *options], log=log, folder=self.folder)
            self.program.wait_until(self._answers, "MySQL")
            start_up.unlink()
            unless_ready.pop_all()

    def _answers(self) -> bool:
        try:
            Database(self.url)
        except LabkitError:
            return False
        return True

    def __repr__(self) -> str:
        return f"MySQL at {self.url}"
