"""Relations, volumes and devices are judged as far as the files can tell, and no further."""

import pytest

from extender.offline.errors import InputError
from tests.objects.written import REQUIRED
from tests.offline.check.written import NODES, gang, outcomes, text
from tests.offline.manifests.written import (
    GPU,
    claim,
    device_claim,
    device_class,
    device_slice,
    device_template,
    manifest,
    mounting,
    node,
    pod,
    pod_group,
    storage_class,
    template,
    volume,
    workload,
)

HOST = "kubernetes.io/hostname"
SIBLINGS = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"job-name": "g"}}}
DISKS = [storage_class("local"), volume("a", "node-0"), volume("b", "node-1")]
DEVICES = [device_class(), device_slice("node-0", 2), device_slice("node-1", 2)]
FROM_TEMPLATE = [{"name": "gpu", "resourceClaimTemplateName": "t"}]
BY_NAME = [{"name": "gpu", "resourceClaimName": "c"}]
DEFAULT = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}


def small(size, name="g", **spec):
    return gang(name, size, gpus=0, **spec)


def judged(findings):
    """The nodes of the only gang's plan, or None if it would wait."""
    [verdict] = findings.gangs
    assert verdict.unjudged == []
    return sorted(verdict.plan.values()) if findings.fits else None


def test_one_per_node_gang_needs_as_many_nodes(checked):
    apart = {"podAntiAffinity": {REQUIRED: [SIBLINGS]}}
    assert judged(checked(*NODES, *small(2, affinity=apart))) == ["node-0", "node-1"]
    assert judged(checked(*NODES, *small(3, affinity=apart))) is None


def test_spread_members_are_spread(checked):
    even = [SIBLINGS | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
    findings = checked(*NODES, *small(4, topologySpreadConstraints=even))
    assert judged(findings) == ["node-0", "node-0", "node-1", "node-1"]


def test_namespace_selector_is_judged_only_with_every_pod_s_namespace(checked):
    teams = {"matchLabels": {"team": "a"}}
    term = {"topologyKey": HOST, "labelSelector": {}, "namespaceSelector": teams}
    cache = pod("cache", metadata={"namespace": "data"}, nodeName="node-1")
    files = [*NODES, cache, *small(1, affinity={"podAffinity": {REQUIRED: [term]}})]

    def namespace(name, team):
        return manifest("v1", "Namespace", name, metadata={"labels": {"team": team}})

    assert judged(checked(*files, namespace("data", "a"))) == ["node-1"]
    assert judged(checked(*files, namespace("data", "b"))) is None
    for findings in (checked(*files), checked(*files, namespace("other", "a"))):
        assert (findings.fits, findings.gangs[0].unjudged) == (True, ["pod affinity"])
        assert "the files lack Namespace data" in text(findings)


@pytest.mark.parametrize(
    "pair",
    [
        [claim("data", volumeName="v"), volume("v", "node-1")],
        [claim("data"), volume("v", "node-1", claimRef={"namespace": "default", "name": "data"})],
    ],
)
def test_claim_and_volume_are_bound_if_either_names_the_other(checked, pair):
    assert judged(checked(*NODES, *pair, *small(2, volumes=mounting("data")))) == ["node-1"] * 2


def test_volume_is_bound_to_one_claim_only(checked):
    claims = [claim(name, volumeName="a") for name in ("first", "second")]
    findings = checked(*NODES, *DISKS, *claims, *small(1, volumes=mounting("second")))
    assert "PersistentVolumeClaim second is not bound" in findings.gangs[0].reason


def test_each_ephemeral_volume_takes_a_free_volume(checked):
    volumes = [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim("")["spec"]}}}]
    assert judged(checked(*NODES, *DISKS, *small(2, volumes=volumes))) == ["node-0", "node-1"]
    assert judged(checked(*NODES, *DISKS, *small(3, volumes=volumes))) is None
    assert judged(checked(*NODES, *DISKS, pod_group("g", 1), pod("p", "g", volumes=volumes)))


def test_stateful_set_keeps_the_claims_that_exist_and_gets_the_others(checked):
    spec = {"replicas": 2, "podManagementPolicy": "Parallel", "volumeClaimTemplates": [claim("d")]}
    files = [pod_group("g", 2), workload("StatefulSet", "db", template("g"), **spec)]
    [verdict] = checked(*NODES, *DISKS, *files, claim("d-db-0", volumeName="b")).gangs
    assert verdict.plan == {"db-0": "node-1", "db-1": "node-0"}


def test_claim_with_no_class_gets_the_newest_default(checked):
    def default(name, home, year):
        there = [{"matchLabelExpressions": [{"key": HOST, "values": [home]}]}]
        meta = DEFAULT | {"creationTimestamp": f"{year}-01-01T00:00:00Z"}
        return storage_class(name, "a.io/disk", metadata=meta, allowedTopologies=there)

    classes = [default("a", "node-0", 2020), default("b", "node-1", 2021)]
    files = [*NODES, *classes, *small(1, volumes=mounting("data"))]
    assert judged(checked(*files, claim("data", storageClassName=None))) == ["node-1"]
    assert checked(*files, claim("data", storageClassName="")).gangs[0].unjudged == ["volumes"]


def test_attach_limit_counts(checked):
    drivers = [{"name": "a.io/disk", "allocatable": {"count": 1}}]
    limit = manifest("storage.k8s.io/v1", "CSINode", "n", spec={"drivers": drivers})
    files = [node("n"), limit, storage_class("local", "a.io/disk"), claim("a"), claim("b")]
    assert judged(checked(*files, *small(1, volumes=mounting("a")))) == ["n"]
    assert judged(checked(*files, *small(1, volumes=mounting("a", "b")))) is None


def test_claim_that_is_missing_among_others_stops_its_gang(checked):
    findings = checked(*NODES, claim("other"), *small(1, volumes=mounting("data")))
    assert judged(findings) is None
    assert "PersistentVolumeClaim data does not exist" in findings.gangs[0].reason


@pytest.mark.parametrize(
    ("storage", "why"),
    [
        ([], "hold no PersistentVolumeClaim"),
        (DISKS, "hold no PersistentVolumeClaim"),
        ([claim("data")], "lack that class"),
        ([claim("data", volumeName="elsewhere"), *DISKS], "lack the PersistentVolume"),
        ([claim("data"), storage_class("local")], "hold no PersistentVolume;"),
        ([claim("data"), storage_class("local", "a.io", volumeBindingMode=None)], "binds at once"),
    ],
)
def test_volume_that_the_files_cannot_tell_about_is_no_failure(checked, storage, why):
    findings = checked(*NODES, *storage, *small(2, volumes=mounting("data")))
    assert (findings.fits, findings.gangs[0].unjudged) == (True, ["volumes"])
    [note] = findings.notes
    assert note.startswith("volumes were not judged for default/data: ")
    assert why in note


def test_each_member_gets_a_claim_from_each_of_its_templates(checked):
    files = [*NODES, *DEVICES, device_template("t")]
    assert len(judged(checked(*files, *small(4, resourceClaims=FROM_TEMPLATE)))) == 4
    assert judged(checked(*files, *small(5, resourceClaims=FROM_TEMPLATE))) is None
    twice = [*FROM_TEMPLATE, FROM_TEMPLATE[0] | {"name": "second"}]
    assert judged(checked(*files, *small(3, resourceClaims=twice))) is None


def test_members_that_share_a_claim_go_to_one_node(checked):
    files = [*NODES, *DEVICES, device_claim("c", count=2), *small(3, resourceClaims=BY_NAME)]
    assert len(set(judged(checked(*files)))) == 1


def test_class_provides_an_extended_resource(checked):
    files = [node("n", gpus=0), device_class(extendedResourceName=GPU), device_slice("n", 2)]
    assert judged(checked(*files, *gang("g", 2, gpus=1))) == ["n", "n"]
    assert judged(checked(*files, *gang("g", 3, gpus=1))) is None


@pytest.mark.parametrize(
    ("devices", "claims", "lacking"),
    [
        ([], BY_NAME, "ResourceSlice"),
        ([device_template("t"), device_class()], FROM_TEMPLATE, "ResourceSlice"),
        ([device_claim("c"), device_slice("node-0", 1)], BY_NAME, "DeviceClass"),
        (DEVICES, BY_NAME, "ResourceClaim"),
        (DEVICES, FROM_TEMPLATE, "ResourceClaimTemplate"),
    ],
)
def test_device_that_the_files_cannot_tell_about_is_no_failure(checked, devices, claims, lacking):
    findings = checked(*NODES, *devices, *small(2, resourceClaims=claims))
    assert (findings.fits, findings.gangs[0].unjudged) == (True, ["device claims"])
    assert f"the files hold no {lacking};" in text(findings)


def test_request_for_a_class_is_not_judged_without_devices(checked):
    main = {"name": "m", "resources": {"limits": {"deviceclass.resource.kubernetes.io/gpu": 3}}}
    files = [*NODES, *small(1, containers=[main])]
    assert (checked(*files).fits, checked(*files).gangs[0].unjudged) == (True, ["device claims"])
    assert judged(checked(*files, *DEVICES)) is None


def test_devices_of_running_pods_whose_claims_are_missing_are_said_to_count_as_free(checked):
    findings = checked(*NODES, *DEVICES, pod("p", nodeName="node-0", resourceClaims=BY_NAME))
    assert "lack the ResourceClaims of 1 bound pod" in text(findings)


def test_older_device_apis_are_skipped(checked):
    old = device_claim("c") | {"apiVersion": "resource.k8s.io/v1beta1"}
    assert checked(*NODES, old).skipped == {"ResourceClaim.v1beta1.resource.k8s.io": 1}


def test_bad_claim_is_refused_unless_a_cluster_has_accepted_it(checked):
    with pytest.raises(InputError, match=r"ResourceClaim default/c: .*allocationMode"):
        checked(device_claim("c", allocationMode="Some"))
    stored = device_claim("c", {"resourceVersion": "1"}, allocationMode="Some")
    findings = checked(*NODES, *DEVICES, stored, *small(1, resourceClaims=BY_NAME))
    assert (findings.fits, findings.gangs[0].unjudged) == (True, ["device claims"])
    assert "allocationMode" in findings.notes[0]


@pytest.mark.parametrize("volumes", [mounting("data"), [{"name": "d", "iscsi": {}}]])
def test_gangs_that_are_not_judged_wait_for_room_but_not_for_each_other(checked, volumes):
    gangs = [item for name in "abcde" for item in gang(name, 2, gpus=2, volumes=volumes)]
    findings = checked(*NODES, *gangs)
    assert outcomes(findings) == dict.fromkeys("abcd", "fits") | {"e": "waits"}
    assert [len(each.plan) for each in findings.gangs] == [2, 2, 2, 2, 0]
    assert all(each.unjudged == ["volumes"] for each in findings.gangs)
