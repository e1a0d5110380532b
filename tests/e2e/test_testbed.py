"""Tests share one API server, so a wipe must leave nothing that the next one could notice."""

from testbed.objects import namespace, nodes, pod, pod_group, priority_class, volcano_group
from testbed.wipe import wipe


def test_everything_can_be_created_again_after_a_wipe(idle):
    clinging = pod(
        "clinging", namespace="other", nodeName="node-0", terminationGracePeriodSeconds=9
    )
    clinging["metadata"]["finalizers"] = ["example.com/keep"]
    objects = [namespace("other"), *nodes(1), clinging, pod_group("a", 1), volcano_group("b", 1)]
    idle.create(*objects, priority_class("high", 1))
    wipe(idle)
    urgent = pod("urgent", priorityClassName="high")
    idle.create(*objects, priority_class("high", 2), urgent)
    assert idle.get(urgent)["spec"]["priority"] == 2
