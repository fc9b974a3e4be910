import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "corpora" in item.fixturenames:
            item.add_marker(pytest.mark.corpora)


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, which are not ours to redistribute."""
    folder = os.environ.get("DISTROLEARN_DATA")
    if not folder:
        pytest.skip("set DISTROLEARN_DATA to a folder of real corpora")
    return Path(folder).resolve()
