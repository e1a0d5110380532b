from datetime import UTC, datetime, timedelta

import pytest

from extender.kube.errors import NO_REPLY, ApiError, SetupError
from extender.kube.lease import Lease
from extender.server.leader import Leader
from extender.server.options import Following


def lease(holder="pod-a_1f2e", age=0):
    return Lease(holder, (datetime.now(UTC) - timedelta(seconds=age)).isoformat(), 15)


class Scene:
    def __init__(self, identity="pod-a"):
        self.now = 0
        self.leader = Leader(Following("kube-system", "gangs", identity), lambda: self.now)

    def acts(self, at, seeing=...):
        self.now = at
        if seeing is not ...:
            self.leader.look(lambda: seeing)
        return not self.leader.objection()


@pytest.mark.parametrize(
    ("holder", "ours"),
    [("pod-a_1f2e", True), ("pod-a", True), ("pod-ab_1f2e", False), ("pod_1", False), ("", False)],
)
def test_holder_is_ours_only_if_its_host_name_is_exactly_ours(holder, ours):
    assert Scene().acts(0, lease(holder)) is ours


def test_two_schedulers_on_one_host_are_told_apart_by_their_whole_identity():
    assert Scene("host_1").acts(0, lease("host_1"))
    assert not Scene("host_1").acts(0, lease("host_2"))


def test_nobody_acts_on_a_lease_that_is_unread_or_missing():
    scene = Scene()
    assert not scene.acts(0)
    assert scene.acts(1, lease())
    assert not scene.acts(2, None)


def test_lease_that_is_not_renewed_expires_whether_or_not_it_can_be_read():
    scene, held = Scene(), lease()
    assert scene.acts(0, held)
    assert scene.acts(14, held)
    assert not scene.acts(15)
    assert not scene.acts(16, held)


@pytest.mark.parametrize(
    ("first", "age"),
    [(lease(age=7200), 3600), (lease(age=-3600), -7200), (Lease("pod-a_1f2e", "", 15), 3600)],
)
def test_implausible_lease_counts_once_it_is_seen_to_be_renewed_by_whatever_clock(first, age):
    scene = Scene()
    assert not scene.acts(0, first)
    assert scene.acts(1, lease(age=age))


@pytest.mark.parametrize("before", [None, lease("pod-b_1", age=7200), lease(age=0)])
def test_change_that_is_no_renewal_does_not_make_an_old_lease_fresh(before):
    scene = Scene()
    scene.acts(0, before)
    assert not scene.acts(1, lease(age=3600))


def test_renewal_found_after_an_outage_may_be_as_old_as_the_outage():
    scene = Scene()
    scene.acts(0, lease(age=2))
    assert not scene.acts(60, lease(age=1))
    assert scene.acts(61, lease())


def test_missing_permission_is_fatal_at_the_start():
    def forbidden():
        raise ApiError(403, "Forbidden", "cannot get leases")

    with pytest.raises(SetupError, match=r"Lease kube-system/gangs: .*cannot get leases"):
        Scene().leader.follow(forbidden)


def test_refusals_of_an_api_server_that_is_starting_are_outlasted_but_not_for_ever(monkeypatch):
    monkeypatch.setattr("extender.server.leader._INTERVAL", 0)
    scene = Scene()
    replies = iter([(0, NO_REPLY), (1, 403), (5, 403), (60, 403)])

    def read():
        scene.now, status = next(replies)
        raise ApiError(status, "Refused", f"at {scene.now} s")

    with pytest.raises(SetupError, match="at 60 s"):
        scene.leader.follow(read)
