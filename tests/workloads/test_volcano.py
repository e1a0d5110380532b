"""What only Volcano's PodGroup can say, added to those that the Kubeflow operators write."""

import pytest

from tests.workloads.written import Cluster, Workload, asking, loner, names, node, nodes


def with_roles(minimum=3, **roles):
    """Three small masters and two workers."""
    job = Workload("pytorch-volcano")
    masters = job.many("master", 3, **asking({"cpu": "1"}))
    for index, master in enumerate(masters):
        master["metadata"].update(name=f"a-master-{index}", uid=f"master-{index}")
    group = job.one("group", minMember=minimum, minTaskMember=roles, minResources={})
    return [group, *masters, *job.many("worker", 2)]


def test_members_of_one_role_do_not_stand_in_for_another():
    cluster = Cluster(nodes(1), with_roles(master=1, worker=2))
    assert cluster.running == []
    cluster.apply(node("late"))
    assert len(cluster.running) == 5


def test_role_in_another_letter_case_is_named_in_the_refusal():
    cluster = Cluster(nodes(2), with_roles(master=1, Worker=2))
    assert "minTaskMember needs 2 more of role Worker" in cluster.refusal("a-worker-0")


def test_roles_that_sum_to_more_than_min_member_are_ignored():
    """Volcano's webhook sets each role's minimum to its replicas, whatever `minAvailable` is."""
    cluster = Cluster(nodes(1), with_roles(minimum=4, master=3, worker=2))
    assert len(cluster.running) == 4


@pytest.mark.parametrize(
    ("of_group", "of_workers", "evicts"),
    [
        pytest.param("high", 100, True, id="a launcher with no priority"),
        pytest.param("", 100, False, id="no class on the PodGroup"),
        pytest.param("high", 0, False, id="no member as high as the class"),
    ],
)
def test_pod_groups_priority_class_counts_up_to_the_highest_member(of_group, of_workers, evicts):
    job, tenant = Workload("mpi-volcano"), loner(priority=10)
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100}
    cluster = Cluster(nodes(4), high, tenant, job.one("group", priorityClassName=of_group))
    cluster.apply(job.one("launcher"), job.many("worker", 4, priority=of_workers))
    assert cluster.core.evicted() == (names(tenant) if evicts else [])
