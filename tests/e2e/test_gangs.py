"""A gang is placed whole or not at all, promptly, and holds nothing while it cannot start."""

from itertools import chain

import pytest

from testbed.objects import (
    GPU,
    GROUP_LABEL,
    labelled,
    members,
    namespace,
    node,
    nodes,
    owned,
    pod,
    pod_group,
)
from testbed.waiting import wait_until


@pytest.mark.parametrize("lookup", ["index", "selector"])
def test_gang_waits_for_its_last_member_then_starts_at_once(idle, lookup):
    idle.start("--lookup", lookup)
    gang = members("train", 3, gpus=4)
    idle.create(*nodes(2), pod_group("train", 3), *gang[:2])
    idle.refused(gang[0], "default/train")
    idle.stays("train", 0)
    idle.create(gang[2])
    idle.expect("train", 3)


def test_pod_group_may_be_created_after_its_pods(rig):
    gang = members("train", 2)
    rig.create(*nodes(1), *gang)
    rig.refused(gang[1], "PodGroup")
    rig.stays("train", 0)
    rig.create(pod_group("train", 2))
    rig.expect("train", 2)


def test_lowering_the_minimum_releases_the_gang(rig):
    group, gang = pod_group("train", 3), members("train", 2)
    rig.create(*nodes(1), group, *gang)
    rig.refused(gang[1], "default/train")
    rig.patch(group, {"spec": {"minMember": 2}})
    rig.expect("train", 2)


def test_gang_too_big_holds_nothing_and_starts_when_nodes_join(rig):
    gang = members("train", 3, gpus=8)
    rig.create(*nodes(2), pod_group("train", 3), *gang)
    rig.refused(gang[0], GPU)
    rig.create(pod("solo", gpus=8))
    rig.expect("solo", 1, within=3)
    rig.expect("train", 0)
    rig.create(node("late-0"), node("late-1"))
    rig.expect("train", 3)


def test_enough_gpus_in_sum_is_not_enough(rig):
    occupant, gang = pod("occupant", gpus=3, nodeName="node-2"), members("train", 3, gpus=6)
    rig.create(*nodes(3), occupant, pod_group("train", 3), *gang)
    rig.refused(gang[2], GPU)
    rig.create(pod("solo", gpus=8))
    rig.expect("solo", 1, within=3)
    rig.expect("train", 0)
    rig.delete(pod("solo"), occupant)
    rig.expect("train", 3)


def test_interleaved_gangs_do_not_deadlock(rig):
    gangs = {name: members(name, 4, gpus=8) for name in "ab"}
    rig.create(*nodes(4), pod_group("a", 4), pod_group("b", 4))
    rig.create(*chain(*zip(*gangs.values(), strict=True)))
    rig.expect("", 4)
    winner, loser = sorted("ab", key=lambda name: -len(rig.placed(name)))
    rig.expect(winner, 4)
    rig.delete(*gangs[winner])
    rig.expect(loser, 4)


def test_small_member_does_not_take_the_only_node_for_the_big_one(idle):
    idle.create(node("big", gpus=8), node("small", gpus=2, cpu="2"), pod_group("train", 2))
    idle.create(pod("train-a", "train", gpus=2), pod("train-b", "train", gpus=8))
    idle.start()
    idle.expect("train", 2)


def test_only_nodes_that_the_members_may_use_count(rig):
    pool = {"pool": "a100"}
    tainted = node("tainted", labels=pool, taints=[{"key": "repair", "effect": "NoSchedule"}])
    cordoned = node("cordoned", labels=pool, unschedulable=True)
    gang = members("train", 2, gpus=8, nodeSelector=pool)
    rig.create(node("ok", labels=pool), node("other"), tainted, cordoned)
    rig.create(pod_group("train", 2), *gang)
    rig.refused(gang[1], "default/train")
    rig.create(pod("solo", gpus=8, nodeSelector=pool))
    rig.expect("solo", 1, within=3)
    rig.delete(pod("solo"))
    rig.patch(tainted, {"spec": {"taints": None}})
    rig.expect("train", 2)


def test_members_beyond_the_minimum_take_what_is_left(rig):
    rig.create(*nodes(3), pod_group("train", 2), *members("train", 5, gpus=8))
    rig.expect("train", 3)


def test_replacement_joins_a_running_gang(rig):
    gang = members("train", 3, gpus=8)
    rig.create(*nodes(3), pod_group("train", 3), *gang)
    rig.expect("train", 3)
    rig.patch(gang[0], {"status": {"phase": "Failed"}})
    rig.create(pod("train-new", "train", gpus=8))
    rig.expect("train-new", 1)


def test_succeeded_members_count_for_their_own_run_only(rig):
    first = owned(members("train", 2), "run-1")
    rig.create(*nodes(1), pod_group("train", 2), *first)
    rig.expect("train", 2)
    rig.patch(first[0], {"status": {"phase": "Succeeded"}})
    rig.patch(first[1], {"status": {"phase": "Failed"}})
    [retry] = owned([pod("retry", "train")], "run-1")
    rig.create(retry)
    rig.expect("retry", 1)
    rig.patch(retry, {"status": {"phase": "Succeeded"}})
    second = owned([pod("again-0", "train"), pod("again-1", "train")], "run-2")
    rig.create(second[0])
    rig.refused(second[0], "default/train")
    rig.create(second[1])
    rig.expect("again", 2)


def test_same_group_name_in_another_namespace_is_another_gang(rig):
    theirs = members("train", 2, namespace="other")
    rig.create(namespace("other"), *nodes(1))
    rig.create(pod_group("train", 2), pod_group("train", 2, namespace="other"))
    rig.create(pod("train-0", "train"), theirs[0])
    rig.refused(theirs[0], "other/train")
    rig.create(theirs[1])
    rig.expect("train", 2, namespace="other")
    rig.expect("train", 0)


def test_failed_terminating_and_gated_pods_make_no_quorum(rig):
    failed = pod("old-failed", "train", nodeName="node-0")
    leaving = pod("old-leaving", "train", nodeName="node-0")
    leaving["metadata"]["finalizers"] = ["example.com/keep"]
    gated = pod("train-gated", "train", schedulingGates=[{"name": "example.com/quota"}])
    rig.create(*nodes(1), pod_group("train", 2), failed, leaving, gated)
    rig.patch(failed, {"status": {"phase": "Failed"}})
    rig.delete(leaving)
    rig.stays("train", 0, seconds=0.5)
    rig.create(pod("train-0", "train"))
    rig.refused(pod("train-0"), "default/train")
    rig.patch(gated, {"spec": {"schedulingGates": None}})
    rig.expect("train", 2)


def test_pod_with_an_empty_group_label_is_an_ordinary_pod(rig):
    rig.create(*nodes(1), labelled(pod("solo"), {GROUP_LABEL: ""}))
    rig.expect("solo", 1)


def test_min_resources_must_be_free_before_the_first_member_starts(rig):
    driver = pod("spark-driver", "spark")
    rig.create(*nodes(1), pod_group("spark", 1, minResources={"cpu": "100"}), driver)
    rig.refused(driver, "cpu")
    rig.create(node("late"))
    rig.expect("spark", 1)


def test_gang_larger_than_any_thread_pool_starts_on_a_sampled_cluster(rig):
    rig.create_many(nodes(300))
    rig.create(pod_group("train", 600))
    rig.create_many(members("train", 600, gpus=4))
    assert wait_until(lambda: len(rig.placed("train")) == 600, 60, step=1)


def test_second_scheduler_gets_gangs_under_its_own_name(idle):
    idle.spawn_extender("--scheduler-name", "gangs")
    idle.start_configured_scheduler("--scheduler-name", "gangs")
    idle.wait_for_extender()
    idle.wait_for_scheduler("gangs")
    not_ours, ours = members("a", 2, gpus=8), members("b", 2, gpus=8, schedulerName="gangs")
    idle.create(*nodes(2), pod_group("a", 2), *not_ours, pod_group("b", 2), *ours)
    idle.expect("b", 2)
