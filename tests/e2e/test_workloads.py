"""Gangs as job operators write them, in every dialect."""

import pytest

from testbed.objects import (
    labelled,
    legacy_group,
    members,
    node,
    nodes,
    pod,
    pod_group,
    volcano_group,
    volcano_pod,
)
from testbed.waiting import wait_until

OLDER_LABEL = "pod-group.scheduling.sigs.k8s.io"


def set_phase(rig, phase, *pods):
    for item in pods:
        rig.patch(item, {"status": {"phase": phase}})


def reaches(rig, group, **want):
    def status():
        return rig.get(group).get("status", {})

    assert wait_until(lambda: want.items() <= status().items(), 8), status()
    return status()


def test_spark_drivers_leave_room_for_their_executors(rig):
    """Spark asks for minMember 1; its executors are created only once the driver runs."""
    apps = [pod_group(name, 1, minResources={"cpu": "2"}) for name in "ab"]
    drivers = [pod(f"{name}-driver", name) for name in "ab"]
    rig.create(node("only", cpu="2"), *apps, drivers[0])
    rig.expect("a-driver", 1)
    rig.create(drivers[1], pod("solo"))
    rig.refused(drivers[1], "default/b")
    rig.refused(pod("solo"))
    executor = pod("a-executor", "a")
    rig.create(executor)
    rig.expect("a-executor", 1)
    rig.delete(pod("solo"), executor, drivers[0])
    rig.expect("b-driver", 1)


def test_room_kept_for_spark_survives_our_restart_and_an_executors_crash(rig):
    app, executor = pod_group("app", 1, minResources={"cpu": "2"}), pod("executor", "app")
    rig.create(node("only", cpu="2"), app, pod("driver", "app"))
    rig.expect("driver", 1)
    rig.kill("extender")
    rig.start_extender()
    rig.create(pod("solo"))
    rig.refused(pod("solo"), "default/app")
    rig.create(executor)
    rig.expect("executor", 1)
    set_phase(rig, "Failed", executor)
    rig.stays("solo", 0, seconds=2)
    rig.create(pod("replacement", "app"))
    rig.expect("replacement", 1)


def test_timeout_of_zero_means_the_default(rig):
    """The MPI operator writes scheduleTimeoutSeconds: 0 unless told otherwise."""
    rig.create(*nodes(5), pod_group("mpi", 41, scheduleTimeoutSeconds=0))
    rig.create(*members("mpi", 40, gpus=1), pod("mpi-launcher", "mpi"))
    rig.expect("mpi", 41)


@pytest.mark.parametrize(
    ("groups", "labels"),
    [
        ([legacy_group("web", 3)], {OLDER_LABEL: "web"}),
        ([], {f"{OLDER_LABEL}/name": "web", f"{OLDER_LABEL}/min-available": "3"}),
    ],
    ids=["older PodGroup", "labels alone"],
)
def test_gang_in_an_older_dialect_waits_for_its_last_member(rig, groups, labels):
    gang = [labelled(pod(f"web-{index}"), labels) for index in range(3)]
    rig.create(*nodes(1), *groups, *gang[:2])
    rig.refused(gang[1], "default/web")
    rig.expect("web", 0)
    rig.create(gang[2])
    rig.expect("web", 3)


def test_pod_that_names_two_gangs_is_refused_with_both_names(rig):
    torn = labelled(pod("torn", "left"), {OLDER_LABEL: "right"})
    rig.create(*nodes(1), pod_group("left", 1), legacy_group("right", 1), torn)
    assert "left" in rig.refused(torn, "right")


def test_kueue_gang_holds_nothing_while_gated_and_starts_when_its_gates_lift(rig):
    gate = [{"name": "kueue.x-k8s.io/admission"}]
    gang = [pod(f"batch-{index}", gpus=8, schedulingGates=gate) for index in range(2)]
    for member in gang:
        labelled(member, {"kueue.x-k8s.io/pod-group-name": "batch"})
        member["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
    rig.create(*nodes(2), *gang, pod("solo", gpus=8))
    rig.expect("solo", 1)
    rig.delete(pod("solo"))
    rig.patch(gang[0], {"spec": {"schedulingGates": None}})
    rig.refused(gang[0], "default/batch")
    rig.patch(gang[1], {"spec": {"schedulingGates": None}})
    rig.expect("batch", 2)


def test_volcano_minimum_is_met_for_each_role(rig):
    workers = [volcano_pod(f"tf-worker-{index}", "tf", gpus=8) for index in range(3)]
    rig.create(*nodes(3), volcano_group("tf", 3, minTaskMember={"worker": 2, "ps": 1}), *workers)
    rig.refused(workers[2], "ps")
    rig.create(volcano_pod("tf-ps", "tf", role="ps", gpus=8))
    rig.expect("tf-ps", 1)
    rig.expect("tf-worker", 2)


def test_volcano_group_is_let_in_so_that_its_operator_creates_pods(idle):
    group = volcano_group("torch", 2, minResources={"cpu": "2"})
    idle.start("--volcano-status")
    idle.create(*nodes(1), group)
    reaches(idle, group, phase="Inqueue")


def test_pod_group_status_follows_the_members(rig):
    group, gang = pod_group("train", 2), members("train", 2)
    rig.create(*nodes(1), group, gang[0])
    reaches(rig, group, phase="Pending")
    rig.create(gang[1])
    rig.expect("train", 2)
    set_phase(rig, "Running", *gang)
    assert "scheduleStartTime" in reaches(rig, group, phase="Running", running=2)
    set_phase(rig, "Succeeded", *gang)
    reaches(rig, group, phase="Finished", succeeded=2)


def test_no_status_is_written_where_another_controller_owns_it(idle):
    groups = pod_group("a", 1), volcano_group("b", 1)
    idle.start("--no-status")
    idle.create(*nodes(1), *groups, pod("a-0", "a"), volcano_pod("b-0", "b"))
    idle.expect("", 2)
    idle.stays("", 2, seconds=2)
    assert [idle.get(group).get("status") for group in groups] == [None, None]


def test_gang_that_lost_a_member_is_evicted_but_not_one_whose_member_succeeded(idle):
    broken, fine = members("broken", 3), members("fine", 3)
    idle.start("--evict-broken-after", 3)
    idle.create(*nodes(1), pod_group("broken", 3), pod_group("fine", 3), *broken, *fine)
    idle.expect("", 6)
    set_phase(idle, "Running", *broken, *fine)
    set_phase(idle, "Succeeded", fine[0])
    idle.delete(broken[0])
    idle.stays("broken", 2)
    assert wait_until(lambda: not idle.placed("broken"), 10)
    idle.stays("fine", 3)
