"""A real SolrCloud on this machine, with one collection in two shards."""

import json
import re
import socket
from contextlib import ExitStack, suppress

from labkit.course import needs
from labkit.engines.requirements import find_program
from labkit.errors import LabkitError
from labkit.extras.servers import Server
from labkit.workers.processes import is_root
from labkit.workers.programs import LOOPBACK, Program, free_ports, local_get

COLLECTION, SHARDS = "logs", 2


class SolrCloud(Server):
    """`url` is the collection's address, for pysolr."""

    def __init__(self) -> None:
        needs.require("solr")
        super().__init__()
        solr, port = find_program("solr"), _free_port()
        assert solr
        self.base_url = f"http://{LOOPBACK}:{port}/solr"
        self.url = f"{self.base_url}/{COLLECTION}"
        environment = dict.fromkeys(("SOLR_HOME", "SOLR_LOGS_DIR", "SOLR_PID_DIR"), str(self.folder))
        environment |= dict.fromkeys(
            ("SOLR_HOST_BIND", "SOLR_HOST_ADVERTISE", "SOLR_ZOOKEEPER_EMBEDDED_HOST"), LOOPBACK
        )
        environment |= {"SOLR_ULIMIT_CHECKS": "false"}
        # Solr needs a newer Java than the engines do, and conda installs one beside it.
        if (java := solr.with_name("java")).exists():
            environment["SOLR_JAVA_HOME"] = str(java.resolve().parents[1])
        as_root = ["--force"] * is_root()
        self.program = Program(
            [solr, "start", "-f", "-p", port, *as_root],
            log=self.folder / "console.txt",
            folder=self.folder,
            env=environment,
        )
        with ExitStack() as unless_ready:
            unless_ready.callback(self.stop)
            self.program.wait_until(lambda: local_get(f"{self.base_url}/admin/info/health"), "Solr")
            local_get(
                f"{self.base_url}/admin/collections?action=CREATE&name={COLLECTION}&numShards={SHARDS}",
                seconds=90,
            )
            unless_ready.pop_all()

    def documents_by_shard(self) -> dict[str, int]:
        answer = json.loads(local_get(f"{self.url}/select?q=*:*&rows=0&shards.info=true"))
        return dict(
            sorted(
                (re.findall(r"_(shard\d+)_", name)[0], shard["numFound"])
                for name, shard in answer["shards.info"].items()
            )
        )

    def __repr__(self) -> str:
        return f"SolrCloud with {SHARDS} shards at {self.url}"


def _free_port() -> int:
    """Solr also takes the ports 1,000 below and above its own."""
    for port in free_ports(20):
        with (
            suppress(OSError, OverflowError),
            socket.create_server((LOOPBACK, port - 1000)),
            socket.create_server((LOOPBACK, port + 1000)),
        ):
            return port
    raise LabkitError("There is no free port for Solr. Close some programs and try again.")
