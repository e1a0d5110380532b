"""The training operator, Trainer and the MPI operator."""

from extender.core.api.records import Dialect
from tests.core.given import GPU
from tests.workloads.written import (
    SMALL,
    WHOLE_NODE,
    Cluster,
    annotated,
    labelled,
    node,
    nodes,
    pod,
    pod_group,
)


def pytorch_job(name, dialect=Dialect.PLUGINS, **terms):
    """The PodGroup, a master and two workers."""
    owner = f"PyTorchJob/{name}"
    terms = {"minMember": 3, "minResources": {"cpu": "12", GPU: "24"}, **terms}
    items = [pod_group(name, owner, dialect, **terms)]
    for role, index in (("master", 0), ("worker", 0), ("worker", 1)):
        marks = annotated(name, role) if dialect is Dialect.VOLCANO else labelled(name)
        items.append(pod(f"{name}-{role}-{index}", WHOLE_NODE, owner, **marks))
    return items


def test_pytorch_jobs_created_side_by_side_run_one_after_the_other():
    cluster = Cluster(nodes(4))
    for pair in zip(pytorch_job("a"), pytorch_job("b"), strict=True):
        cluster.apply(*pair)
    assert sorted(cluster.running) == ["a-master-0", "a-worker-0", "a-worker-1"]
    cluster.delete(*cluster.running)
    assert sorted(cluster.running) == ["b-master-0", "b-worker-0", "b-worker-1"]


def test_elastic_job_starts_at_its_minimum_and_grows_with_the_cluster():
    job = pytorch_job("a", minMember=2, minResources={"cpu": "8", GPU: "16"})
    cluster = Cluster(job, nodes(2))
    assert len(cluster.running) == 2
    cluster.apply(node("late"))
    assert len(cluster.running) == 3


def test_volcano_mode_is_told_inqueue_before_it_has_created_a_pod():
    group, *pods = pytorch_job("a", Dialect.VOLCANO, queue="default")
    cluster = Cluster(nodes(2), group, volcano_status=True)
    assert cluster.phases() == ["Inqueue"]
    cluster.apply(pods)
    assert (cluster.running, cluster.phases()) == ({}, [])
    cluster.apply(node("late"))
    assert (len(cluster.running), cluster.phases()[-1]) == (3, "Running")


def test_volcano_mode_is_told_nothing_without_volcano_status():
    group, *_ = pytorch_job("a", Dialect.VOLCANO)
    assert Cluster(nodes(3), group).phases() == []


def test_priority_class_of_a_pod_group_evicts_nobody():
    job = pytorch_job("a", Dialect.VOLCANO, priorityClassName="system-cluster-critical")
    cluster = Cluster(nodes(3), pod("occupant", WHOLE_NODE), job)
    assert (list(cluster.running), cluster.core.evicted()) == (["occupant"], [])


def train_job_pods(step, count, requests):
    owner = f"Job/tune-{step}-0"
    names = [f"tune-{step}-0-{index}" for index in range(count)]
    return [pod(name, requests, owner, **labelled("tune")) for name in names]


def test_train_job_waits_for_gpus_that_its_min_resources_leaves_out():
    group = pod_group(
        "tune", "TrainJob/tune", minMember=2, minResources={}, scheduleTimeoutSeconds=60
    )
    cluster = Cluster(nodes(1), train_job_pods("node", 2, WHOLE_NODE), group)
    assert cluster.running == {}
    assert f"short of {GPU}" in cluster.refusal("tune-node-0-0")
    cluster.apply(node("late"))
    assert len(cluster.running) == 2


def test_train_job_whose_nodes_depend_on_an_initializer_never_starts():
    group = pod_group("tune", "TrainJob/tune", minMember=3, scheduleTimeoutSeconds=60)
    cluster = Cluster(nodes(3), group, train_job_pods("dataset-initializer", 1, SMALL))
    assert cluster.running == {}
    assert "1 of 3 members exist" in cluster.refusal("tune-dataset-initializer-0-0")


def mpi_job(min_available=3):
    """The PodGroup, two workers and the launcher, which has a Job of its own."""
    counted = min_available - 1
    resources = {"cpu": str(1 + 4 * counted), GPU: str(8 * counted)}
    terms = {"minMember": min_available, "minResources": resources, "scheduleTimeoutSeconds": 0}
    return [
        pod_group("pi", "MPIJob/pi", **terms),
        *(pod(f"pi-worker-{i}", WHOLE_NODE, "MPIJob/pi", **labelled("pi")) for i in range(2)),
        pod("pi-launcher", SMALL, "Job/pi-launcher", **labelled("pi")),
    ]


def test_mpi_launcher_waits_with_its_workers_though_it_would_fit():
    cluster = Cluster(nodes(1), mpi_job())
    assert cluster.running == {}
    cluster.apply(node("late"))
    assert sorted(cluster.running) == ["pi-launcher", "pi-worker-0", "pi-worker-1"]


def test_mpi_launcher_that_waits_for_ready_workers_keeps_them_from_starting():
    cluster = Cluster(nodes(2), mpi_job()[:-1])
    assert cluster.running == {}
    assert "2 of 3 members exist" in cluster.refusal("pi-worker-0")


def test_mpi_launcher_that_waits_follows_its_workers_if_min_available_leaves_it_out():
    *workers, launcher = mpi_job(min_available=2)
    cluster = Cluster(nodes(2), workers)
    assert sorted(cluster.running) == ["pi-worker-0", "pi-worker-1"]
    cluster.apply(launcher)
    assert "pi-launcher" in cluster.running
