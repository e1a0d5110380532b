"""Kueue: its groups of plain pods, and Kueue in front of another controller."""

import pytest

from tests.core.given import RACK
from tests.workloads.written import WHOLE_NODE, Cluster, labelled, node, nodes, pod, pod_group

KUEUE = "kueue.x-k8s.io"


def grouped(name, total, owner="", gated=False, annotations=None):
    labels = {f"{KUEUE}/queue-name": "team", f"{KUEUE}/pod-group-name": "sweep"}
    annotations = {f"{KUEUE}/pod-group-total-count": str(total), **(annotations or {})}
    gates = [{"name": f"{KUEUE}/admission"}] if gated else []
    return pod(name, WHOLE_NODE, owner, labels, annotations, schedulingGates=gates)


def test_plain_pods_hold_nothing_while_gated_and_start_when_the_last_gate_lifts():
    cluster = Cluster(nodes(2), grouped("a", 2, gated=True), grouped("b", 2, gated=True))
    cluster.apply(grouped("a", 2), pod("loner", WHOLE_NODE))
    assert list(cluster.running) == ["loner"]
    assert "not counting 1 with scheduling gates" in cluster.refusal("a")
    cluster.delete("loner")
    cluster.apply(grouped("b", 2))
    assert sorted(cluster.running) == ["a", "b"]


def test_stateful_set_that_kueue_admits_on_its_first_pod_starts_in_order():
    fast = {f"{KUEUE}/pod-group-fast-admission": "true", f"{KUEUE}/pod-group-serving": "true"}
    cluster = Cluster(nodes(3))
    for name in ("db-0", "db-1", "db-2"):
        cluster.apply(grouped(name, 3, "StatefulSet/db", annotations=fast))
        assert name in cluster.running


def test_suspended_job_holds_nothing_and_starts_whole_on_the_flavor_that_kueue_gives_it():
    spot = {"pool": "spot"}
    group = pod_group("train", minMember=2, minResources={"cpu": "8"})
    cluster = Cluster(node("spot-0", spot), group, pod("loner", {"cpu": "8"}))
    assert list(cluster.running) == ["loner"]
    cluster.delete("loner")
    marks = {"owner": "Job/train", "nodeSelector": spot, **labelled("train")}
    cluster.apply(nodes(2), [pod(f"train-{index}", WHOLE_NODE, **marks) for index in range(2)])
    assert cluster.running == {}
    cluster.apply(node("spot-1", spot))
    assert sorted(cluster.running.values()) == ["spot-0", "spot-1"]


@pytest.mark.parametrize("leaders_level", [RACK, "kubernetes.io/hostname"])
def test_pod_sets_that_kueue_has_placed_in_different_domains_start_there(leaders_level):
    def placed(name, level, host):
        annotations = {f"{KUEUE}/workload": "train", f"{KUEUE}/podset-required-topology": level}
        marks = {"annotations": annotations, **labelled("train")}
        return pod(name, WHOLE_NODE, nodeSelector={"kubernetes.io/hostname": host}, **marks)

    cluster = Cluster(
        [node(name, {RACK: name[0]}) for name in ("a0", "b0", "b1")],
        pod_group("train", minMember=3),
        placed("leader", leaders_level, "a0"),
        placed("worker-0", RACK, "b0"),
        placed("worker-1", RACK, "b1"),
    )
    assert cluster.running == {"leader": "a0", "worker-0": "b0", "worker-1": "b1"}
