"""What all tests share: a private workspace and cache, and the reference data if there is any."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LABKIT_PROGRESS", "off")
        yield


@pytest.fixture(autouse=True)
def own_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data, which is not part of the project."""
    folder = os.environ.get("LABKIT_SHARED")
    if not folder:
        pytest.skip("needs the reference data: set LABKIT_SHARED to its folder")
    return Path(folder)


@pytest.fixture(scope="session")
def real_tables(shared, tmp_path_factory):
    """A folder with Kaggle's tables, unchanged, as sales.csv and features.csv."""
    folder = tmp_path_factory.mktemp("real")
    with zipfile.ZipFile(shared / "data/retail/archive.zip") as archive:
        (folder / "sales.csv").write_bytes(archive.read("sales data-set.csv"))
        (folder / "features.csv").write_bytes(archive.read("Features data set.csv"))
    return folder


@pytest.fixture
def labkit_command():
    """Run the `labkit` command as a user would, and return the finished process."""

    def command(*words, **options):
        return subprocess.run(
            [sys.executable, "-m", "labkit", *map(str, words)],
            capture_output=True,
            encoding="utf-8",
            **options,
        )

    return command
