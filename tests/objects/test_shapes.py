import pytest

from extender.core.api.records import HostPort, Requirement, Term, Toleration
from tests.objects.written import REQUIRED, pod, sidecar

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
TERM = {"topologyKey": "zone", "labelSelector": {}}


def requiring(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def pinned_to(node):
    return requiring(
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    )


def test_host_ports_are_those_of_containers_and_sidecars():
    ports = [{"containerPort": 1}, {"hostPort": 53, "protocol": "UDP", "hostIP": "10.0.0.1"}]
    inits = [{"ports": [{"hostPort": 70}]}, sidecar() | {"ports": [{"hostPort": 80}]}]
    shape = pod(containers=[{"ports": ports}], initContainers=inits).shape
    assert shape.ports == (HostPort(53, "UDP", "10.0.0.1"), HostPort(80, "TCP", "0.0.0.0"))


def test_selector_and_tolerations_are_kept():
    tolerations = [{"key": "a", "value": "1", "effect": "NoSchedule"}, {"operator": "Exists"}]
    constraints = pod(nodeSelector={"b": "2", "a": ""}, tolerations=tolerations).shape.constraints
    assert constraints.selector == (("a", ""), ("b", "2"))
    assert constraints.tolerations == (
        Toleration("a", "Equal", "1", "NoSchedule"),
        Toleration(operator="Exists"),
    )


def test_required_node_affinity_keeps_its_terms_even_empty_ones():
    cores = {"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["8"]}]}
    affinity = pod(affinity=requiring(cores, {})).shape.constraints.affinity
    assert affinity == (Term(labels=(Requirement("cores", "Gt", ("8",)),)), Term())


def test_no_terms_differs_from_no_affinity():
    assert pod(affinity=requiring()).shape.constraints.affinity == ()
    assert pod(affinity={"nodeAffinity": {PREFERRED: [{}]}}).shape.constraints.affinity is None


def test_unknown_operator_is_a_problem():
    record = pod(affinity=requiring({"matchExpressions": [{"key": "a", "operator": "Near"}]}))
    assert record.problem.startswith('node affinity operator "Near" is not one of In, ')


def test_daemon_pod_is_pinned_only_until_it_is_bound():
    daemon = {"ownerReferences": [{"kind": "DaemonSet", "name": "d", "controller": True}]}
    waiting = pod(metadata=daemon, affinity=pinned_to("a"))
    pin = Term(fields=(Requirement("metadata.name", "In", ("a",)),))
    assert waiting.shape.constraints.affinity == (pin,)
    one, other = (pod(metadata=daemon, affinity=pinned_to(node), nodeName=node) for node in "ab")
    assert one.shape is other.shape


@pytest.mark.parametrize(
    "source",
    [
        *("awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk"),
        *("iscsi", "portworxVolume", "rbd"),
    ],
)
def test_inline_disk_is_left_to_the_scheduler(source):
    assert pod(volumes=[{"emptyDir": {}}]).shape.unjudged == ()
    assert pod(volumes=[{"emptyDir": {}}, {source: {}}]).shape.unjudged == ("volumes",)


def test_what_the_cache_can_judge_is_not_called_unjudged():
    record = pod(
        affinity={"podAffinity": {REQUIRED: [TERM]}, "podAntiAffinity": {REQUIRED: [TERM]}},
        topologySpreadConstraints=[TERM | {"whenUnsatisfiable": "DoNotSchedule"}],
        volumes=[{"persistentVolumeClaim": {"claimName": "a"}}, {"ephemeral": {}}],
        resourceClaims=[{"name": "gpu", "resourceClaimName": "b"}],
    )
    assert record.shape.unjudged == ()


def test_preferences_and_local_volumes_rule_no_node_out():
    record = pod(
        affinity={"podAffinity": {PREFERRED: [TERM]}, "podAntiAffinity": {REQUIRED: []}},
        topologySpreadConstraints=[{"whenUnsatisfiable": "ScheduleAnyway"}],
        volumes=[{"configMap": {}}, {"projected": {}}, {"hostPath": {}}, {"nfs": {}}, {"csi": {}}],
    )
    assert record.shape == pod().shape
