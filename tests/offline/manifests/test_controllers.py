"""What is written for each kind of gang workload."""

import pytest

from extender.core.api.records import Dialect, Group, Use
from extender.offline.errors import InputError
from extender.offline.manifests import Outlook, load
from tests.offline.manifests.gang_workloads import (
    job_set,
    leader_worker_set,
    mpi_job,
    pytorch_job,
    replicated,
    role,
    volcano_job,
    whole_node,
)
from tests.offline.manifests.written import (
    GPU,
    claim,
    manifest,
    pod_group,
    pods_in,
    save,
    storage_class,
    template,
    workload,
)

KUBEFLOW, LWS = "training.kubeflow.org/", "leaderworkerset.sigs.k8s.io/"
EXCLUSIVE = {
    "annotations": {f"{of}exclusive-topology": "rack" for of in (LWS, "alpha.jobset.sigs.k8s.io/")}
}


@pytest.fixture
def expanded(tmp_path):
    return lambda *manifests: load([save(tmp_path / "job.yaml", *manifests)], Outlook(("ours",)))


def groups_in(loaded):
    return [record for record in loaded.records if isinstance(record, Group)]


def label(loaded, key):
    return {each.name: each.labels.get(key) for each in pods_in(loaded)}


@pytest.mark.parametrize(
    ("written", "rank", "ranks"),
    [
        (
            pytorch_job(3),
            KUBEFLOW + "replica-index",
            {"train-master-0": "0", "train-worker-0": "0", "train-worker-1": "1"},
        ),
        (
            mpi_job(3, runLauncherAsWorker=True),
            KUBEFLOW + "replica-index",
            {"train-launcher-0": None, "train-worker-0": "1", "train-worker-1": "2"},
        ),
        (
            volcano_job(3),
            "volcano.sh/task-index",
            {"train-master-0": "0", "train-worker-0": "0", "train-worker-1": "1"},
        ),
        (
            leader_worker_set(2, replicas=2),
            LWS + "worker-index",
            {"train-0": "0", "train-0-1": "1", "train-1": "0", "train-1-1": "1"},
        ),
        (
            job_set(0, replicatedJobs=[replicated("w", 2, replicas=2)]),
            "batch.kubernetes.io/job-completion-index",
            {"train-w-0-0": "0", "train-w-0-1": "1", "train-w-1-0": "0", "train-w-1-1": "1"},
        ),
    ],
)
def test_pods_have_their_controller_s_names_and_ranks(expanded, written, rank, ranks):
    assert label(expanded(written), rank) == ranks


@pytest.mark.parametrize(
    ("written", "dialect", "minimum"),
    [
        (pytorch_job(4), Dialect.PLUGINS, 4),
        (pytorch_job(4, runPolicy={"schedulingPolicy": {"minAvailable": 2}}), Dialect.PLUGINS, 2),
        (pytorch_job(4, runPolicy={"schedulingPolicy": {"queue": "ml"}}), Dialect.VOLCANO, 4),
        (mpi_job(4), Dialect.PLUGINS, 4),
        (mpi_job(0, mpiReplicaSpecs={"Launcher": role(), "Worker": role()}), Dialect.PLUGINS, 1),
        (mpi_job(4) | {"apiVersion": "kubeflow.org/v1"}, Dialect.PLUGINS, 4),
        (volcano_job(4), Dialect.VOLCANO, 4),
        (volcano_job(4, minAvailable=3), Dialect.VOLCANO, 3),
        (volcano_job(0, tasks=[role(4, minAvailable=2), role()]), Dialect.VOLCANO, 2),
        (leader_worker_set(4), Dialect.VOLCANO, 4),
        (leader_worker_set(None), Dialect.VOLCANO, 1),
    ],
)
def test_pod_group_has_the_minimum_and_its_resources(expanded, written, dialect, minimum):
    result = expanded(written)
    [group] = groups_in(result)
    assert (group.dialect, group.minimum) == (dialect, minimum)
    assert dict(group.resources)[GPU] == 8 * minimum
    named = {(each.dialect, each.name) for pod in pods_in(result) for each in pod.memberships}
    assert named == {(dialect, group.name)}


@pytest.mark.parametrize(
    ("kind", "field"),
    [("TFJob", "tf"), ("XGBoostJob", "xgb"), ("PaddleJob", "paddle"), ("JAXJob", "jax")],
)
def test_other_kubeflow_jobs_have_the_same_form(expanded, kind, field):
    spec = {f"{field}ReplicaSpecs": {"Worker": role(3)}}
    result = expanded(manifest("kubeflow.org/v1", kind, "a", spec=spec))
    assert (len(pods_in(result)), groups_in(result)[0].minimum) == (3, 3)


def test_only_the_mpi_operator_overwrites_a_template_s_scheduler(expanded):
    def schedulers(written):
        return [each.scheduler for each in pods_in(expanded(written))]

    own, none = role(pods=whole_node(schedulerName="own")), role(1, template())
    assert schedulers(pytorch_job(0, pytorchReplicaSpecs={"Master": own, "Worker": none})) == [
        "own",
        "ours",
    ]
    assert schedulers(mpi_job(0, mpiReplicaSpecs={"Launcher": own})) == ["ours"]
    assert schedulers(volcano_job(0, tasks=[none, role(1)])) == ["volcano", "gang-scheduler"]
    assert schedulers(volcano_job(0, tasks=[none], schedulerName="own")) == ["own"]


def test_gang_that_the_templates_declare_is_left_as_it_is(expanded):
    roles = {"Worker": role(2, whole_node("mine"))}
    result = expanded(pytorch_job(0, pytorchReplicaSpecs=roles), pod_group("mine", 1))
    assert [each.name for each in groups_in(result)] == ["mine"]
    assert {each.memberships[0].name for each in pods_in(result)} == {"mine"}


def test_leader_worker_set_behind_kueue_is_a_gang_by_kueue_s_labels(expanded):
    result = expanded(
        leader_worker_set(3, metadata={"labels": {"kueue.x-k8s.io/queue-name": "team"}})
    )
    [membership] = {each for pod in pods_in(result) for each in pod.memberships}
    assert (membership.dialect, membership.minimum, groups_in(result)) == (Dialect.KUEUE, 3, [])


@pytest.mark.parametrize(("size", "indexes"), [(4, "0011"), (5, "00011")])
def test_leader_is_an_extra_in_the_first_sub_group_if_one_is_left_over(expanded, size, indexes):
    result = expanded(leader_worker_set(size, {"subGroupPolicy": {"subGroupSize": 2}}))
    assert "".join(label(result, LWS + "subgroup-index").values()) == indexes


def test_volcano_job_hands_its_roles_queue_priority_and_partitions_to_its_pod_group(expanded):
    partitions = {"totalPartitions": 2, "partitionSize": 2, "minPartitions": 1}
    tasks = [role(1), role(4, name="w", partitionPolicy=partitions)]
    written = volcano_job(0, tasks=tasks, queue="ml", priorityClassName="system-node-critical")
    result = expanded(written | {"metadata": {"name": "train", "uid": "u1"}})
    [group] = groups_in(result)
    assert (group.name, group.volcano_queue) == ("train-u1", "ml")
    assert (group.minimum, group.roles) == (3, (("default0", 1), ("w", 2)))
    assert [each.name for each in group.sub_groups] == ["w"]
    assert list(label(result, "volcano.sh/partition-id").values()) == [None, "0", "0", "1", "1"]
    assert {each.priority for each in pods_in(result)} == {2_000_001_000}


def test_workloads_of_one_name_are_separate_gangs_as_in_a_cluster(expanded):
    result = expanded(volcano_job(2), pytorch_job(2), workload("Job", "train"))
    assert [each.name for each in groups_in(result)] == ["train-job", "train"]
    assert len({each.owner for each in pods_in(result)}) == 3


MOUNTING = whole_node("train", containers=[{"name": "a", "volumeMounts": [{"name": "data"}]}])


@pytest.mark.parametrize(
    ("written", "claims"),
    [
        (
            leader_worker_set(2, {"volumeClaimTemplates": [claim("data")]}),
            ["data-train-0", "data-train-0-1"],
        ),
        (volcano_job(2, volumes=[{"volumeClaim": claim("")["spec"]}]), ["train-pvc-0"] * 2),
        (
            job_set(
                0,
                replicatedJobs=[replicated("w", 2, MOUNTING)],
                volumeClaimPolicies=[{"templates": [claim("data")]}],
            ),
            ["data-train"] * 2,
        ),
    ],
)
def test_claims_are_made_from_their_templates(expanded, written, claims):
    result = expanded(written, storage_class("local", "a.io"))
    assert [each.uses for each in pods_in(result)] == [(Use("volume", name),) for name in claims]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (pytorch_job(0, pytorchReplicaSpecs=None), "spec.pytorchReplicaSpecs is missing"),
        (mpi_job(0, mpiReplicaSpecs={"Workers": role()}), "Workers is none of the roles"),
        (mpi_job(0, mpiReplicaSpecs={"Worker": role(1)}), "Launcher is missing"),
        (
            pytorch_job(0, pytorchReplicaSpecs={"Worker": {"replicas": 1}}),
            "spec.pytorchReplicaSpecs.Worker.template.spec.containers is missing",
        ),
        (pytorch_job(2, runPolicy={"schedulingPolicy": {"minAvailable": 0}}), "minAvailable 0"),
        (volcano_job(0, tasks=[role()]), "none of its tasks has replicas"),
        (volcano_job(0, tasks=[role("2")]), r'tasks\[0\].replicas "2" is not a whole number'),
        (volcano_job(0, tasks=[role(1, template(gpus="x"))]), r"tasks\[0\].template: .* quantity"),
        (job_set(0, replicatedJobs=[]), "spec.replicatedJobs is missing"),
        (job_set(0, replicatedJobs=[replicated("a", 1)] * 2), "name is used twice"),
        (leader_worker_set(0), "size 0 is not a positive number"),
        (
            job_set(0, metadata=EXCLUSIVE, replicatedJobs=[replicated("a", 1, replicas=65)]),
            "the limit for one gang is 64",
        ),
        (leader_worker_set(1, metadata=EXCLUSIVE, replicas=1001), "for one workload is 1,000"),
        (pytorch_job(10**30), "PodGroup: spec.minMember"),
        (mpi_job(10**9), "pass the limit of 200000"),
        (volcano_job(10**9), "pass the limit of 200000"),
        (leader_worker_set(10**9), "pass the limit of 200000"),
        (leader_worker_set(1, replicas=10**9), "limit of 20,000"),
        (leader_worker_set(10**9, {"subGroupPolicy": {"subGroupSize": 1}}), "limit of 20,000"),
        (job_set(0, replicatedJobs=[replicated("a", 0, replicas=10**9)]), "limit of 20,000"),
        (
            leader_worker_set(1, {"workerTemplate": whole_node(hostname="x" * 2**20)}, replicas=40),
            "limit of 33,554,432 bytes",
        ),
    ],
)
def test_bad_or_boundless_workload_is_named(expanded, written, cause):
    with pytest.raises(InputError, match=f"line 1: {written['kind']} default/train.*({cause})"):
        expanded(written)


def test_labels_that_ranked_pods_repeat_are_bounded(expanded):
    pods = template(metadata={"labels": {f"k{n}": "" for n in range(200)}})
    with pytest.raises(InputError, match="limit of 20,000,000 labels"):
        expanded(volcano_job(0, tasks=[role(150_000, pods)]))


def test_nothing_is_foreseen_for_a_dump_that_only_backs_a_replay(loaded):
    result = loaded(pytorch_job(2), workload("Job", "j", suspend=True))
    assert (pods_in(result), result.skipped) == ([], {"PyTorchJob": 1})


@pytest.mark.parametrize("kind", ["PytorchJob", "pytorchjob", "PyTorchJob.", " PyTorchJob"])
def test_misspelt_kind_is_not_skipped(expanded, kind):
    with pytest.raises(InputError, match="did you mean PyTorchJob"):
        expanded(pytorch_job(2) | {"kind": kind})


@pytest.mark.parametrize("written", [volcano_job(2), workload("Job", "j", whole_node("train"))])
def test_misspelt_job_that_makes_a_gang_is_not_skipped(expanded, written):
    with pytest.raises(InputError, match="did you mean Job"):
        expanded(written | {"kind": "job"})
