"""The workflow on real luigi, Hive and MySQL."""

import csv
from pathlib import Path

import psutil
import pytest
from worked_cells import worked_job, worked_value

from labkit.course import needs
from labkit.errors import LabkitError
from labkit.extras.workflow import price_paid, sorting

NOTEBOOK = "2-workflow.ipynb"


def needing(name):
    return pytest.mark.skipif(bool(needs.missing(name)), reason=f"{needs.missing(name)}")


@pytest.mark.parametrize(
    ("new", "words"), [("hash(line) % 4", "out of order"), ("0", "do not share the work")]
)
def test_the_sort_check(new, words):
    job = worked_job(NOTEBOOK, "TotalSort", "bisect_right(self.firsts, line[:10]) - 1", new)
    assert words in sorting.check(job).message


def test_lost_records_are_noticed():
    records = sorting.generate(Path("records.txt"), records=50)
    lines = sorted(records.read_bytes().splitlines())
    assert records.stat().st_size == 5000
    assert sorting.fault(records, iter(lines)) is None
    assert "not the ones that went in" in sorting.fault(records, iter(lines[1:]))


@needing("workflow")
def test_a_backfill_of_the_real_sample(shared):
    from labkit.extras.workflow.hive import Hive
    from labkit.extras.workflow.running import Workflow

    with open(shared / "data/price-paid/month-top.csv", newline="") as file:
        expected = sorted([int(price), *rest] for price, *rest in list(csv.reader(file))[1:])
    Path("own.txt").write_text("pear\r\napple\r\nfig")
    scripts = worked_value(NOTEBOOK, "LOAD", price_paid=price_paid), worked_value(NOTEBOOK, "TOP")
    with Hive() as hive:
        workflow = Workflow(
            hive,
            *scripts,
            worked_job(NOTEBOOK, "TotalSort"),
            prices=shared / "data/price-paid/sample.csv",
            records="own.txt",
        )
        failed = workflow.run("1995-03", fail={"Export": 2})
        assert failed.messages == ("Export for 1995-03 failed 2 times: this failure was asked for",)
        assert (failed.states["1995-03"]["Validate"], failed.states["1995-03"]["Done"]) == ("ran", "blocked")
        assert workflow.run("1995-01", "1995-12", fail={"Sort": 1})
        again = workflow.run("1995-01", "1995-12")
    assert {state for month in again.states.values() for state in month.values()} == {"done before"}
    assert sorted(workflow.setup.database.read().values.tolist()) == expected
    assert (workflow.setup.folder / "1995-07/sorted.txt").read_text() == "apple\nfig\npear\n"


@needing("mysql")
def test_mysql_keeps_its_password_and_a_rerun_doubles_nothing(monkeypatch):
    from labkit.extras.workflow.database import PASSWORD_VARIABLE, Database, MySQL

    rows = [(5, "1995-01", "'; DROP TABLE month_top; --", "É", "")]
    with MySQL() as server:
        (mysqld,) = psutil.Process(server.program.process.pid).children()
        shown = [repr(server), str(server.url), *mysqld.cmdline(), server.program.output()]
        assert not any(server.url.password in text for text in shown)
        assert {each.laddr.ip for each in mysqld.net_connections() if each.status == psutil.CONN_LISTEN} == {
            "127.0.0.1"
        }
        url = f"mysql+pymysql://root@127.0.0.1:{server.url.port}/prices"
        with pytest.raises(LabkitError, match="Access denied"):
            Database(url)
        monkeypatch.setenv(PASSWORD_VARIABLE, server.url.password)
        for _ in range(2):
            Database(url).replace_month("1995-01", rows, "version")
        assert list(Database(url).read().itertuples(index=False)) == rows
    assert not server.folder.exists()
