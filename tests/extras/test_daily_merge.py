from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from worked_cells import worked_job

from labkit import workspace
from labkit.errors import LabkitError
from labkit.extras import daily_merge

NOTEBOOK = "1-daily-merge.ipynb"
rows = st.tuples(
    st.sampled_from(["1", "2", "10"]),
    st.sampled_from(["a", "é b"]),
    st.sampled_from(["5", "50"]),
    st.sampled_from(["20160730000000", "20160731000000"]),
)


def test_the_lessons_two_days():
    days = daily_merge.days_in(workspace.bundled("data/hand/days"))
    merged = daily_merge.merge(worked_job(NOTEBOOK, "LatestWins"), days[:2])
    assert sorted(merged.lines()) == [
        b"1;XY milk;2000;20160730000000",
        b"2;AB candy;3000;20160731000000",
        b"3;B chair;1000;20160731000000",
    ]


@settings(max_examples=12)
@given(st.lists(st.lists(rows, max_size=5), min_size=1, max_size=4))
def test_any_days_as_windows_saves_them(days):
    folder = Path(mkdtemp(dir="."))
    for number, day in enumerate(days):
        (folder / str(number)).mkdir()
        (folder / str(number) / "rows.csv").write_text(
            "".join(";".join(row) + "\r\n\r\n" for row in day), encoding="utf-8-sig", newline=""
        )
    latest = {
        row[0]: ";".join(row)
        for row in sorted((row for day in days for row in day), key=lambda row: (row[3], ";".join(row)))
    }
    merged = daily_merge.merge(worked_job(NOTEBOOK, "LatestWins"), daily_merge.days_in(folder))
    assert sorted(line.decode() for line in merged.lines()) == sorted(latest.values())


def test_the_check_fails_a_job_that_keeps_the_earliest():
    job = worked_job(NOTEBOOK, "LatestWins", "latest = value", "latest = value\n            break")
    assert daily_merge.check(job).status == "wrong"


def test_a_malformed_row_is_named():
    Path("days/1").mkdir(parents=True)
    Path("days/1/rows.txt").write_text("1;a;2;20160730000000\n2;b;3;30/07/2016\n")
    with pytest.raises(LabkitError, match=r"1/rows.txt, line 2"):
        daily_merge.merge(worked_job(NOTEBOOK, "LatestWins"), daily_merge.days_in("days"))
