"""HiveQL on Spark's Hive support. The session is a process of its own, which keeps Java's noise out of a notebook."""

import os
import re
import secrets
import shutil
import sys
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

from labkit.engines import requirements, spark_cluster
from labkit.errors import LabkitError
from labkit.extras.servers import Server
from labkit.progress import progress_bar
from labkit.workers.programs import LOOPBACK, Program, free_ports

KEY_VARIABLE = "LABKIT_HIVE_KEY"


class Hive(Server):
    """It starts with its first statement, which takes some 15 seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._connection: Connection | None = None
        self.loaded: object = None
        """Whatever a caller wants to remember about the tables that this session holds."""

    def sql(self, script: str, **values: str) -> list[tuple[Any, ...]]:
        """Run statements that each end a line with a semicolon, and return the last one's rows. `:name` is a value."""
        connection = self._connect()
        try:
            connection.send((script, values))
            with progress_bar("Hive is working") as bar:
                while not connection.poll(0.2):
                    bar.update(0)
            error, rows = connection.recv()
        except BaseException:
            # An answer that came later would be taken for the next statement's.
            assert self.program
            self.program.stop()
            self._connection = self.loaded = None
            raise
        if error:
            raise LabkitError(f"Hive refused the statement: {error}")
        return rows

    def stage(self, path: Path) -> None:
        """Put a copy of a file where `LOAD DATA LOCAL INPATH 'input.csv'` finds it."""
        shutil.copyfile(path, self.folder / "input.csv")

    def _connect(self) -> Connection:
        if self._connection is None:
            requirements.require()
            (port,), key = free_ports(1), secrets.token_hex(16)
            environment = spark_cluster.environment(self.folder) | {KEY_VARIABLE: key}
            command = [sys.executable, "-P", "-m", "labkit.extras.workflow.hive", port]
            self.program = Program(command, log=self.folder / "hive.log", folder=self.folder, env=environment)

            def connect() -> bool:
                self._connection = Client((LOOPBACK, port), authkey=key.encode())
                return True

            self.program.wait_until(connect, "Hive")
        assert self._connection
        return self._connection


def _serve(port: int) -> None:
    from pyspark.sql import SparkSession

    conf = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.host": LOOPBACK,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    spark = SparkSession.builder.master("local[2]").config(map=conf).enableHiveSupport().getOrCreate()
    with (
        Listener((LOOPBACK, port), authkey=os.environ[KEY_VARIABLE].encode()) as listener,
        listener.accept() as connection,
    ):
        while True:
            script, values = connection.recv()
            try:
                rows = []
                for statement in filter(str.strip, re.split(r";\s*(?:\n|$)", script)):
                    rows = [tuple(row) for row in spark.sql(statement, args=values or None).collect()]
                connection.send(("", rows))
            except Exception as error:
                connection.send((str(error).strip().splitlines()[0][:400], []))


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
