import pytest

from extender.core.api.records import Dialect, Membership, Owner, Phase, Pod
from extender.objects.pods import decode_pod
from tests.objects.written import FULL_POD, GROUP_LABEL, pod, raw

NEW_YEAR = 1_767_225_600


def test_record_has_what_decisions_need():
    record = decode_pod(raw(FULL_POD))
    assert (record.namespace, record.name, record.uid) == ("ml", "train-0", "uid-0")
    assert (record.version, record.created, record.started) == (4711, NEW_YEAR, NEW_YEAR + 60)
    assert record.labels == FULL_POD["metadata"]["labels"]
    assert record.owner == Owner("Job", "train", "uid-job")
    assert (record.memberships, record.role) == ((Membership(Dialect.PLUGINS, "train"),), "worker")
    assert (record.scheduler, record.node, record.phase) == ("gangs", "node-1", Phase.RUNNING)
    assert (record.priority, record.preempts, record.lifetime) == (100, False, 600)
    assert record.shape.requests == (("cpu", 2110), ("memory", 2**30))
    assert record.problem == ""


def test_env_managed_fields_and_other_annotations_are_not_kept():
    assert "private" not in repr(decode_pod(raw(FULL_POD)))


def test_pod_from_a_file_gets_a_namespace_and_a_stable_uid():
    assert pod().namespace == "default"
    assert pod().uid == pod(metadata={"namespace": "default"}).uid
    assert pod().uid != pod(metadata={"namespace": "other"}).uid
    assert pod().pending


@pytest.mark.parametrize("version", ["", "abc", "-1", "9" * 30, "\u00b2"])
def test_opaque_resource_version_is_zero(version):
    assert pod(metadata={"resourceVersion": version}).version == 0


def test_gated_and_terminating_pods_are_not_pending():
    assert pod(schedulingGates=[{"name": "kueue"}]).gated
    assert pod(metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}).terminating
    assert pod(schedulingGates=[], metadata={"deletionTimestamp": None}).pending


def test_start_time_is_kept_only_with_a_lifetime():
    assert pod(status={"startTime": "2026-01-01T00:00:00Z"}).started == 0


def test_refusal_is_the_message_of_an_unbound_pod_that_no_gate_holds():
    def status(reason):
        condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": "full"}
        return {"conditions": [condition], "nominatedNodeName": "n"}

    refused = pod(status=status("Unschedulable"))
    assert (refused.refusal, refused.nominated) == ("full", "n")
    assert pod(status=status("SchedulingGated")).refusal is None
    assert pod(status=status("Unschedulable"), nodeName="n").refusal is None
    assert pod().refusal is None


@pytest.mark.parametrize(
    ("spec", "key"),
    [
        ({"schedulingGroup": {"podGroupName": "g"}}, "g"),
        ({"workloadRef": {"name": "w", "podGroup": "g", "podGroupReplicaKey": "1"}}, "w/g/1"),
    ],
)
def test_pod_is_in_a_native_gang_only_if_it_is_in_none_of_ours(spec, key):
    native, ours = pod(**spec), pod(labels={GROUP_LABEL: "train"}, **spec)
    assert (native.native_gang, native.rare.native_group) == (True, key)
    assert (ours.native_gang, ours.rare.native_group, len(ours.memberships)) == (False, "", 1)


def test_bound_pod_is_unready_until_it_is_ready_or_has_ended():
    def ready(status):
        return {"conditions": [{"type": "Ready", "status": status}]}

    assert pod(nodeName="n", status={"phase": "Pending"}).unready
    assert not pod(nodeName="n").unready
    assert pod(nodeName="n", status=ready("Unknown")).unready
    assert not pod(nodeName="n", status=ready("True")).unready
    assert not pod(nodeName="n", status={"phase": "Failed"}).unready
    assert not pod().unready


def test_pods_with_nothing_rare_share_the_default():
    assert pod().rare is decode_pod(raw(FULL_POD)).rare is Pod("ml", "p", "uid").rare


def test_terminating_pod_keeps_its_grace_period():
    assert pod(metadata={"deletionGracePeriodSeconds": 30}).rare.grace == 30
