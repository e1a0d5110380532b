from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from extender.kube.resources import FOR_CONSTRAINTS, JOBS
from extender.server.unreadable import UnreadableKinds

CLAIMS = "/api/v1/persistentvolumeclaims"


@pytest.fixture
def scene(caplog):
    caplog.set_level("INFO")
    sinks = {
        Mock(resource=each, absence=0, synced=True, age=lambda: 0): Mock()
        for each in FOR_CONSTRAINTS
    }
    return SimpleNamespace(sinks=sinks, review=UnreadableKinds(sinks, stale_after=60).review)


def test_all_that_cannot_be_read_is_told_once_in_one_line(scene, caplog):
    for reflector in scene.sinks:
        reflector.absence = 404 if reflector.resource.needed_for == "device claims" else 403
    scene.review()
    next(iter(scene.sinks)).absence = 0
    scene.review()
    [line] = caplog.messages
    assert all(str(each) in line for each in FOR_CONSTRAINTS)
    assert "RBAC" in line
    assert line.endswith("unjudged: namespace selectors, volumes, device claims")


def test_kind_is_not_vouched_for_while_its_watch_is_far_behind(scene, caplog):
    reflector, sink = next(iter(scene.sinks.items()))
    for age in 59, 61, 62, 0:
        reflector.age = lambda age=age: age
        scene.review()
    assert [call.args[0] for call in sink.vouch.call_args_list] == [True, False, False, True]
    assert len(caplog.messages) == 1


def test_kind_that_only_fails_keeps_the_extender_neither_syncing_nor_stale(extender):
    extender.api.failing.add(CLAIMS)
    extender.start("--stale-after", "1")
    extender.wait_for(lambda: "persistentvolumeclaims (the watch keeps failing)" in extender.log())
    assert extender.get("/readyz") == (200, "active\n")
    assert "stale" not in extender.log()


@pytest.mark.parametrize("gang_jobs", [False, True])
def test_jobs_that_cannot_be_read_leave_nothing_unjudged_but_stop_gang_jobs(caplog, gang_jobs):
    kinds = UnreadableKinds({Mock(resource=JOBS, absence=403): Mock()}, 60, gang_jobs)
    kinds.review()
    kinds.review()
    line, *errors = caplog.messages
    assert line.startswith("cannot read jobs.batch (RBAC")
    assert line.endswith(f"until that changes, {JOBS.without}")
    assert [each.split()[0] for each in errors] == ["--gang-jobs"] * gang_jobs
