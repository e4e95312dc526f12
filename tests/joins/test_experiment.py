"""The bonus experiment."""

import pytest
from job_variants import job_file

from labkit import views
from labkit.errors import LabkitError
from labkit.joins import experiment
from labkit.joins.experiment import Experiment

SIZES = {"sales": ["100kB", "300kB"], "features": ["20kB"], "repeats": 1}


def jobs(edits=None):
    return job_file("6.1", {}, "one.py"), job_file("6.2", edits or {}, "two.py")


def test_it_measures_both_jobs_and_catches_a_wrong_one():
    results = Experiment(*jobs({"max(sales)": "max(sales) + 1"}), thresholds=[2.5, 3.5], **SIZES).run()
    table = results.table.set_index(["join", "sales_bytes", "threshold"]).sort_index()
    assert table["verified"].groupby("join").agg(["min", "max"]).values.tolist() == [
        [True, True],
        [False, False],
    ]
    shuffle = table["REDUCE_SHUFFLE_BYTES"]
    assert (
        shuffle["6.1", 300_000, 2.5]
        == shuffle["6.1", 300_000, 3.5]
        > shuffle["6.2", 300_000, 2.5]
        > shuffle["6.2", 300_000, 3.5]
    )
    assert table.loc["6.2", "cache_load_seconds"].gt(0).all()
    assert table["peak_memory_bytes"].gt(10**7).all()
    assert not results.reached_required_sizes
    assert repr(views.measurements(results)).count("DIFFERS") == 4
    assert views.scaling(results).picture().startswith(b"\x89PNG")


def test_it_resumes_and_measures_an_edited_job_again(monkeypatch):
    answer, calls = experiment.answer, []

    def interrupted_the_second_time(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return answer(*arguments)

    monkeypatch.setattr(experiment, "answer", interrupted_the_second_time)
    with pytest.raises(KeyboardInterrupt):
        Experiment(*jobs(), **SIZES).run()
    estimate = Experiment(*jobs(), **SIZES).estimate()
    assert (estimate.runs, estimate.already_done) == (2, 2)
    assert len(Experiment(*jobs(), **SIZES).run().measurements) == 4
    assert Experiment(*jobs({"import csv": "import csv, os"}), **SIZES).estimate().runs == 2


def test_what_cannot_fit_is_refused_before_it_starts():
    with pytest.raises(LabkitError, match="of disk"):
        Experiment(*jobs(), sales=["900TB"]).run()
