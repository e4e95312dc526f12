"""Jobs on a real standalone Spark cluster."""

import ipaddress
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
from job_variants import PROPER_COMBINER, job_file

import labkit
from labkit import engines, tables
from labkit.errors import JobError
from labkit.joins.answer import answer, same_rows
from labkit.joins.rows import read_rows

pytestmark = pytest.mark.usefixtures("java_engines")


@pytest.fixture(scope="module")
def cluster(java_engines):
    with engines.start_spark_cluster() as started:
        processes = [
            child
            for program in (started.master, *started.workers)
            for child in psutil.Process(program.process.pid).children()
        ]
        yield started
    assert len(processes) == 3
    assert all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in processes)


def expected(data):
    return answer(data.sales.path, data.features.path, 3.0)


def test_the_cache_join_with_a_combiner_and_inputs_sent_to_the_workers(cluster):
    jobconf = {"mapreduce.job.reduces": 2, "spark.labkit.shipInputs": True}
    run = labkit.cache_join(job_file("6.2", PROPER_COMBINER), engine="spark", jobconf=jobconf)
    assert same_rows(expected(tables.sample()), read_rows(run))
    assert run.links == {"Spark master": cluster.web_url}
    assert run.totals["MAP_INPUT_RECORDS"] == tables.sample().sales.rows + 1
    assert run.totals["REDUCE_SHUFFLE_BYTES"] > 0
    assert "spills" not in run.report()["steps"][0]["maps"][0]
    assert [app["name"] for app in cluster.status()["completedapps"]] == ["Job"]


def test_the_shuffle_join_survives_a_killed_worker_and_listens_only_here(cluster, tmp_path):
    reducing, killed = tmp_path / "reducing", tmp_path / "killed"
    wait = f"open({str(reducing)!r}, 'w').close()\n        while not os.path.exists({str(killed)!r}): time.sleep(0.05)"
    job = job_file(
        "6.1",
        {
            "import csv": "import os, time",
            "    def reducer(": f"    def reducer_init(self):\n        {wait}\n\n    def reducer(",
        },
    )
    addresses = set()

    def kill_a_worker():
        deadline = time.monotonic() + 120
        while not reducing.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):  # Spark's Python workers come and go.
                listening = [each for each in child.net_connections() if each.status == psutil.CONN_LISTEN]
                addresses.update(each.laddr.ip for each in listening)
        cluster.workers[0].stop()
        killed.touch()

    threading.Thread(target=kill_a_worker, daemon=True).start()
    run = labkit.shuffle_join(job, engine="spark", jobconf={"mapreduce.job.reduces": 4}, timeout_seconds=240)
    assert same_rows(expected(tables.sample()), read_rows(run))
    assert run.totals["REDUCE_INPUT_RECORDS"] == run.totals["MAP_OUTPUT_RECORDS"]
    assert cluster.status()["aliveworkers"] == 1
    assert addresses
    assert all(ipaddress.ip_address(each.removeprefix("::ffff:")).is_loopback for each in addresses)


def test_a_failure_is_the_students_python_error():
    with pytest.raises(
        JobError, match=r"(?s)mapper failed on (sales|features).csv, line 1: Store.*header row"
    ):
        labkit.shuffle_join(
            job_file("6.1", {'f[0] == "Store"': "False"}),
            tables.hand(),
            engine="spark",
            jobconf={"spark.master": "local[1]"},
        )


def test_the_cluster_stops_when_its_kernel_is_killed():
    program = "import labkit, time; labkit.engines.start_spark_cluster(workers=1); print(flush=True); time.sleep(60)"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as kernel:
        kernel.stdout.readline()
        children = psutil.Process(kernel.pid).children(recursive=True)
        kernel.kill()
    assert sum(each.name() == "java" for each in children) == 2
    _, alive = psutil.wait_procs(children, timeout=5)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
