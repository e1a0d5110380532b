"""What all tests share: seeded property tests, the stock Kubernetes programs, and a browser."""

import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

import testbed.programs
from tests import browser

settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def programs():
    """etcd and Kubernetes. Without them a test skips, or with $REQUIRE_K8S fails."""
    try:
        return testbed.programs.find()
    except testbed.programs.Unavailable as error:
        reason = f"no control plane: {error}"
    if os.environ.get("REQUIRE_K8S"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="module")
def tab():
    """Without a browser a test skips, or with $REQUIRE_BROWSER fails."""
    program = browser.find()
    if program is None:
        missing = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        missing(f"no browser: none of {', '.join(browser.NAMES)} is on PATH")
    with browser.launched(program) as tab:
        yield tab


class Lasting:
    """A control plane that outlives a test, but never runs beside another of the same worker."""

    def __init__(self):
        self._stack, self._rig = ExitStack(), None

    def get(self, start):
        self._rig = self._rig or self._stack.enter_context(start())
        return self._rig

    def end(self):
        self._rig = None
        self._stack.close()


LASTING = Lasting()


@pytest.fixture(scope="session")
def lasting():
    yield LASTING
    LASTING.end()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if "lasting" not in item.fixturenames:
        LASTING.end()
