"""KubeRay, which never updates a PodGroup in its scheduler-plugins mode."""

import pytest

from tests.core.given import GPU
from tests.workloads.written import Cluster, Workload, loner, names, node, nodes

RAY = Workload("ray")


def ray_cluster(made=RAY, **terms):
    return [made.one("group", **terms), made.one("head"), *made.many("worker", 4)]


@pytest.mark.parametrize("file", ["ray", "ray-volcano"])
def test_head_starts_only_with_its_workers(file):
    items = ray_cluster(Workload(file), minMember=5, minResources={"cpu": "5", GPU: "32"})
    cluster = Cluster(nodes(3), items)
    assert cluster.running == []
    cluster.apply(node("late"))
    assert cluster.running == names(items)


def test_scheduler_name_that_is_not_ours_is_refused_with_the_flag():
    cluster = Cluster(nodes(4), ray_cluster(), scheduler_names=("gang-scheduler",))
    assert cluster.running == []
    assert "scheduler-plugins-scheduler is not among" in cluster.refusal("a-head")
    assert "--scheduler-name" in cluster.refusal("a-head")


def test_cluster_that_shrinks_lets_go_of_its_room_after_the_timeout_and_grows_by_one():
    cluster = Cluster(nodes(4), ray_cluster(), loner())
    cluster.delete(RAY.many("worker", 3, first=1))
    cluster.wait(55)
    assert "loner" not in cluster.running
    cluster.wait(10)
    assert "loner" in cluster.running
    cluster.apply(RAY.one("worker", 4))
    assert cluster.running == ["a-g-worker-0", "a-g-worker-4", "a-head", "loner"]


def test_cluster_that_scales_below_its_first_size_is_a_broken_gang():
    cluster = Cluster(nodes(4), ray_cluster(), evict_broken_after=30)
    cluster.delete(RAY.many("worker", 3, first=1))
    cluster.wait(29)
    assert (cluster.was_split(), cluster.core.evicted()) == (True, [])
    cluster.wait(2)
    assert cluster.core.evicted() == ["a-g-worker-0", "a-head"]


def test_autoscaling_cluster_in_volcano_mode_shrinks_with_no_warning_and_keeps_no_room():
    made = Workload("ray-volcano")
    cluster = Cluster(nodes(4), ray_cluster(made), loner(), evict_broken_after=30)
    assert cluster.running == names(ray_cluster(made))
    cluster.delete(made.many("worker", 4))
    assert cluster.running == ["a-head", "loner"]
    cluster.wait(90)
    assert (cluster.was_split(), cluster.core.evicted()) == (False, [])
