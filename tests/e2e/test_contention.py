"""Who goes first on a full cluster, and for whom room is held."""

import time

from testbed.objects import members, nodes, occupants, pod, pod_group, priority_class


def next_second():
    """Creation times have a resolution of one second."""
    time.sleep(1.05 - time.time() % 1)


def test_freed_room_goes_to_the_oldest_gang(rig):
    running, new, old = occupants(2), members("a-new", 2, gpus=8), members("z-old", 2, gpus=8)
    rig.create(*nodes(2), *running, pod_group("z-old", 2))
    next_second()
    rig.create(pod_group("a-new", 2), *new, *old)
    rig.refused(old[1])
    rig.delete(*running)
    rig.expect("z-old", 2)


def test_freed_room_goes_to_the_higher_priority(rig):
    running, high = occupants(2), members("high", 2, gpus=8, priorityClassName="polite")
    polite = {**priority_class("polite", 100), "preemptionPolicy": "Never"}
    rig.create(*nodes(2), *running, polite, pod_group("low", 2), *members("low", 2, gpus=8))
    rig.create(pod_group("high", 2), *high)
    rig.refused(high[1])
    rig.stays("occupant", 2)
    rig.delete(*running)
    rig.expect("high", 2)


def test_lost_members_room_waits_for_its_replacement(rig):
    gang = members("train", 2, gpus=8)
    rig.create(*nodes(2), pod_group("train", 2), *gang)
    rig.expect("train", 2)
    rig.create(pod_group("next", 1), *members("next", 1, gpus=8))
    rig.delete(gang[1])
    rig.refused(pod("next-0"), "default/next")
    rig.create(pod("train-new", "train", gpus=8))
    rig.expect("train-new", 1)


def test_stream_of_small_pods_does_not_starve_a_big_gang(idle):
    idle.start("--reserve-after", 1)
    running = occupants(4, gpus=4, per_node=2)
    idle.create(*nodes(2), *running)
    next_second()
    idle.create(pod_group("big", 2), *members("big", 2, gpus=8))
    idle.stays("big", 0, seconds=1.5)
    for index in range(12):  # a small pod is always waiting when the oldest one ends
        if idle.placed("big"):
            break
        running.append(pod(f"small-{index}", gpus=4))
        idle.create(running[-1])
        idle.delete(running.pop(0))
        time.sleep(0.7)
    idle.expect("big", 2)


def test_no_room_is_held_while_older_work_blocks_the_gang_anyway(idle):
    idle.start("--reserve-after", 1)
    idle.create(*nodes(2), *occupants(1))
    next_second()
    idle.create(pod_group("big", 2), *members("big", 2, gpus=8))
    idle.stays("big", 0, seconds=2)
    idle.create(pod("small", gpus=4))
    idle.expect("small", 1)


def test_gang_that_can_never_fit_holds_nothing(idle):
    idle.start("--reserve-after", 1)
    idle.create(*nodes(2), pod_group("huge", 3), *members("huge", 3, gpus=8))
    idle.stays("huge", 0, seconds=2)
    idle.create(pod_group("small", 2), *members("small", 2, gpus=8))
    idle.expect("small", 2)
