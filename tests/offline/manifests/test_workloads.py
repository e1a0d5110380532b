import pytest

from extender.core.api.records import Job, Pod, Use
from extender.offline.errors import InputError
from tests.offline.manifests.written import (
    GPU,
    claim,
    pod,
    pods_in,
    storage_class,
    template,
    workload,
)


def names(result):
    return [record.name for record in pods_in(result)]


def owned_by(kind, name, uid="uid-1"):
    return {"ownerReferences": [{"kind": kind, "name": name, "uid": uid, "controller": True}]}


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet"])
@pytest.mark.parametrize(("replicas", "count"), [(None, 1), (0, 0), (3, 3)])
def test_replicas_become_pods(loaded, kind, replicas, count):
    assert len(pods_in(loaded(workload(kind, "w", replicas=replicas)))) == count


@pytest.mark.parametrize(
    ("fields", "count"),
    [
        ({}, 1),
        ({"parallelism": 4}, 4),
        ({"completions": 4}, 1),
        ({"parallelism": 4, "completions": 2}, 2),
        ({"parallelism": 4, "completions": 10, "status": {"succeeded": 7}}, 3),
        ({"parallelism": 4, "status": {"succeeded": 1}}, 0),
        ({"parallelism": 4, "suspend": True}, 0),
        ({"status": {"conditions": [{"type": "Failed", "status": "True"}]}}, 0),
        ({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}, 0),
    ],
)
def test_job_has_the_pods_that_run_at_once(loaded, fields, count):
    assert len(pods_in(loaded(workload("Job", "j", **fields)))) == count


def test_pods_follow_the_template_in_the_workload_s_namespace(loaded):
    job = workload("Job", "j", template("g", gpus=2), metadata={"namespace": "ml"}, parallelism=2)
    one, other = pods_in(loaded(job))
    assert (one.namespace, one.name, other.name) == ("ml", "j-0", "j-1")
    assert (one.memberships[0].name, one.shape.requests) == ("g", ((GPU, 2),))
    assert one.uid != other.uid
    assert (one.owner.kind, one.owner) == ("Job", other.owner)


def test_stateful_set_has_its_ordinals_and_volume_claims(loaded):
    spec = {
        "replicas": 2,
        "ordinals": {"start": 5},
        "volumeClaimTemplates": [claim("data")],
    }
    replaced = template(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "old"}}])
    result = loaded(workload("StatefulSet", "db", replaced, **spec), storage_class("local", "a.io"))
    pods = {each.name: each.uses for each in result.records if isinstance(each, Pod)}
    assert pods == {f"db-{n}": (Use("volume", f"data-db-{n}"),) for n in (5, 6)}


@pytest.mark.parametrize(
    ("kind", "label"),
    [
        ("Job", "job-name"),
        ("Job", "batch.kubernetes.io/controller-uid"),
        ("Deployment", "pod-template-hash"),
        ("StatefulSet", "controller-revision-hash"),
    ],
)
def test_pods_have_the_labels_that_tell_their_workload_from_others(loaded, kind, label):
    one, other = pods_in(loaded(workload(kind, "a"), workload(kind, "b")))
    assert one.labels[label] != other.labels[label]


def test_claims_of_made_pods_are_bounded(loaded):
    volumes = [{"name": f"v{n}", "ephemeral": {}} for n in range(11)]
    with pytest.raises(InputError, match="limit of 1,000,000 claims"):
        loaded(workload("Deployment", "w", template(volumes=volumes), replicas=100_000))
    with pytest.raises(InputError, match="volume's name passes the limit of 253"):
        loaded(workload("Job", "w", template(volumes=[{"name": "v" * 254, "ephemeral": {}}])))


def test_gang_that_its_controller_will_hold_back_is_noted(loaded):
    ordered, suspended = loaded(
        workload("StatefulSet", "a", template("g"), replicas=2),
        workload("StatefulSet", "b", template("g"), replicas=2, podManagementPolicy="Parallel"),
        workload("Job", "c", template("g"), suspend=True),
    ).notes
    assert ordered.startswith("StatefulSet default/a ")
    assert "podManagementPolicy: Parallel" in ordered
    assert suspended == "Job default/c is suspended, so it has no pods"


def test_dump_of_everything_counts_each_pod_once(loaded):
    deployment = workload("Deployment", "web", replicas=2, metadata={"uid": "uid-1"})
    replica_set = workload(
        "ReplicaSet", "web-x", replicas=2, metadata=owned_by("Deployment", "web")
    )
    pods = [pod(name, metadata=owned_by("ReplicaSet", "web-x")) for name in "ab"]
    assert names(loaded(deployment, replica_set)) == ["web-x-0", "web-x-1"]
    assert names(loaded(deployment, replica_set, *pods)) == ["a", "b"]


def test_pods_of_an_earlier_run_do_not_stand_for_the_job(loaded):
    job = workload("Job", "j", metadata={"uid": "uid-2"})
    assert names(loaded(job, pod("old", metadata=owned_by("Job", "j")))) == ["j-0", "old"]


def test_made_pod_never_takes_the_name_of_another(loaded):
    result = loaded(workload("Job", "w"), workload("Deployment", "w"), pod("w-0"))
    assert len(set(names(result))) == 3


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"replicas": "3"}, 'spec.replicas "3" is not a whole number'),
        ({"replicas": -1}, "spec.replicas -1 is negative"),
        ({"replicas": 10**12}, "pass the limit of 200000"),
        ({"pods": {"containers": []}}, "spec.template.spec.containers is missing"),
        ({"pods": template(gpus="lots")}, f'{GPU} limit "lots" is not a quantity'),
    ],
)
def test_bad_workload_is_named(loaded, fields, cause):
    with pytest.raises(InputError, match=f"cluster.yaml, line 1: Deployment default/w.*{cause}"):
        loaded(workload("Deployment", "w", **fields))


def test_job_is_also_a_record_that_its_pods_point_to(loaded):
    made, job = loaded(
        workload("Job", "j", parallelism=2, completions=2, status={"failedIndexes": "0"})
    ).records
    assert job == Job("default", "j", made.owner.uid, size=1, remaining=1)
