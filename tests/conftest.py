import os
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

from tools.harness import Served

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public measurements."""
    folder = os.environ.get("SASSTREAM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SASSTREAM_DATA does not name the folder of public measurements")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture
def serve(tmp_path):
    """Starts a daemon from the tables of a config, and kills it after the test."""
    with ExitStack() as stack:
        folders = (tmp_path / f"daemon{number}" for number in count())
        yield lambda tables: stack.enter_context(Served(next(folders), tables))
