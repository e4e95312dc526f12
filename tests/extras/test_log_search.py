"""Indexing into a real SolrCloud."""

from pathlib import Path

import psutil
import pytest
from worked_cells import worked_job

from labkit.course import needs
from labkit.errors import JobError
from labkit.extras import logs
from labkit.extras.solr import SolrCloud

NOTEBOOK = "3-log-search.ipynb"


@pytest.mark.skipif(bool(needs.missing("solr")), reason=f"{needs.missing('solr')}")
def test_a_task_that_fails_halfway_and_runs_again():
    log = logs.sample_log()
    with SolrCloud() as server:
        listening = [
            each
            for child in psutil.Process(server.program.process.pid).children(recursive=True)
            for each in child.net_connections()
        ]
        assert {
            each.laddr.ip.removeprefix("::ffff:") for each in listening if each.status == psutil.CONN_LISTEN
        } == {"127.0.0.1"}
        with pytest.raises(JobError):
            logs.index(worked_job(NOTEBOOK, "BatchIndexer", "if self.batch:", "if 1 / 0:"), log, server.url)
        run = logs.index(worked_job(NOTEBOOK, "BatchIndexer"), log, server.url)
        counters = run.steps[0].job_counters
        assert (counters["log"]["malformed lines"], counters["solr"]["requests"] in (10, 11)) == (3, True)
        assert len(shards := server.documents_by_shard()) == 2
        assert sum(shards.values()) == 10_000

        lines = log.read_text().splitlines()
        wanted = sum(",ERROR,user7," in line and ",DELETE," in line for line in lines)
        box = logs.search_box(server.url, "USER7 delete")
        box.controls["level_s"].value = "ERROR"
        assert box.view.title == f"{wanted} log lines found"
        for typed in ("user7 OR user8", "{!func}1", "level_s:INFO", '"${x}'):
            assert logs.search(server.url, typed).title == "0 log lines found"

        Path("mine.log").write_text("12-31-2014 09:46:24,099,INFO,someone,t1,READ,SUCCESS\r\n")
        logs.index(worked_job(NOTEBOOK, "BatchIndexer"), "mine.log", server.url)
        assert "2014-12-31T09:46:24.099Z" in logs.search(server.url, "someone").text
