"""Control planes for the end-to-end tests, and the checks that end every one of them."""

from contextlib import contextmanager
from signal import SIGTERM

import pytest

from testbed import crds
from testbed.rig import Rig, run
from testbed.wipe import wipe


@pytest.fixture
def shared(programs, lasting):
    """One control plane for all the tests in a row that use this."""

    @contextmanager
    def started():
        with Rig(programs=programs, audit=True, record=True) as rig:
            for crd in crds.ALL:
                rig.install_crd(crd)
            yield rig

    return lasting.get(started)


@pytest.fixture
def idle(shared):
    """An empty cluster that serves every kind of PodGroup; no extender or scheduler runs yet."""
    shared.forget()
    wipe(shared)
    yield shared
    finish(shared)


@pytest.fixture
def rig(idle):
    """An empty cluster with the extender and the scheduler running."""
    idle.start()
    return idle


@pytest.fixture
def bare(programs):
    """As `idle`, but with no CRD, and the test's own: its API server may be killed or changed."""
    with Rig(programs=programs, audit=True, record=True) as rig:
        yield rig
        finish(rig)


def finish(rig):
    """The extender has logged no traceback, and each of its runs replays with no difference."""
    rig.kill("controller-manager")
    rig.kill("scheduler")
    rig.kill("extender", SIGTERM)
    log = rig.log("extender")
    assert "Traceback" not in log, log[log.find("Traceback") :][:4000]
    if rig.recordings:
        done = run("replay", *rig.recordings)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show the end of the extender's log beside a failure."""
    report = yield
    if report.failed:
        for rig in {value for value in item.funcargs.values() if isinstance(value, Rig)}:
            report.sections.append(("extender log", rig.log_tail("extender")))
    return report
