"""kube-scheduler offers nodes on which it has not yet seen the members that we bound."""

import pytest

from extender.core.api.events import BindEnded
from extender.core.api.records import HostPort, Phase
from extender.core.holds.unseen import TAKEN
from tests.core.constrained import READABLE, apart_from, app, bound_disk, near, spread, using
from tests.core.given import RACK, gang, given, node, nodes, on, pod

PORT = (HostPort(80),)


def racks():
    return [node("node-0", rack="x"), node("node-1", rack="x"), node("node-2", rack="y")]


def after_binding(member, *records):
    """The gang's one member is on node-0."""
    cluster = given(READABLE, racks(), *records, direct_bind=True).put(member)
    assert cluster.bound() == {"train-0": "node-0"}
    return cluster


def train(**details):
    return app("train", gang("train", 1, **details))


CLASHES = {
    "room": (train(gpus=8), pod("solo", gpus=1), on(1, 2)),
    "host port": (train(ports=PORT), pod("solo", ports=PORT), on(1, 2)),
    "its anti-affinity": (train(), apart_from("train", pod("solo"), RACK), on(2)),
    "the member's anti-affinity": (
        apart_from("web", train(), RACK),
        app("web", pod("solo")),
        on(2),
    ),
    "spread": (train(), app("train", spread("train", pod("solo"))), on(2)),
    "another scheduler's pod": (train(gpus=8), pod("solo", gpus=1, scheduler="other"), on(1, 2)),
}


@pytest.mark.parametrize(("member", "solo", "left"), CLASHES.values(), ids=CLASHES)
def test_filter_takes_away_the_nodes_that_a_member_has_closed(member, solo, left):
    assert after_binding(member).filter(solo).nodes == left


@pytest.mark.parametrize(("member", "solo", "left"), CLASHES.values(), ids=CLASHES)
def test_pod_that_passed_filter_before_the_member_was_bound_fails_its_bind(member, solo, left):
    cluster = given(READABLE, racks(), solo, direct_bind=True)
    assert cluster.filter("solo").nodes == on(0, 1, 2)
    assert cluster.put(member).bind("solo", "node-0") == TAKEN
    assert cluster.bind("solo", left[0]) == ""


def test_pod_is_no_longer_the_first_of_its_kind_once_a_member_is():
    solo = app("train", near("train", pod("solo")))
    assert after_binding(train()).filter(solo).nodes == on(0, 1)


def test_volume_for_one_pod_is_taken_on_every_node():
    disk = bound_disk("data", "x", RACK, is_exclusive=True)
    cluster = after_binding(using("volume", train(), "data"), disk)
    assert cluster.filter(using("volume", pod("solo"), "data"), on(0, 1)).error == TAKEN


def test_pod_with_no_node_left_gets_an_error_so_that_kube_scheduler_tries_again():
    answer = after_binding(train(gpus=8)).filter(pod("solo", gpus=1), on(0))
    assert (answer.nodes, answer.refusal, answer.error) == ((), "", TAKEN)


def test_of_two_pods_on_their_way_only_one_gets_what_the_member_has_left():
    cluster = after_binding(train(gpus=4), pod("first", gpus=4), pod("second", gpus=4))
    assert (cluster.bind("first", "node-0"), cluster.bind("second", "node-0")) == ("", TAKEN)


def test_member_beyond_the_minimum_is_kept_off_its_siblings_room():
    cluster = after_binding(gang("train", 2, minimum=1, gpus=8))
    assert cluster.filter("train-1").nodes == on(1, 2)
    assert cluster.bind("train-1", "node-0") == TAKEN


def test_room_is_closed_from_before_the_binding_is_written_until_the_member_has_gone():
    cluster = given(nodes(1), pod("solo", gpus=8), direct_bind=True)
    cluster.holds_bindings = True
    assert cluster.put(train(gpus=8)).filter("solo").error == TAKEN
    cluster.send(BindEnded("uid-train-0"))
    assert cluster.change("train-0", terminating=True).filter("solo").error == TAKEN
    assert cluster.delete("train-0").filter("solo").nodes == on(0)


def test_kube_schedulers_word_stands_where_no_member_makes_the_difference():
    cluster = after_binding(train(), app("db", pod("db", gpus=8, node="node-0")))
    solo = apart_from("db", pod("solo", gpus=8))
    assert cluster.filter(solo, ["node-0", "unknown"]).nodes == ["node-0", "unknown"]
    assert cluster.bind("solo", "node-0") == ""


def test_without_direct_binding_kube_schedulers_word_always_stands():
    cluster = given(nodes(1), train(gpus=8, on=on(0)))
    assert cluster.filter(pod("solo", gpus=8)).nodes == on(0)


@pytest.mark.parametrize(("gpus", "steered"), [(4, {"node_0": ["low"]}), (8, {})])
def test_nobody_is_preempted_for_room_that_a_member_has_taken(gpus, steered):
    cluster = after_binding(train(gpus=4, priority=9), pod("low", gpus=4, node="node-0"))
    high = pod("high", gpus=gpus, priority=5)
    assert cluster.preempt(high, node_0=["low"]) == steered


def test_planned_member_evens_a_spread_only_once_kube_scheduler_has_placed_it():
    only_there = {"selector": {RACK: "y"}, "unjudged": ("volumes",)}
    cluster = after_binding(train()).put(app("train", gang("slow", 2, **only_there)))
    solo = app("train", spread("train", pod("solo")))
    assert cluster.filter(solo).nodes == on(2)
    assert cluster.schedule("slow-0").filter(solo).nodes == on(0, 1, 2)


def test_member_that_has_changed_since_it_was_indexed_can_be_preempted():
    shy = apart_from("train", pod("shy", priority=10))
    cluster = given(READABLE, nodes(1), app("train", gang("train", 1)), shy, direct_bind=True)
    assert not cluster.filter("shy").nodes
    cluster.change("train-0", phase=Phase.RUNNING)
    assert cluster.preempt("shy", node_0=["train-0"]) == {"node_0": ["train-0"]}
