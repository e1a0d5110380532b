from extender.core.api.records import Node, Taint
from extender.objects.nodes import decode_node
from tests.objects.written import raw


def test_node_keeps_its_labels_allocatable_room_and_blocking_taints():
    effects = ("NoSchedule", "PreferNoSchedule", "NoExecute")
    node = {
        "metadata": {"name": "n", "labels": {"rack": "a"}},
        "spec": {
            "unschedulable": True,
            "taints": [{"key": "k", "value": "v", "effect": effect} for effect in effects],
        },
        "status": {"capacity": {"cpu": "8"}, "allocatable": {"pods": "110", "cpu": "7500m"}},
    }
    assert decode_node(raw(node)) == Node(
        "n",
        labels={"rack": "a"},
        allocatable=(("cpu", 7500), ("pods", 110)),
        taints=(Taint("k", "NoSchedule", "v"), Taint("k", "NoExecute", "v")),
        cordoned=True,
    )


def test_node_that_has_not_reported_yet_has_no_room():
    assert decode_node(raw({"metadata": {"name": "n"}})) == Node("n")
