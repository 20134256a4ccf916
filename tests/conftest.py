import os
import shutil
import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_as_in_a_terminal():
    """A shell's background job ignores Ctrl-C, and so would the tests and every process that they start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def program():
    """Finds a program by any of its names. Without it a test is skipped, but in CI it fails."""

    def find(*names):
        if path := next(filter(None, map(shutil.which, names)), None):
            return path
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")

    return find


@pytest.fixture(scope="session")
def chromium(program):
    return program("chromium", "chromium-browser", "google-chrome")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = getattr(item, "fixturenames", ())
        marks = {"chromium": "browser", "dask": "cluster", "program": "lab"}
        if mark := next((marks[each] for each in marks if each in fixtures), None):
            item.add_marker(mark)
