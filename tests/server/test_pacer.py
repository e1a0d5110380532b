"""Which filter calls are paused: only retries that kube-scheduler makes while it is idle."""

import pytest

from extender.core.api.effects import Filtered
from extender.core.gangs.refusal import Cause
from extender.server.pacer import Pacer
from tests.core.given import pod

MEMBER = pod("train-0", "train")


def having_refused(cause=Cause.NO_ROOM):
    pacer = Pacer()
    pacer.see_answer(MEMBER, Filtered(refusal="no", cause=cause), 10.0, cluster=1)
    return pacer


@pytest.mark.parametrize("cause", [Cause.NO_ROOM, Cause.OVER_LIMIT])
def test_member_that_is_back_within_its_back_off_is_an_idle_retry(cause):
    assert having_refused(cause).is_idle_retry(MEMBER, 10.5, cluster=2)


def test_member_that_has_sat_out_its_back_off_may_have_others_behind_it():
    assert not having_refused().is_idle_retry(MEMBER, 11.0, cluster=2)


def test_call_that_no_change_to_the_cluster_has_caused_is_no_retry():
    assert not having_refused().is_idle_retry(MEMBER, 10.5, cluster=1)


def test_sibling_that_has_not_been_refused_is_no_retry():
    assert not having_refused().is_idle_retry(pod("train-1", "train"), 10.5, cluster=2)


def test_refusal_that_passes_in_moments_is_never_slowed():
    assert not having_refused(Cause.NOT_OFFERED).is_idle_retry(MEMBER, 10.5, cluster=2)


def test_nobody_is_slowed_while_a_woken_pod_may_be_behind_them():
    pacer = having_refused()
    pacer.see_wake(10.2)
    assert not pacer.is_idle_retry(MEMBER, 10.5, cluster=2)


def test_member_that_has_been_admitted_since_is_no_retry():
    pacer = having_refused()
    pacer.see_answer(MEMBER, Filtered(["node-0"]), 10.2, cluster=1)
    assert not pacer.is_idle_retry(MEMBER, 10.5, cluster=2)
