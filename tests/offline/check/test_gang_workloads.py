import pytest

from extender.offline.errors import InputError
from tests.offline.check.written import NODES, gang, outcomes, text
from tests.offline.manifests.gang_workloads import (
    job_set,
    leader_worker_set,
    mpi_job,
    owned_by,
    pytorch_job,
    ray_job,
    replicated,
    role,
    stored,
    volcano_job,
    whole_node,
)
from tests.offline.manifests.written import manifest, mounting, node, pod, pod_group, workload

KINDS = [pytorch_job, mpi_job, volcano_job, leader_worker_set, job_set]
RACKS = [node(f"{rack}{n}", labels={"rack": rack}) for rack in "ab" for n in range(3)]
BY_RACK = {"annotations": {"leaderworkerset.sigs.k8s.io/exclusive-topology": "rack"}}


def with_group(kind, size, **fields):
    return [kind(size, **fields), *([pod_group("train", size)] if kind is job_set else [])]


def with_status(api_version, kind, **status):
    return manifest(api_version, kind, "train", status=status)


def member(name, phase="Running", **metadata):
    written = pod(name, "train", gpus=8, nodeName="node-0", status={"phase": phase})
    labels = written["metadata"]["labels"] | metadata.pop("labels", {})
    return stored(written | {"metadata": {"name": name}}, labels=labels, **metadata)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("size", "outcome"), [(2, "fits"), (3, "waits"), (100, "waits")])
def test_gang_workload_fits_whole_or_waits(checked, kind, size, outcome):
    findings = checked(*NODES, *with_group(kind, size))
    assert [(each.outcome, each.minimum) for each in findings.gangs] == [(outcome, size)]
    assert not findings.skipped


@pytest.mark.parametrize(
    "written",
    [
        with_group(pytorch_job, 2, runPolicy={"suspend": True}),
        with_group(mpi_job, 2, runPolicy={"suspend": True}),
        with_group(job_set, 2, suspend=True),
        [workload("Job", "train", whole_node(), parallelism=2, suspend=True)],
    ],
)
def test_suspended_workload_is_checked_as_if_resumed(checked, written):
    findings = checked(*NODES, *written, gang_jobs=True)
    assert outcomes(findings) == {"train": "fits"}
    assert "default/train is suspended, and was checked as if resumed" in text(findings)
    assert not checked(NODES[0], *written, gang_jobs=True).fits


def test_suspended_job_is_resumed_while_its_old_pods_still_end(checked):
    job = workload("Job", "train", whole_node("train"), parallelism=3, suspend=True)
    old = member("old", ownerReferences=owned_by(job), deletionTimestamp="2026-01-01T00:00:00Z")
    [verdict] = checked(*NODES, pod_group("train", 3), stored(job), old).gangs
    assert verdict.pending == 3


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (pytorch_job(9), None),
        (volcano_job(9), None),
        (ray_job(status={"rayClusterName": "c"}), {"ray.io/cluster": "c"}),
        (
            with_status("spark.apache.org/v1", "SparkCluster"),
            {"spark.operator/spark-cluster-name": "train"},
        ),
        (job_set(9), {"jobset.sigs.k8s.io/jobset-name": "train"}),
        (leader_worker_set(9), {"leaderworkerset.sigs.k8s.io/name": "train"}),
    ],
)
def test_workload_with_its_pods_in_the_files_counts_once(checked, written, labels):
    marks = {"labels": labels} if labels else {"ownerReferences": owned_by(written)}
    dump = *NODES, pod_group("train", 1), member("live", **marks)
    [verdict] = checked(*dump, stored(written)).gangs
    assert (verdict.outcome, verdict.placed, verdict.pending) == ("running", 1, 0)
    assert "and not as it is written" in text(checked(*dump, written))


def test_workload_that_is_written_anew_replaces_its_run_that_has_ended(checked):
    written = pytorch_job(100)
    group = stored(pod_group("train", 1), ownerReferences=owned_by(written))
    old = member("old", "Succeeded", ownerReferences=owned_by(written))
    [verdict] = checked(*NODES, group, old, written).gangs
    assert (verdict.outcome, verdict.minimum) == ("waits", 100)


def test_jobs_of_a_suspended_job_set_in_a_dump_are_not_counted_beside_it(checked):
    written = stored(job_set(2, suspend=True))
    job = workload("Job", "train-worker-0", whole_node("train"), suspend=True)
    trainer = stored(manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", "t"))
    dump = trainer, stored(written, ownerReferences=owned_by(trainer)), pod_group("train", 2)
    [verdict] = checked(*NODES, stored(job, ownerReferences=owned_by(written)), *dump).gangs
    assert (verdict.outcome, verdict.pending) == ("fits", 2)


@pytest.mark.parametrize(
    "written",
    [
        pytorch_job(9, status={"conditions": [{"type": "Succeeded", "status": "True"}]}),
        mpi_job(9, status={"conditions": [{"type": "Failed", "status": "True"}]}),
        volcano_job(9, status={"state": {"phase": "Completed"}}),
        job_set(9, status={"terminalState": "Completed"}),
        leader_worker_set(9, metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}),
        ray_job(status={"jobDeploymentStatus": "Complete"}),
        ray_job(status={"jobDeploymentStatus": "ValidationFailed"}),
        with_status(
            "sparkoperator.k8s.io/v1beta2",
            "SparkApplication",
            applicationState={"state": "COMPLETED"},
        ),
        with_status(
            "spark.apache.org/v1",
            "SparkApplication",
            currentState={"currentStateSummary": "ResourceReleased"},
        ),
        with_status("workload.codeflare.dev/v1beta2", "AppWrapper", phase="Succeeded"),
        with_status("flow.volcano.sh/v1alpha1", "JobFlow", state={"phase": "Succeed"}),
    ],
)
def test_workload_that_has_ended_takes_nothing(checked, written):
    assert outcomes(checked(*NODES, stored(written), *gang("mine", 2))) == {"mine": "fits"}


AFTER_LEADER = [{"name": "leader", "status": "Ready"}]
ONE_PER_RACK = {"annotations": {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}}


@pytest.mark.parametrize(
    ("written", "exist"),
    [
        (with_group(mpi_job, 3, launcherCreationPolicy="WaitForWorkersReady"), 2),
        (with_group(leader_worker_set, 3, metadata=BY_RACK), 1),
        (with_group(job_set, 3, startupPolicy={"startupPolicyOrder": "InOrder"}), 1),
        (with_group(job_set, 3, metadata=ONE_PER_RACK), 2),
        (
            with_group(
                job_set,
                3,
                replicatedJobs=[
                    replicated("leader", 1),
                    replicated("worker", 2, dependsOn=AFTER_LEADER),
                ],
            ),
            1,
        ),
        ([volcano_job(0, tasks=[role(2, name="w"), role(1, dependsOn={"name": ["w"]})])], 2),
    ],
)
def test_members_that_come_only_after_others_have_started_do_not_count(checked, written, exist):
    findings = checked(*RACKS, *written)
    assert [each.reason for each in findings.gangs] == [f"{exist} of 3 members exist"]
    assert "left out" in text(findings)


def test_gang_that_follows_an_initializer_outside_it_is_checked(checked):
    jobs = [replicated("leader", 1, whole_node()), replicated("w", 2, dependsOn=AFTER_LEADER)]
    assert checked(*NODES, *with_group(job_set, 2, replicatedJobs=jobs)).fits


def test_exclusive_replicas_each_need_a_whole_domain_of_their_own(checked):
    def replicas(size, count):
        fields = {"replicas": count, "startupPolicy": "LeaderReady", "metadata": BY_RACK}
        return checked(*RACKS, leader_worker_set(size, **fields))

    findings = replicas(1, 3)
    assert sorted(outcomes(findings).values()) == ["fits", "fits", "waits"]
    racks = [{name[0] for name in each.plan.values()} for each in replicas(3, 2).gangs]
    assert sorted(map(sorted, racks)) == [["a"], ["b"]]
    assert not replicas(4, 1).fits


def test_exclusive_sub_groups_each_get_a_domain(checked):
    marks = {"annotations": {"leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology": "rack"}}

    def fits(size):
        group = {"subGroupPolicy": {"subGroupSize": 2}}
        return checked(*RACKS, leader_worker_set(size, group, metadata=marks)).fits

    assert (fits(4), fits(6)) == (True, False)


def loose_job_set(jobs, size=1, pods=None, **fields):
    """As JobSet's own examples are: with no PodGroup and no schedulerName."""
    pods = pods or whole_node(schedulerName=None)
    return job_set(0, replicatedJobs=[replicated("w", size, pods, replicas=jobs)], **fields)


@pytest.mark.parametrize("only", [None, "default/train"])
@pytest.mark.parametrize(("size", "outcome"), [(2, "fits"), (3, "waits")])
def test_job_set_that_declares_no_gang_is_checked_as_one(checked, size, outcome, only):
    findings = checked(*NODES, loose_job_set(size), only=only)
    assert outcomes(findings) == {"train": outcome}
    assert "its pods are scheduled one by one; to start them together, add a" in text(findings)


def test_job_set_in_a_dump_is_taken_for_a_gang_only_if_it_is_named(checked):
    files = *NODES, stored(loose_job_set(2)), *gang("mine", 2)
    assert outcomes(checked(*files)) == {"mine": "fits"}
    assert outcomes(checked(*files, only="default/mine")) == {"mine": "fits"}
    assert outcomes(checked(*files, only="default/train")) == {"train": "fits"}
    namesake = checked(*NODES, stored(loose_job_set(2)), *gang("train", 2), only="default/train")
    assert outcomes(namesake) == {"train": "fits"}


def test_job_set_whose_pods_in_the_dump_are_in_no_gang_is_checked_by_them(checked):
    marks = {"labels": {"jobset.sigs.k8s.io/jobset-name": "train"}}
    bound = stored(pod("a", gpus=8, nodeName="node-0"), **marks)
    b, c = (stored(pod(name, gpus=8), **marks) for name in "bc")
    assert outcomes(checked(*NODES, bound, b, loose_job_set(2))) == {"train": "fits"}
    assert outcomes(checked(*NODES, bound, b, c, loose_job_set(3))) == {"train": "waits"}


def test_job_set_that_is_taken_for_a_gang_is_judged_as_any_gang_is(checked):
    mounts = whole_node(volumes=mounting("data"))
    assert checked(*NODES, loose_job_set(2, pods=mounts)).gangs[0].unjudged == ["volumes"]
    assert not checked(
        *NODES, loose_job_set(2, pods=whole_node(schedulingGates=[{"name": "g"}]))
    ).fits
    assert not checked(*NODES, loose_job_set(2), scheduler_names=("gang-scheduler",)).fits
    both = checked(*NODES, *gang("train", 1), loose_job_set(2))
    assert outcomes(both) == {"train": "fits", "train-jobset": "waits"}


def test_exclusive_job_set_that_declares_no_gang_needs_a_domain_for_each_whole_job(checked):
    def fits(jobs, size):
        return checked(*RACKS, loose_job_set(jobs, size, metadata=ONE_PER_RACK)).fits

    assert (fits(2, 3), fits(1, 4), fits(3, 1)) == (True, False, False)
    with pytest.raises(InputError, match="the limit for one gang is 64"):
        fits(65, 1)


def test_job_set_is_a_gang_for_each_job_under_gang_jobs(checked):
    assert "is split into several gangs" in text(checked(*NODES, loose_job_set(2), gang_jobs=True))
    [verdict] = checked(*RACKS, loose_job_set(1, 2, metadata=ONE_PER_RACK), gang_jobs=True).gangs
    assert verdict.reason == "1 of 2 members exist"


@pytest.mark.parametrize("kind", [pytorch_job, mpi_job, volcano_job])
def test_small_pod_group_of_its_name_does_not_let_a_large_workload_pass(checked, kind):
    group = pod_group("train", 1, "scheduling.volcano.sh/v1beta1")
    [verdict] = checked(*NODES, group, kind(100)).gangs
    assert (verdict.outcome, verdict.minimum) == ("waits", 100)


def test_pod_group_that_the_templates_name_keeps_its_minimum(checked):
    written = pytorch_job(0, pytorchReplicaSpecs={"Worker": role(100, whole_node("train"))})
    [verdict] = checked(*NODES, pod_group("train", 2), written).gangs
    assert (verdict.outcome, verdict.minimum) == ("fits", 2)


@pytest.mark.parametrize(
    "written",
    [
        manifest("hydra.example.com/v1", "Jobset", "x", spec={"flake": "x"}),
        manifest("etl.example.com/v1", "JobSet", "x", spec={"jobs": []}),
        manifest("etl.example.com/v1", "JobFlow", "x"),
        manifest("etl.example.com/v1", "Job", "x", spec={"tasks": [{"notebook": "x"}]}),
        manifest("etl.example.com/v1", "CronJob", "x", spec={"jobTemplate": "nightly"}),
        manifest("db.example.com/v1", "Replicaset", "x", spec={"members": 3}),
        workload("Deployment", "x") | {"kind": "deployment"},
        workload("DaemonSet", "x", {"metadata": "x", "spec": {"containers": ["x"]}}),
        {"kind": "Settings", "metadata": ["x"]},
        stored(workload("Job", "x", suspend=True, parallelism=10**6)),
    ],
)
def test_what_is_no_gang_workload_fails_no_check(checked, written):
    assert outcomes(checked(*NODES, written, *gang("mine", 2))) == {"mine": "fits"}


def test_what_the_files_cannot_tell_of_a_workload_is_noted(checked):
    assert "only if its operator runs with --gang-scheduling" in text(checked(*NODES, mpi_job(2)))
    unnamed = volcano_job(0, tasks=[role(1, whole_node(schedulerName=None))])
    assert "only if the extender serves volcano" in text(checked(*NODES, unnamed))
    assert not checked(*NODES, unnamed, scheduler_names=("gang-scheduler",)).fits
    assert checked(*NODES, mpi_job(2), scheduler_names=("other",)).fits


def cron_job(gang):
    spec = {"jobTemplate": {"spec": {"template": whole_node(gang)}}}
    return manifest("batch/v1", "CronJob", "train", spec=spec)


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        (ray_job(), "a Job for each of its pod templates"),
        (manifest("sparkoperator.k8s.io/v1beta2", "SparkApplication", "train"), "a Job for each"),
        (cron_job("train"), "a Job for each"),
        (workload("Rollout", "train", whole_node("train")), "a Job for each"),
        (manifest("disaggregatedset.x-k8s.io/v1", "DisaggregatedSet", "train"), "a Job for each"),
        (pytorch_job(2) | {"apiVersion": "training.example.com/v1"}, "use kubeflow.org/v1"),
        (pytorch_job(2) | {"apiVersion": "kubeflow.org/v1beta2"}, "use kubeflow.org/v1"),
        (volcano_job(2) | {"apiVersion": "batch.volcano.io/v1"}, "use batch.volcano.sh/v1alpha1"),
    ],
)
def test_gang_workload_that_cannot_be_expanded_is_unusable(checked, written, advice):
    with pytest.raises(InputError, match=f"default/train: .*cannot be expanded.*{advice}"):
        checked(*NODES, written)


def test_cron_job_that_makes_no_gang_or_is_in_the_cluster_is_skipped(checked):
    assert (
        checked(cron_job(None)).skipped == checked(stored(cron_job("g"))).skipped == {"CronJob": 1}
    )
