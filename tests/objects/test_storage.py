import pytest

from extender.core.api.records import Requirement, Term, VolumeClaim, VolumeSpec
from extender.objects import storage
from tests.objects.claimed import EXPRESSION, OWNED
from tests.objects.written import raw

A_IS_B = Requirement("a", "In", ("b",))
BOUND = {"pv.kubernetes.io/bind-completed": "yes"}
SELECTED = {"volume.kubernetes.io/selected-node": "n"}
DELETED = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


def written(metadata, phase, spec):
    meta = {"name": "x"} | (metadata or {})
    return raw({"metadata": meta, "spec": spec, "status": {"phase": phase}})


def claim(metadata=None, phase="", **spec):
    return storage.decode_volume_claim(written(metadata, phase, spec))


def volume(metadata=None, phase="Available", **spec):
    return storage.decode_volume(written(metadata, phase, spec))


def storage_class(**fields):
    return storage.decode_storage_class(raw({"metadata": {"name": "x"}} | fields))


def test_unbound_claim_keeps_all_that_it_asks_for():
    record = claim(
        {"annotations": SELECTED},
        storageClassName="fast",
        accessModes=["ReadWriteOnce", "ReadOnlyMany"],
        volumeMode="Block",
        volumeAttributesClassName="gold",
        resources={"requests": {"storage": "1Ki"}},
        selector={"matchLabels": {"a": "b"}},
    )
    modes = ("ReadOnlyMany", "ReadWriteOnce")
    assert record.wants == VolumeSpec("fast", 1024, modes, True, "gold", (A_IS_B,))
    assert record.selected_node == "n"


def test_claim_is_bound_only_with_both_a_volume_and_the_annotation():
    bound = claim({"annotations": BOUND | SELECTED}, volumeName="v")
    assert bound == VolumeClaim("default", "x", "v")
    assert claim(volumeName="v").wants
    assert claim({"annotations": BOUND}).wants


@pytest.mark.parametrize("name", ["old", ""])
def test_beta_annotation_wins_over_the_class_field(name):
    meta = {"annotations": {"volume.beta.kubernetes.io/storage-class": name}}
    assert claim(meta, storageClassName="new").wants.storage_class == name
    assert volume(meta, storageClassName="new").offers.storage_class == name


def test_claim_keeps_what_can_stop_a_pod():
    record = claim(OWNED | DELETED, "Lost", accessModes=["ReadWriteOncePod"])
    assert (record.is_lost, record.terminating, record.is_exclusive) == (True, True, True)
    assert record.owner == "uid-p"
    assert claim({"ownerReferences": [{"kind": "StatefulSet", "controller": True}]}).owner == ""


def test_only_a_free_volume_offers_itself_and_keeps_its_labels():
    labels = {"labels": {"a": "b"}}
    free = volume(labels, capacity={"storage": "1k"})
    assert (free.offers, free.labels) == (VolumeSpec(size=1000), {"a": "b"})
    promised = volume(labels, claimRef={"namespace": "ml", "name": "c"})
    for each in (promised, volume(labels, "Pending"), volume(labels | DELETED)):
        assert (each.offers, each.labels) == (None, {})


@pytest.mark.parametrize(
    ("phase", "named"),
    [("Available", ("ml", "c")), ("Bound", ("ml", "c")), ("Released", None), ("Failed", None)],
)
def test_volume_names_its_claim_until_it_is_released(phase, named):
    assert volume(phase=phase, claimRef={"namespace": "ml", "name": "c"}).claim == named


@pytest.mark.parametrize(("label", "zones"), [("b__a", [("a", "b")]), ("a__", []), ("", [])])
def test_zone_label_lists_zones_unless_one_is_empty(label, zones):
    record = volume({"labels": {"topology.kubernetes.io/zone": label}}, "Bound")
    assert [each.values for each in record.zones] == zones


def test_volume_s_affinity_ignores_fields_as_the_scheduler_does():
    def affinity(**term):
        return volume(nodeAffinity={"required": {"nodeSelectorTerms": [term]}}).affinity

    assert affinity(matchExpressions=[EXPRESSION], matchFields=[EXPRESSION]) == (Term((A_IS_B,)),)
    assert affinity(matchFields=[EXPRESSION]) is None
    assert affinity(matchExpressions=[EXPRESSION]) is affinity(matchExpressions=[EXPRESSION])


def test_in_tree_disk_has_the_driver_that_it_was_migrated_to():
    assert volume(csi={"driver": "d"}).driver == "d"
    assert volume(nfs={}).driver == ""
    assert volume(awsElasticBlockStore={}).driver == "ebs.csi.aws.com"
    assert storage_class(provisioner="kubernetes.io/aws-ebs").provisioner == "ebs.csi.aws.com"


def test_class_says_whether_when_and_where_it_makes_volumes():
    plain = storage_class(provisioner="kubernetes.io/no-provisioner", allowedTopologies=[])
    assert (plain.provisioner, plain.waits_for_consumer, plain.topologies) == ("", False, None)
    late = storage_class(
        volumeBindingMode="WaitForFirstConsumer",
        allowedTopologies=[{"matchLabelExpressions": [{"key": "a", "values": ["b"]}]}],
    )
    assert (late.waits_for_consumer, late.topologies) == (True, (Term((A_IS_B,)),))


def test_driver_without_a_count_has_no_limit():
    drivers = [{"name": "b", "allocatable": {"count": 0}}, {"name": "a"}]
    assert storage.decode_csi_node(written({}, "", {"drivers": drivers})).limits == (("b", 0),)


def test_driver_says_whether_it_tracks_capacity():
    assert storage.decode_csi_driver(written({}, "", {"storageCapacity": True})).tracks_capacity
