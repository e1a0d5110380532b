"""Volumes, which kube-scheduler binds for good before the barrier has a say."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Step
from extender.core.api.records import CsiNode, Requirement, StorageClass, Volume, VolumeClaim
from tests.core.constrained import (
    LOCAL,
    READABLE,
    SLOW,
    at,
    bound_disk,
    free_disk,
    spec,
    using,
    with_disks,
)
from tests.core.given import RACK, START, gang, given, node, nodes, on, pod, urgent

ZONE = "topology.kubernetes.io/zone"


def stocked(*records, **settings):
    return given(READABLE, LOCAL, SLOW, *records, **settings)


def disks(*homes, **details):
    return [free_disk(f"disk-{i}", home, **details) for i, home in enumerate(homes)]


def test_member_is_planned_where_its_bound_volume_is():
    cluster = stocked(
        nodes(3), bound_disk("data", "node-2"), using("volume", gang("db", 1), "data")
    )
    assert (cluster.plan("db"), cluster.explain("db").unjudged) == (on(2), [])


def test_zone_label_of_a_volume_keeps_its_pod_in_that_zone():
    volume = Volume("data", zones=(Requirement(ZONE, "In", ("b",)),))
    zones = [node(name, labels={ZONE: name}) for name in "ab"]
    db = using("volume", gang("db", 1), "data")
    assert stocked(zones, volume, VolumeClaim("default", "data", "data"), db).plan("db") == ["b"]


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ([], "data does not exist"),
        ([VolumeClaim("default", "data", wants=spec("immediate"))], "data is not bound"),
        (bound_disk("data", "node-0", terminating=True), "data is being deleted"),
    ],
)
def test_claim_that_is_not_ready_is_named_and_the_gang_holds_nothing(claims, words):
    db = using("volume", urgent(2), "data")
    cluster = stocked(nodes(2), claims, db, gang("next", 2, gpus=8))
    assert words in cluster.filter("urgent-0").refusal
    assert cluster.plan("next") == on(0, 1)


def test_gang_is_woken_when_its_claim_appears():
    cluster = stocked(nodes(1), using("volume", gang("db", 2), "data")).schedule("db-0", "db-1")
    assert cluster.put(bound_disk("data", "node-0")).woken() == ["db-0", "db-1"]


def test_two_gangs_do_not_take_half_of_the_free_volumes_each():
    first, second = with_disks(gang("a", 3)), with_disks(gang("b", 3, created=START + 1))
    cluster = stocked(nodes(4), disks(*on(0, 1, 2, 3)), first, second)
    assert (len(cluster.plan("a")), cluster.plan("b")) == (3, [])
    assert "short of free volumes of class local" in cluster.filter("b-0").refusal
    assert len(cluster.restarted().plan("a")) == 3


def test_free_volumes_of_a_zone_are_counted_once_for_all_its_nodes():
    zone = nodes(3, rack="x")
    assert stocked(zone, disks("x", "x", key=RACK), with_disks(gang("db", 3))).plan("db") == []


def test_volume_that_is_too_small_does_not_count():
    cluster = stocked(nodes(2), disks("node-0"), with_disks(gang("db", 1), size=2))
    assert cluster.plan("db") == []
    assert cluster.put(free_disk("large", "node-1", size=2)).plan("db") == on(1)


def test_gangs_whose_claims_match_overlapping_volumes_start_one_at_a_time():
    stock = [replace(each, labels={"tier": "fast"}) for each in disks(*on(0, 1, 2), size=2)]
    fast = replace(spec(), selector=(Requirement("tier", "In", ("fast",)),))
    picky = [VolumeClaim("default", f"b-{index}", wants=fast) for index in range(2)]
    cluster = stocked(
        nodes(3), stock, with_disks(gang("a", 2), size=2), picky, using("volume", gang("b", 2))
    )
    assert (len(cluster.plan("a")), cluster.filter("b-0").cause) == (2, "Unjudged")


def test_reserved_volume_is_kept_from_an_ordinary_pod():
    cluster = stocked(
        nodes(2), disks(*on(0, 1)), with_disks(gang("db", 1)), with_disks(pod("solo"))
    )
    assert {*cluster.plan("db"), *cluster.filter("solo").nodes} == set(on(0, 1))
    assert len(cluster.filter("solo").nodes) == 1


def test_allowed_topologies_bound_where_a_volume_can_be_made():
    zonal = StorageClass("zonal", "disk.example.com", True, at("node-1"))
    assert stocked(nodes(2), zonal, with_disks(gang("db", 1), "zonal")).plan("db") == on(1)


def test_read_write_once_pod_claim_serves_one_pod_and_its_holder_can_be_preempted():
    data = bound_disk("data", "x", RACK, is_exclusive=True)
    holder = using("volume", pod("holder", node="node-0"), "data")
    cluster = stocked(nodes(2, rack="x"), data, holder, using("volume", gang("db", 1), "data"))
    assert "ReadWriteOncePod" in cluster.filter("db-0").refusal
    assert cluster.put(using("volume", urgent(1), "data")).evicted() == ["holder"]


def test_one_of_two_gangs_gets_an_exclusive_claim_when_its_holder_leaves_a_full_node():
    full = [
        pod("tenant", gpus=8, node="node-0"),
        using("volume", pod("holder", node="node-0"), "data"),
    ]
    rivals = using("volume", gang("a", 1, gpus=1) + gang("b", 1, gpus=1), "data")
    cluster = stocked(
        nodes(2, rack="x"), bound_disk("data", "x", RACK, is_exclusive=True), full, rivals
    )
    assert (cluster.delete("holder").plan("a"), cluster.plan("b")) == (on(1), [])


def test_attach_limit_spreads_members_over_nodes():
    limits = [CsiNode(name, ((SLOW.provisioner, 2),)) for name in on(0, 1)]
    cluster = stocked(nodes(2), limits, with_disks(gang("db", 4), "slow"))
    assert cluster.plan("db") == on(0, 0, 1, 1)


def test_gang_with_a_zonal_volume_preempts_in_that_zone_though_the_other_is_cheaper():
    zones = [node("a", rack="a"), node("b", rack="b")]
    tenants = [pod("cheap", gpus=8, node="a"), pod("dear", gpus=8, node="b", priority=5)]
    train = using("volume", urgent(1), "data")
    assert stocked(zones, tenants, bound_disk("data", "b", RACK), train).evicted() == ["dear"]


def test_nobody_is_evicted_for_a_gang_that_lacks_a_volume_too():
    tenants = [pod(f"tenant-{index}", gpus=8, node=f"node-{index}") for index in range(2)]
    assert stocked(nodes(2), tenants, disks("node-0"), with_disks(urgent(2))).evicted() == []


def provisioning():
    claim, *_ = records = with_disks(gang("db", 1, timeout=5), "slow")
    cluster = stocked(nodes(1), records)
    cluster.filter("db-0")
    return cluster.put(replace(claim, selected_node="node-0"))


def test_plan_outlasts_its_timeout_while_a_volume_is_provisioned():
    cluster = provisioning().wait(500).put(bound_disk("db-0", "node-0")).wait(4)
    assert (cluster.bind("db-0", "node-0"), Step.TIMED_OUT in cluster.steps()) == ("", False)


def test_plan_ends_when_kube_scheduler_would_have_stopped_waiting_for_the_volume():
    assert Step.TIMED_OUT in provisioning().wait(610).steps()


def test_volumes_are_unjudged_while_they_cannot_be_read():
    cluster = given(nodes(1), using("volume", gang("db", 1), "data"))
    assert (cluster.plan("db"), cluster.explain("db").unjudged) == (on(0), ["volumes"])
