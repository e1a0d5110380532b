"""Constraints that only kube-scheduler can judge: the barrier keeps the gang whole all the same."""

import pytest

from testbed.objects import (
    HOSTNAME,
    apart,
    labelled,
    members,
    node,
    nodes,
    pod,
    pod_group,
    resource,
)


def local_volume(name, node_name):
    """A volume on one node, and a claim of the same name that is bound to it."""
    size, modes = {"storage": "1Gi"}, ["ReadWriteOnce"]
    here = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node_name]}]}
    volume = {
        "capacity": size,
        "accessModes": modes,
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
        "claimRef": {"namespace": "default", "name": name},
    }
    wish = {"accessModes": modes, "resources": {"requests": size}, "volumeName": name}
    claim = resource("v1", "PersistentVolumeClaim", name, spec=wish)
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return resource("v1", "PersistentVolume", name, spec=volume), claim


def test_gang_that_anti_affinity_keeps_incomplete_binds_nobody_and_lets_go(rig):
    rig.create(*nodes(2), pod_group("train", 3, scheduleTimeoutSeconds=3))
    rig.create(*members("train", 3, gpus=2, affinity=apart("train")))
    rig.stays("train", 0)
    rig.create(pod("solo", gpus=8))
    rig.expect("solo", 1, within=15)
    rig.expect("train", 0)
    rig.create(node("late-0"), node("late-1"))
    rig.expect("train", 3, within=20)


def test_members_with_required_affinity_to_a_sibling_follow_it(idle):
    # No patch makes kube-scheduler 1.34 retry a pod that failed on pod affinity, and nor does a
    # parked sibling. Only its sweep does, every 30 s, of the pods that have waited this long.
    idle.start_extender()
    idle.start_scheduler(idle.scheduler_config(), "--pod-max-in-unschedulable-pods-duration=10s")
    term = {"labelSelector": {"matchLabels": {"role": "leader"}}, "topologyKey": HOSTNAME}
    beside_leader = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    followers = members("train", 3, gpus=2, affinity=beside_leader)
    idle.create(*nodes(3), pod_group("train", 4), *followers)
    idle.refused(followers[-1], "affinity")
    idle.create(labelled(pod("train-leader", "train", gpus=2), {"role": "leader"}))
    idle.expect("train", 4, within=45)
    assert len(set(idle.placed("train").values())) == 1


@pytest.mark.parametrize("gpus", [1, 8], ids=["room to spare", "a node each"])
def test_members_pinned_by_local_volumes_go_to_their_volumes(rig, gpus):
    homes = {"train-0": "node-2", "train-1": "node-0", "train-2": "node-1"}
    rig.create(*nodes(3), pod_group("train", 3))
    for name, home in homes.items():
        rig.create(*local_volume(name, home))
    for name in homes:
        volume = {"name": "data", "persistentVolumeClaim": {"claimName": name}}
        rig.create(pod(name, "train", gpus=gpus, volumes=[volume]))
    rig.expect("train", 3, within=15)
    assert rig.placed("train") == homes
