import pytest

from labkit import engines


@pytest.fixture(scope="session")
def java_engines():
    if problem := engines.missing():
        pytest.skip(f"needs Java and pyspark: {problem}")
