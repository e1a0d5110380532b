"""A gang about which kube-scheduler could add nothing is bound at once. Any other is not."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Bind, Report, Step
from extender.core.api.events import BindEnded, Mode, ModeChanged
from extender.core.api.records import DeviceClass, Requirement, Unjudged
from extender.core.api.settings import Placement
from tests.core.constrained import (
    GPUS,
    LOCAL,
    READABLE,
    apart_from,
    app,
    bound_disk,
    devices,
    free_disk,
    near,
    spread,
    using,
    with_devices,
    with_disks,
)
from tests.core.given import (
    GPU,
    amounts,
    gang,
    given,
    group,
    node,
    nodes,
    occupants,
    pod,
    urgent,
)

BOTH = {"train-0": "node-0", "train-1": "node-1"}
UNJUDGED = (Unjudged.VOLUMES,)


def direct(*records, **settings):
    return given(READABLE, *records, direct_bind=True, **settings)


def train(**details):
    return gang("train", 2, gpus=8, **details)


def racks():
    return [node("node-0", rack="x"), node("node-1", rack="y")]


def way(cluster, name="train"):
    explained = cluster.explain(name)
    return explained.binding, explained.barrier_because


def test_gang_is_bound_with_no_call_and_no_wake():
    cluster = direct(nodes(2), train(refusal="no node fits"))
    binds = cluster.take(Bind)
    assert {each.pod.name: each.node for each in binds if each.is_direct} == BOTH
    assert [each.is_direct for each in cluster.take(Report) if each.step is Step.RELEASED] == [True]
    assert cluster.woken() == []
    assert way(cluster) == ("direct", "")


def test_without_the_flag_a_gang_goes_through_the_barrier():
    cluster = given(nodes(2), train())
    assert (cluster.bound(), way(cluster)) == ({}, ("barrier", ""))
    assert not any(each.is_direct for each in cluster.schedule(*BOTH).take(Bind))
    assert way(cluster) == ("barrier", "")


def test_nobody_is_bound_below_the_quorum():
    cluster = direct(nodes(2), train()[:2])
    assert cluster.bound() == {}
    assert cluster.put(train()[2]).bound() == BOTH


def test_placement_by_the_scheduler_needs_the_barrier():
    cluster = direct(nodes(2), train(), placement=Placement.SCHEDULER)
    assert (cluster.bound(), way(cluster)) == ({}, ("barrier", "--placement is scheduler"))


@pytest.mark.parametrize(
    ("burden", "because"),
    [
        (with_devices, "pod train-1 has a device claim"),
        (with_disks, "pod train-1 has a volume that is not bound"),
        (
            lambda member: replace(member, shape=replace(member.shape, unjudged=UNJUDGED)),
            "its volumes cannot be judged",
        ),
    ],
    ids=["device claim", "unbound volume", "unjudged"],
)
def test_one_member_sends_its_whole_gang_through_the_barrier(burden, because):
    *rest, last = train()
    stock = [GPUS, LOCAL, devices("node-1", 1), free_disk("disk", "node-1")]
    cluster = direct(nodes(2), stock, rest, burden(last))
    assert (cluster.bound(), way(cluster)) == ({}, ("barrier", because))
    assert cluster.schedule(*BOTH).bound() == BOTH


@pytest.mark.parametrize("kind", ["volume", "ephemeral"])
def test_member_with_a_bound_volume_is_bound_beside_it(kind):
    disk = bound_disk("data", "node-1", owner="uid-one-0")
    cluster = direct(nodes(2), disk, using(kind, gang("one", 1), "data"))
    assert cluster.bound() == {"one-0": "node-1"}


def test_extended_resource_that_a_device_class_provides_needs_the_barrier():
    provider = DeviceClass("gpu", extended_resource=GPU)
    cluster = direct(nodes(1, gpus=0), provider, devices("node-0", 8), gang("train", 1, gpus=8))
    assert (cluster.bound(), cluster.plan("train")) == ({}, ["node-0"])
    assert way(cluster)[0] == "barrier"


def test_anti_affinity_by_namespace_labels_needs_the_barrier_while_those_cannot_be_read():
    selector = {"namespace_labels": (Requirement("team", "Exists"),)}
    shy = apart_from("train", pod("shy", namespace="other", node="node-2"), **selector)
    records = (nodes(3), shy, app("train", train()))
    cluster = given(*records, direct_bind=True)
    assert cluster.bound() == {}
    assert "namespaces cannot be read" in way(cluster)[1]
    assert len(direct(*records).bound()) == 2


def test_gang_too_large_for_the_barrier_is_bound_all_the_same():
    assert direct(nodes(2), train(), max_parked=1).bound() == BOTH


def test_on_a_full_cluster_the_first_in_the_queue_is_bound_once_all_its_room_is_free():
    cluster = direct(nodes(2), occupants(2), train(created=1), gang("later", 2, gpus=8))
    assert way(cluster) == ("direct", "")
    assert cluster.delete("occupant-0").bound() == {}
    assert cluster.delete("occupant-1").bound() == BOTH


def test_room_that_is_planned_for_a_gang_at_the_barrier_is_left_alone():
    cluster = direct(nodes(2), gang("slow", 1, gpus=8, unjudged=UNJUDGED)).put(train())
    assert (cluster.bound(), cluster.plan("slow")) == ({}, ["node-0"])


def test_gang_at_the_barrier_is_not_released_into_room_that_a_more_urgent_one_took():
    cluster = direct(nodes(2), train(unjudged=UNJUDGED)).schedule("train-0").put(urgent(2))
    assert sorted(cluster.bound()) == ["urgent-0", "urgent-1"]
    assert "plan given up" in cluster.answer("train-0")


def test_preemptor_is_bound_only_when_its_victims_have_gone():
    cluster = direct(nodes(2), occupants(2), train(priority=10))
    assert cluster.evicted() == ["occupant-0", "occupant-1"]
    assert cluster.delete("occupant-0").wait(5).bound() == {}
    assert cluster.delete("occupant-1").bound() == BOTH


def test_min_resources_is_kept_from_the_next_gang_of_the_same_sweep():
    apps = [gang(name, 1, resources=amounts(cpu=2)) for name in "ab"]
    cluster = direct(node("only", cpu=3), *apps)
    assert cluster.bound() == {"a-0": "only"}
    assert cluster.put(pod("executor", "a")).filter("executor").nodes == ["only"]
    assert cluster.delete("a-0", "executor").bound() == {"b-0": "only"}


def test_replacement_of_a_split_gang_is_bound_in_the_lost_members_room():
    cluster = direct(nodes(2), train(on=BOTH.values()), gang("next", 1, gpus=8))
    assert cluster.delete("train-1").bound() == {}
    assert cluster.put(pod("train-new", "train", gpus=8)).bound() == {"train-new": "node-1"}


def test_members_beyond_the_minimum_are_woken_and_left_to_kube_scheduler():
    cluster = direct(nodes(3), occupants(2), gang("train", 3, minimum=2, gpus=8))
    cluster.schedule("train-2").delete("occupant-0", "occupant-1")
    assert (cluster.bound(), cluster.woken()) == (BOTH, ["train-2"])
    binds = cluster.schedule("train-2").take(Bind)
    assert [(each.node, each.is_direct) for each in binds] == [("node-2", False)]


def being_bound():
    cluster = direct(nodes(2))
    cluster.holds_bindings = True
    assert cluster.put(train()).bound() == BOTH
    return cluster


def test_failed_binding_is_tried_again_after_a_back_off_and_its_room_kept_meanwhile():
    cluster = being_bound().put(gang("next", 1, gpus=8))
    cluster.send(BindEnded("uid-train-0"))
    cluster.send(BindEnded("uid-train-1", "denied by a webhook"))
    assert Step.BIND_FAILED in cluster.steps()
    assert cluster.wait(1).bound() == {}
    assert cluster.wait(2).bound() == {"train-1": "node-1"}


def test_gang_whose_bindings_all_fail_is_not_bound_again_at_once():
    cluster = being_bound()
    for name in BOTH:
        cluster.send(BindEnded(f"uid-{name}", "denied by a webhook"))
    assert cluster.wait(1).bound() == {}
    assert cluster.wait(2).bound() == BOTH


def test_member_that_was_in_a_scheduling_cycle_passes_only_to_where_it_is_being_bound():
    cluster, as_scheduler_has_it = being_bound(), train()[2]
    assert cluster.filter(as_scheduler_has_it).nodes == ["node-1"]
    assert "is bound to node-1" in cluster.filter(as_scheduler_has_it, ["node-0"]).error
    assert "is bound to node-1" in cluster.bind("train-1", "node-0")
    assert cluster.bind("train-1", "node-1") is None
    cluster.send(BindEnded("uid-train-1"))
    assert (cluster.answer("train-1"), cluster.bound()) == ("", {})


def test_restart_between_two_bindings_binds_the_rest_before_any_other_gang():
    cluster = direct(nodes(2), train(on=["node-0"]), gang("older", 1, gpus=8, created=1))
    assert cluster.bound() == {"train-1": "node-1"}
    assert cluster.restarted().bound() == {}


@pytest.mark.parametrize("mode", [Mode.STALE, Mode.STANDBY])
def test_nothing_is_bound_until_the_extender_is_active_again(mode):
    cluster = direct(nodes(2))
    cluster.send(ModeChanged(mode))
    assert not cluster.put(train()).filter("train-0").nodes
    assert cluster.wait(5).bound() == {}
    cluster.send(ModeChanged(Mode.ACTIVE))
    assert cluster.wait().bound() == BOTH


def test_member_with_an_affinity_to_a_sibling_is_bound_together_with_it():
    worker = near("head", pod("a-worker", "train", gpus=4, refusal="no node fits"))
    head = app("head", pod("the-head", "train", gpus=4))
    bound = direct(racks(), group("train", 2), worker, head).bound()
    assert bound["a-worker"] == bound["the-head"]


def test_affinity_to_a_pod_that_is_only_planned_needs_the_barrier():
    cluster = direct(racks(), app("db", gang("db", 1, unjudged=UNJUDGED)))
    cluster.put(near("db", gang("train", 1)))
    assert (cluster.bound(), cluster.plan("train")) == ({}, cluster.plan("db"))


def test_spread_that_is_even_only_with_a_planned_pod_needs_the_barrier():
    running = app("web", pod("running", node="node-0"))
    planned = app("web", gang("slow", 1, gpus=8, unjudged=UNJUDGED, selector={"pool": "y"}))
    full = node("node-1", rack="y", labels={"pool": "y"})
    cluster = direct(racks()[0], full, running, planned)
    cluster.put(app("web", spread("web", gang("train", 1, gpus=8))))
    assert (cluster.bound(), cluster.plan("train")) == ({}, ["node-0"])
