import pytest

from extender.core.api.records import HostPort
from tests.offline.manifests.written import manifest, pod, priority_class


def test_missing_request_is_the_limit(loaded):
    main = {"resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "4", "memory": 10}}}
    init = {"resources": {"limits": {"memory": 30}}}
    [record] = loaded(pod("p", containers=[main], initContainers=[init])).records
    assert record.shape.requests == (("cpu", 1000), ("memory", 30))


def test_pod_level_limit_is_the_request_only_where_no_container_has_one(loaded):
    main = {"resources": {"requests": {"cpu": "1", "hugepages-2Mi": 2}}}
    limits = {"limits": {"cpu": "4", "memory": 10, "hugepages-2Mi": 6}}
    [record] = loaded(pod("p", containers=[main], resources=limits)).records
    assert record.shape.requests == (("cpu", 1000), ("hugepages-2Mi", 6), ("memory", 10))


@pytest.mark.parametrize(("host_network", "ports"), [(True, (HostPort(80),)), (False, ())])
def test_on_the_host_network_every_port_is_a_host_port(loaded, host_network, ports):
    containers = [{"ports": [{"containerPort": 80}]}]
    [record] = loaded(pod("p", containers=containers, hostNetwork=host_network)).records
    assert record.shape.ports == ports


def test_default_tolerations_are_added_unless_stated(loaded):
    stated = [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]
    [record] = loaded(pod("p", tolerations=stated)).records
    assert [(each.key, each.effect) for each in record.shape.constraints.tolerations] == [
        ("node.kubernetes.io/not-ready", ""),
        ("node.kubernetes.io/unreachable", "NoExecute"),
    ]


@pytest.mark.parametrize(
    ("spec", "priority", "preempts"),
    [
        ({}, 5, True),
        ({"priorityClassName": "polite"}, 100, False),
        ({"priorityClassName": "system-node-critical"}, 2_000_001_000, True),
        ({"priorityClassName": "polite", "priority": 7}, 7, True),
        ({"priority": 0}, 0, True),
    ],
)
def test_priority_comes_from_the_class_unless_the_pod_has_one(loaded, spec, priority, preempts):
    record, *_classes = loaded(
        pod("p", **spec),
        priority_class("polite", 100, preemptionPolicy="Never"),
        priority_class("rival", 9, globalDefault=True),
        priority_class("usual", 5, globalDefault=True),
    ).records
    assert (record.priority, record.preempts) == (priority, preempts)


def test_missing_priority_class_is_noted(loaded):
    result = loaded(pod("p", priorityClassName="high"))
    assert result.records[0].priority == 0
    assert result.notes == [
        "PriorityClass high is not in the files; its pods were given priority 0"
    ]


def test_node_without_allocatable_has_its_capacity(loaded):
    [record] = loaded(manifest("v1", "Node", "n", status={"capacity": {"cpu": 2}})).records
    assert record.allocatable == (("cpu", 2000),)
