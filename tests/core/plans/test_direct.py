"""A gang about which kube-scheduler could add nothing is bound at once. Any other is not."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Bind, Report, Step, Withdraw
from extender.core.api.events import BindEnded, Mode, ModeChanged
from extender.core.api.records import (
    CsiNode,
    DeviceClass,
    Requirement,
    Unjudged,
    Volume,
    VolumeClaim,
)
from extender.core.api.settings import Placement, Profile
from tests.core.constrained import (
    GPUS,
    LOCAL,
    READABLE,
    SLOW,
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
    assert "a DeviceClass provides nvidia.com/gpu" in way(cluster)[1]


def test_gang_that_needs_the_barrier_and_is_too_large_for_it_evicts_nobody():
    stock = DeviceClass("gpu", extended_resource=GPU), devices("node-0", 8), devices("node-1", 8)
    full = nodes(2, gpus=0), occupants(2, gpus=0, cpu=64)
    cluster = direct(*stock, *full, train(priority=10), max_parked=1)
    assert (cluster.evicted(), cluster.filter("train-0").cause) == ([], "TooLarge")


def test_gang_too_large_for_the_barrier_is_bound_once_it_no_longer_needs_it():
    selector = {"namespace_labels": (Requirement("team", "Exists"),), "namespaces": ()}
    shy = apart_from("web", pod("shy", gpus=99), **selector)
    cluster = given(nodes(2), shy, train(), direct_bind=True, max_parked=1)
    assert cluster.bound() == {}
    assert cluster.delete("shy").wait(60).bound() == BOTH


def attached(*names):
    volumes = [Volume(name, None, driver="d", claim=("default", name)) for name in names]
    return [*volumes, *(VolumeClaim("default", name, name) for name in names)]


@pytest.mark.parametrize("sharers", ["members", "running pods"])
@pytest.mark.parametrize(("limits", "binding"), [((("d", 1),), "barrier"), ((), "direct")])
def test_shared_volume_needs_the_barrier_where_attachments_are_limited(sharers, limits, binding):
    running = using("volume", occupants(2 if sharers == "running pods" else 1, 2, gpus=0), "old")
    waiting = using("volume", gang("train", 2 if sharers == "members" else 1), "data")
    cluster = direct(nodes(2), CsiNode("node-0", limits=limits), attached("old", "data"), running)
    assert way(cluster.put(waiting))[0] == binding


def test_volumes_that_nobody_shares_any_more_are_counted_and_need_no_barrier():
    running = using("volume", occupants(2, 2, gpus=0), "old")
    limit = CsiNode("node-0", limits=(("d", 1),))
    cluster = direct(nodes(2), limit, attached("old", "data"), running).delete("occupant-1")
    assert cluster.put(using("volume", gang("one", 1), "data")).bound() == {"one-0": "node-1"}


def test_profile_that_spreads_by_default_needs_the_barrier():
    profile = Profile("default-scheduler", spreads_by_default=True)
    cluster = direct(nodes(2), train(), profiles=(profile,))
    assert (cluster.bound(), "default spread" in way(cluster)[1]) == ({}, True)
    other = replace(profile, scheduler_name="other")
    assert direct(nodes(2), train(), profiles=(other,)).bound() == BOTH


def test_planned_gang_whose_volume_has_been_bound_since_stays_with_the_barrier():
    cluster = direct(nodes(1), SLOW, with_disks(gang("train", 1), "slow"))
    cluster.put(bound_disk("train-0", cluster.filter("train-0").nodes[0]))
    because = "it did not qualify for direct binding when its plan was made"
    assert way(cluster) == ("barrier", because)


def test_room_that_is_nominated_for_a_pod_of_another_profile_is_left_alone():
    high = pod("high", gpus=8, priority=10, scheduler="other", nominated="node-0")
    cluster = direct(nodes(2), occupants(2), train(), high).delete("occupant-0", "occupant-1")
    assert (cluster.bound(), cluster.restarted().bound()) == ({}, {})
    assert cluster.delete("high").bound() == BOTH


@pytest.mark.parametrize("scheduler", ["default-scheduler", "other"])
def test_room_of_victims_that_go_before_the_nomination_is_written_is_not_taken(scheduler):
    high = pod("high", gpus=8, priority=10, scheduler=scheduler)
    cluster = direct(nodes(1), occupants(1), gang("train", 2, gpus=4), high)
    assert cluster.preempt("high", node_0=["occupant-0"])
    cluster.delete("occupant-0").change("high", nominated="node-0")
    assert (cluster.bound(), cluster.plan("train")) == ({}, [])
    assert len(cluster.put(node("node-1")).bound()) == 2


def test_nomination_that_never_comes_holds_direct_binding_up_only_for_a_moment():
    cluster = direct(nodes(3), occupants(1), pod("high", gpus=8, priority=10))
    assert cluster.preempt("high", node_0=["occupant-0"])
    assert len(cluster.wait(2).put(train()).bound()) == 2


def test_anti_affinity_that_cannot_be_judged_counts_while_its_pod_may_be_in_flight():
    selector = {"namespace_labels": (Requirement("team", "Exists"),), "namespaces": ()}
    cluster = given(nodes(1), apart_from("train", pod("shy"), **selector), direct_bind=True)
    assert cluster.filter("shy").nodes == ["node-0"]
    assert cluster.put(app("train", gang("train", 1))).bound() == {}


@pytest.mark.parametrize("was_bound", [False, True])
def test_anti_affinity_that_cannot_be_judged_stops_counting_when_its_pod_goes(was_bound):
    selector = {"namespace_labels": (Requirement("team", "Exists"),), "namespaces": ()}
    shy = apart_from("train", pod("shy"), **selector)
    cluster = given(nodes(1), shy, direct_bind=True)
    if was_bound:
        shy = apart_from("train", pod("shy", node="node-0"), **selector)
        cluster.put(shy)
    assert len(cluster.delete(shy).put(app("train", gang("train", 1))).bound()) == 1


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


def test_member_whose_binding_was_denied_tries_another_node_next():
    cluster = being_bound().put(node("node-2"))
    cluster.send(BindEnded("uid-train-0"))
    cluster.send(BindEnded("uid-train-1", "not on this node", is_denied=True))
    assert cluster.wait(3).bound() == {"train-1": "node-2"}


@pytest.mark.parametrize("grace", [False, True], ids=["deleted", "terminating"])
def test_bindings_are_called_back_when_a_member_goes_meanwhile(grace):
    cluster = being_bound()
    assert cluster.bind("train-1", "node-1") is None  # It was in a scheduling cycle.
    cluster.put(replace(train()[2], terminating=True)) if grace else cluster.delete("train-1")
    assert cluster.take(Withdraw) == [Withdraw("default/train")]
    for name in BOTH:
        cluster.send(BindEnded(f"uid-{name}", "withdrawn"))
    assert (cluster.wait(60).bound(), Step.SPLIT in cluster.steps()) == ({}, False)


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
