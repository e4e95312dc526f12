"""The path to a course's cluster, as far as real parts go: mrjob's Hadoop runner and Hadoop's own FsShell."""

import json
import sys
from pathlib import Path

import pytest
from job_variants import job_file

import labkit
from labkit import joins, tables
from labkit.errors import JobError

pytestmark = [
    pytest.mark.usefixtures("java_engines"),
    pytest.mark.skipif(sys.platform == "win32", reason="needs sh"),
]


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    options = {
        "hadoop_bin": [sys.executable, str(Path(__file__).with_name("hadoop_command.py"))],
        "hadoop_streaming_jar": "hadoop-streaming.jar",
        "hadoop_tmp_dir": (tmp_path / "hdfs").as_uri(),
        "hadoop_log_dirs": [str(tmp_path / "logs")],
        "python_bin": sys.executable,
    }
    Path("mrjob.conf").write_text(json.dumps({"runners": {"hadoop": options}}))
    Path("labkit.toml").write_text('[cluster]\nmrjob_conf = "mrjob.conf"\nqueue = "teaching"\n')
    monkeypatch.setenv("SUBMITTED", str(tmp_path / "submitted.json"))
    monkeypatch.setenv("TASK_LOGS", str(tmp_path / "logs"))


def test_upload_queue_counters_and_tracking_link():
    run = labkit.cache_join(data=tables.hand(), engine="hadoop", jobconf={"mapreduce.job.reduces": 2})
    assert joins.rows(run).values.tolist() == [
        [1, "2011-01-21", 9.5, 60, 120],
        [2, "2011-01-21", -20, 30, 80],
    ]
    submitted = json.loads(Path("submitted.json").read_text())
    assert {"mapreduce.job.queuename=teaching", "mapreduce.job.reduces=2"} <= set(submitted["D"])
    assert "/hdfs/" in submitted["input"][0]
    assert "features.csv#features.csv" in submitted["files"]
    assert run.totals == {
        "MAP_INPUT_RECORDS": 11,
        "REDUCE_OUTPUT_RECORDS": 2,
        "BYTES_WRITTEN": sum(len(line) + 1 for line in run.lines()),
    }
    assert list(run.links.values()) == ["http://127.0.0.1:8088/proxy/application_1_0001/"]
    assert run.engine_detail.endswith("on a cluster")


def test_a_failure_is_the_students_python_error():
    with pytest.raises(JobError, match=r"(?s)mapper failed\n  your line \d+: yield.*ValueError"):
        labkit.shuffle_join(job_file("6.1", {'f[0] == "Store"': "False"}), tables.hand(), engine="hadoop")
