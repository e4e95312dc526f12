"""Past runs stay in the workspace."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import labkit
from labkit import engines, tables
from labkit.engines import history, requirements
from labkit.errors import MissingToolError


def run_one(threshold=3):
    return labkit.cache_join(data=tables.hand(), threshold=threshold)


def test_nothing_is_written_outside_a_workspace():
    run_one()
    assert not list(Path().iterdir())


def test_runs_come_back_newest_first_and_capped(monkeypatch):
    Path("labkit.toml").touch()
    monkeypatch.setattr(history, "MOST_RUNS", 5)
    with ThreadPoolExecutor(2) as two_at_once:
        list(two_at_once.map(run_one, range(8)))
    last = run_one(9)
    Path(".labkit/runs/9-damaged.json.gz").write_bytes(b"\x1f\x8b")
    assert len(engines.past_runs()) == 5
    assert engines.past_runs()[0] == last


def test_a_run_stored_in_format_1_opens():
    Path("labkit.toml").touch()
    Path(".labkit/runs").mkdir(parents=True)
    step = {
        "counters": {"MAP_INPUT_RECORDS": 3},
        "maps": [{"number": 0, "spills": [{"records": 3, "bytes": 40}]}],
    }
    Path(".labkit/runs/1.json.gz").write_bytes(
        gzip.compress(json.dumps({"format": 1, "job": "J", "engine": "local", "steps": [step]}).encode())
    )
    (run,) = engines.past_runs()
    assert run.spills[["records", "bytes"]].values.tolist() == [[3, 40]]


@pytest.mark.parametrize("engine", ["hadoop", "spark"])
def test_without_java_nothing_falls_back(engine, monkeypatch):
    monkeypatch.setattr(requirements, "find_program", lambda *_: None)
    with pytest.raises(MissingToolError, match=r"Java is missing.*conda install"):
        labkit.cache_join(data=tables.hand(), engine=engine)


def test_a_credential_among_the_settings_is_not_kept():
    run = labkit.cache_join(data=tables.hand(), jobconf={"fs.s3a.secret.key": "hunter2"})
    assert "hunter2" not in json.dumps(run.report())
