"""KubeRay."""

import pytest

from extender.core.api.effects import Step
from extender.core.api.records import Dialect
from tests.core.given import GPU
from tests.workloads.written import (
    SMALL,
    WHOLE_NODE,
    Cluster,
    annotated,
    labelled,
    node,
    nodes,
    pod,
    pod_group,
)

PLUGINS_SCHEDULER = "scheduler-plugins-scheduler"


def ray_cluster(scheduler=PLUGINS_SCHEDULER):
    """KubeRay's mode fixes the scheduler's name."""
    is_volcano = scheduler == "volcano"
    gang, dialect = ("ray-rc-pg", Dialect.VOLCANO) if is_volcano else ("rc", Dialect.PLUGINS)
    owner = "RayCluster/rc"

    def member(name, role, requests):
        marks = annotated(gang, role) if is_volcano else labelled(gang)
        return pod(name, requests, owner, schedulerName=scheduler, **marks)

    return [
        pod_group(gang, owner, dialect, minMember=3, minResources={"cpu": "9", GPU: "16"}),
        member("rc-head", "headgroup", SMALL),
        *(member(f"rc-gpu-worker-{index}", "gpu", WHOLE_NODE) for index in range(2)),
    ]


@pytest.mark.parametrize("scheduler", [PLUGINS_SCHEDULER, "volcano"])
def test_head_starts_only_with_its_workers(scheduler):
    cluster = Cluster(nodes(1), ray_cluster(scheduler), scheduler=scheduler)
    assert cluster.running == {}
    cluster.apply(node("late"))
    assert len(cluster.running) == 3


def test_scheduler_name_that_is_not_ours_is_refused_with_the_flag():
    cluster = Cluster(nodes(2), ray_cluster())
    assert cluster.running == {}
    assert f"{PLUGINS_SCHEDULER} is not among" in cluster.refusal("rc-head")
    assert "--scheduler-name" in cluster.refusal("rc-head")


def test_cluster_that_scales_below_its_first_size_is_a_broken_gang():
    cluster = Cluster(nodes(2), ray_cluster(), scheduler=PLUGINS_SCHEDULER, evict_broken_after=30)
    cluster.delete("rc-gpu-worker-1")
    assert Step.SPLIT in cluster.core.wait(29).steps()
    assert cluster.core.evicted() == []
    assert cluster.core.wait(2).evicted() == ["rc-gpu-worker-0", "rc-head"]
