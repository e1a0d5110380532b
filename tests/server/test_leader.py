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


def stalled():
    """The Lease was fresh at 0 s, and we have not looked until 60 s."""
    scene = Scene()
    scene.acts(0, held := lease(age=3))
    assert not scene.acts(60)
    assert scene.leader.is_in_doubt()
    return scene, held


def test_lease_is_in_doubt_after_a_stall_until_a_renewal_can_be_dated():
    scene, _ = stalled()
    found = lease(age=2)
    for at in 60, 60.5, 61:
        assert not scene.acts(at, found)
        assert scene.leader.is_in_doubt()
    assert scene.acts(61.5, lease())
    assert not scene.leader.is_in_doubt()


def test_doubt_ends_if_the_renewal_found_after_a_stall_was_the_last():
    scene, _ = stalled()
    scene.acts(60, last := lease())
    assert not scene.acts(65, last)
    assert not scene.leader.is_in_doubt()


@pytest.mark.parametrize("holder", ["pod-b_1", "pod-a_restarted", "", None, ...])
def test_doubt_ends_at_once_if_the_lease_has_changed_hands_is_gone_or_was_not_renewed(holder):
    scene, before = stalled()
    found = before if holder is ... else None if holder is None else lease(holder)
    assert not scene.acts(60, found)
    assert not scene.leader.is_in_doubt()


def test_doubt_ends_if_the_lease_cannot_be_read_again():
    def unreachable():
        raise ApiError(NO_REPLY, "Unreachable", "no route")

    scene, _ = stalled()
    with pytest.raises(ApiError):
        scene.leader.look(unreachable)
    assert not scene.leader.is_in_doubt()


def test_read_that_began_before_the_stall_settles_nothing():
    scene, held = Scene(), lease()
    scene.acts(0, held)

    def slow():
        scene.now = 60
        return held

    scene.leader.look(slow)
    assert scene.leader.objection()
    assert scene.leader.is_in_doubt()


def test_lease_that_expires_while_we_watch_is_in_no_doubt():
    scene, held = Scene(), lease()
    for half_seconds in range(30):
        scene.acts(half_seconds / 2, held)
    assert not scene.acts(15)
    assert not scene.leader.is_in_doubt()
