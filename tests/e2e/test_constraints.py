"""Gangs with affinities, spread, volumes and device claims, on a cluster that is short of room."""

import pytest

from testbed import crds
from testbed.claims import (
    LOCAL,
    SLOW,
    allocated_claims,
    behind_a_slow_volume,
    bound_disk,
    device_claim,
    device_class,
    device_slice,
    device_template,
    disk,
    disk_claim,
    exactly,
    from_template,
    mount,
    provision,
    sharing,
    with_disks,
)
from testbed.objects import (
    GPU,
    GROUP_LABEL,
    RACK,
    apart,
    evenly,
    labelled,
    members,
    node,
    nodes,
    occupants,
    pod,
    pod_group,
    priority_class,
    racks,
    required,
)
from testbed.waiting import wait_until
from tests.e2e.scraping import parks

HIGH = {"priorityClassName": "high"}
OWN_DEVICES = {"resourceClaims": from_template("gpus")}


def test_gang_preempts_the_pods_that_it_may_not_share_a_node_with(rig):
    alone = {"affinity": required("podAntiAffinity", {"role": "trainer"})}
    pods = occupants(2, gpus=0, **alone) + members("urgent", 2, **alone, **HIGH)
    rig.create(*nodes(2), priority_class("high", 100), pod_group("urgent", 2))
    rig.create(*(labelled(each, {"role": "trainer"}) for each in pods))
    rig.expect("urgent", 2, within=20)


def test_gang_with_one_member_a_node_clears_a_node_for_each_and_no_more(rig):
    rig.create(*nodes(3), priority_class("high", 100), *occupants(3), pod_group("urgent", 2))
    rig.create(*members("urgent", 2, gpus=4, affinity=apart("urgent"), **HIGH))
    rig.expect("urgent", 2, within=20)
    rig.expect("occupant", 1)


def test_gang_that_anti_affinity_rules_out_holds_up_nobody_and_starts_once_it_can(rig):
    wide = members("wide", 3, gpus=4, affinity=apart("wide"))
    rig.create(*nodes(2), pod_group("wide", 3), *wide)
    rig.refused(wide[0], "anti-affinity")
    rig.create(pod_group("next", 2), *members("next", 2, gpus=4))
    rig.expect("next", 2)
    rig.create(node("late-0"), node("late-1"))
    rig.expect("wide", 3)


def test_gang_with_affinity_to_itself_finds_the_rack_that_holds_it(rig):
    together = required("podAffinity", {GROUP_LABEL: "serve"}, RACK)
    rig.create(*racks(a=2, b=2, c=3, d=2), pod_group("serve", 3))
    rig.create(*members("serve", 3, gpus=8, affinity=together))
    rig.expect("serve", 3)


@pytest.mark.parametrize("size", [2, 40], ids=["every node on offer", "a sample on offer"])
def test_gang_that_fills_the_cluster_keeps_its_spread_over_racks(rig, size):
    spread = evenly({GROUP_LABEL: "train"})
    rig.create_many(racks(a=size, b=size, c=size))
    rig.create(pod_group("train", 6 * size))
    rig.create_many(members("train", 6 * size, gpus=4, topologySpreadConstraints=spread))
    rig.expect("train", 6 * size, within=40)


@pytest.mark.parametrize("gpus", [1, 8], ids=["room to spare", "a node each"])
def test_members_pinned_by_local_volumes_go_to_their_volumes(rig, gpus):
    homes = {"train-0": "node-2", "train-1": "node-0", "train-2": "node-1"}
    rig.create(*nodes(3), pod_group("train", 3))
    for name, home in homes.items():
        rig.create(*bound_disk(name, home), pod(name, "train", gpus=gpus, volumes=mount(name)))
    rig.expect("train", 3)
    assert rig.placed("train") == homes


def test_gang_with_a_missing_claim_holds_nothing_and_starts_when_it_comes(rig):
    first, second = pod("db-0", "db", gpus=8), pod("db-1", "db", volumes=mount("absent"))
    rig.create(*nodes(2), pod_group("db", 2), first, second)
    rig.refused(first, "PersistentVolumeClaim absent does not exist")
    others = members("next", 2, gpus=8)
    rig.create(pod_group("next", 2), *others)
    rig.expect("next", 2)
    rig.delete(*others)
    rig.create(*bound_disk("absent", "node-0"))
    rig.expect("db", 2, within=15)


def test_two_gangs_do_not_take_half_of_the_local_disks_each(rig):
    rig.start_controller_manager("persistentvolume-binder")
    rig.create(*nodes(4), LOCAL, pod_group("a", 3), pod_group("b", 3))
    for pair in zip(*(with_disks(members(name, 3)) for name in "ab"), strict=True):
        rig.create(*pair)
    rig.create(*(disk(f"disk-{index}", f"node-{index}") for index in range(4)))
    rig.expect("", 3, within=25)
    assert len({name[0] for name in rig.placed()}) == 1
    assert sum("claimRef" in v["spec"] for v in rig.items("/api/v1/persistentvolumes")) == 3


def test_gang_with_a_zonal_volume_preempts_in_that_zone(rig):
    rig.create(*racks(a=2, b=2), priority_class("high", 100), priority_class("low", 10))
    rig.create(*bound_disk("data", "b", key=RACK, accessModes=["ReadWriteMany"]))
    rig.create(*(pod(f"bystander-{i}", gpus=8, nodeName=f"a-{i}") for i in range(2)))
    rig.create(
        *(pod(f"t-{i}", gpus=8, nodeName=f"b-{i}", priorityClassName="low") for i in range(2))
    )
    rig.create(pod_group("train", 2), *members("train", 2, gpus=8, volumes=mount("data"), **HIGH))
    rig.expect("train", 2, within=20)
    rig.expect("bystander", 2)


def test_plan_outlasts_its_timeout_while_a_volume_is_provisioned(rig):
    group = pod_group("db", 2, scheduleTimeoutSeconds=2)
    rig.create(*nodes(2), group, *behind_a_slow_volume("db", 2, gpus=8))
    parks(rig, 1)
    rig.stays("db", 0, seconds=4)
    provision(rig)
    rig.expect("db", 2)
    assert "TimedOut" not in rig.log("extender")


def test_members_that_share_a_volume_which_is_yet_to_be_made_start(rig):
    claim = disk_claim("dataset", storageClassName="slow", accessModes=["ReadWriteMany"])
    rig.create(*nodes(3), SLOW, claim, pod_group("train", 3))
    rig.create(*members("train", 3, gpus=8, volumes=mount("dataset")))
    assert wait_until(lambda: "annotations" in rig.get(claim)["metadata"], 10)
    rig.stays("train", 0, seconds=2)
    provision(rig)
    # kube-scheduler may retry a pod just before its own cache shows the claim bound, and no more.
    if not wait_until(lambda: rig.placed("train"), 4):
        rig.patch(node("node-0"), {"metadata": {"labels": {"nudged": "yes"}}})
    rig.expect("train", 3, within=15)
    assert "GaveUp" not in rig.log("extender")


def test_members_that_share_devices_on_the_network_start(rig):
    rig.create(*nodes(4), device_class(), device_slice("", 1), device_claim("link", exactly()))
    rig.create(pod_group("train", 4), *members("train", 4, gpus=8, resourceClaims=sharing("link")))
    rig.expect("train", 4, within=25)


def test_two_gangs_do_not_take_half_of_the_claimed_devices_each(rig):
    rig.start_controller_manager("resourceclaim-controller")
    rig.create(node("node-0"), device_class(), device_template("gpus", exactly()))
    rig.create(pod_group("a", 4), pod_group("b", 4))
    for pair in zip(*(members(name, 4, **OWN_DEVICES) for name in "ab"), strict=True):
        rig.create(*pair)
    assert wait_until(lambda: all("resourceClaimStatuses" in p["status"] for p in rig.pods()), 15)
    rig.create(device_slice("node-0", 6))
    rig.expect("", 4, within=20)
    assert (len({name[0] for name in rig.placed()}), len(allocated_claims(rig))) == (1, 4)


def test_gang_preempts_for_claimed_devices(rig):
    rig.start_controller_manager("resourceclaim-controller", "garbage-collector-controller")
    rig.create(*nodes(3, gpus=0), device_class(), device_template("gpus", exactly(8)))
    rig.create(*(device_slice(f"node-{index}", 8) for index in range(3)))
    rig.create(priority_class("high", 100), *(pod(f"tenant-{i}", **OWN_DEVICES) for i in range(3)))
    rig.expect("tenant", 3, within=20)
    rig.create(pod_group("urgent", 2), *members("urgent", 2, **OWN_DEVICES, **HIGH))
    rig.expect("urgent", 2, within=30)
    rig.expect("tenant", 1)


def test_devices_of_a_plan_that_has_failed_are_given_back(rig):
    rig.start_controller_manager("resourceclaim-controller")
    rig.create(node("node-0"), device_class(), device_slice("node-0", 2), pod_group("db", 3))
    *objects, last = behind_a_slow_volume("db", 3)
    last["spec"].update(OWN_DEVICES)
    rig.create(device_template("gpus", exactly(2)), *objects, last)
    parks(rig, 2, within=15)
    assert len(allocated_claims(rig)) == 1
    rig.delete(objects[-1])
    rig.create(pod("solo", **OWN_DEVICES))
    rig.expect("solo", 1, within=15)


def test_gpus_that_only_a_device_class_provides_are_room(bare):
    gate = "--feature-gates=DRAExtendedResource=true"
    bare.kill("apiserver")
    bare.start_apiserver(gate)
    bare.install_crd(crds.PLUGINS)
    bare.start_extender()
    bare.start_scheduler(bare.scheduler_config(), gate)
    bare.create(device_class(extendedResourceName=GPU))
    for each in nodes(2):
        del each["status"]["allocatable"][GPU]
        bare.create(each, device_slice(each["metadata"]["name"], 8))
    bare.create(pod_group("big", 3), *members("big", 3, gpus=8))
    bare.create(pod_group("train", 4), *members("train", 4, gpus=4))
    bare.expect("train", 4, within=25)
    assert len(allocated_claims(bare)) == 4
