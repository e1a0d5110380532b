"""Two workloads that each need four of six nodes, under each controller."""

import pytest

from tests.workloads.written import Cluster, Workload, marked, names, nodes

PODS = {
    "jobset": {"x": 1, "y": 3},
    "kueue-job": {"worker": 4},
    "lws": {"leader": 1, "worker": 3},
    "lws-kueue": {"leader": 1, "worker": 3},
    "mpi": {"worker": 4, "launcher": 1},
    "mpi-volcano": {"worker": 4, "launcher": 1},
    "pytorch": {"master": 1, "worker": 3},
    "pytorch-volcano": {"master": 1, "worker": 3},
    "ray": {"head": 1, "worker": 4},
    "trainer": {"node": 4},
}


def written_by(controller, name):
    workload = Workload("kueue-plain" if controller == "plain pods" else controller, name)
    if controller == "plain pods":
        size = {"kueue.x-k8s.io/pod-group-total-count": "4"}
        return [marked(item, annotations=size) for item in workload.many("worker", 4)]
    groups = [] if controller == "lws-kueue" else [workload.one("group")]
    kinds = PODS[controller].items()
    return groups + [item for key, count in kinds for item in workload.many(key, count, first=1)]


@pytest.mark.parametrize("controller", [*PODS, "plain pods"])
def test_workloads_created_side_by_side_run_whole_one_after_the_other(controller):
    first, second = written_by(controller, "a"), written_by(controller, "b")
    cluster = Cluster(nodes(6))
    for pair in zip(first, second, strict=True):
        cluster.apply(*pair)
    assert cluster.running == names(first)
    cluster.delete(first)
    assert cluster.running == names(second)
