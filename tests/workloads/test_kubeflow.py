"""The training operator, Trainer and the MPI operator."""

import pytest

from tests.core.given import GPU
from tests.workloads.written import Cluster, Workload, loner, names, node, nodes, renamed


def pytorch_job(file="pytorch", name="a", **terms):
    job = Workload(file, name)
    return [job.one("group", **terms), job.one("master"), *job.many("worker", 3)]


def test_elastic_job_starts_at_its_minimum_and_grows_with_the_cluster():
    cluster = Cluster(pytorch_job(minMember=2, minResources={"cpu": "2", GPU: "16"}), nodes(2))
    assert len(cluster.running) == 2
    cluster.apply(node("late"))
    assert len(cluster.running) == 3


def test_job_whose_pods_all_fail_keeps_its_room_for_their_retries():
    group, *pods = pytorch_job()
    cluster = Cluster(nodes(4), group, pods, loner())
    cluster.end("Failed", pods)
    cluster.wait(10)
    retries = [renamed(item, f"retry-{index}") for index, item in enumerate(pods)]
    cluster.apply(retries)
    assert cluster.running == names(retries)


def test_volcano_mode_is_told_inqueue_before_it_has_created_a_pod():
    group, *pods = pytorch_job("pytorch-volcano")
    cluster = Cluster(nodes(3), group, volcano_status=True)
    assert cluster.phases() == ["Inqueue"]
    cluster.apply(pods)
    assert (cluster.running, cluster.phases()) == ([], [])
    cluster.apply(node("late"))
    assert (len(cluster.running), cluster.phases()[-1]) == (4, "Running")


def test_volcano_mode_is_told_nothing_without_volcano_status():
    group, *_ = pytorch_job("pytorch-volcano")
    assert Cluster(nodes(4), group).phases() == []


def test_volcano_mode_is_let_in_one_job_at_a_time_by_a_quota_that_holds_one():
    hard = {f"requests.{GPU}": "48"}
    quota = {"kind": "ResourceQuota", "metadata": {"name": "team"}, "spec": {"hard": hard}}
    quota["status"] = {"hard": hard, "used": {f"requests.{GPU}": "0"}}
    first, second = (Workload("pytorch-volcano", name).one("group") for name in "ab")
    cluster = Cluster(nodes(8), quota, first, second, volcano_status=True)
    assert cluster.phases().count("Inqueue") == 1
    cluster.delete(first)
    cluster.wait(1)
    assert cluster.phases() == ["Inqueue"]


def test_train_job_waits_for_gpus_that_its_min_resources_leaves_out():
    job = Workload("trainer")
    cluster = Cluster(nodes(3), job.many("node", 4), job.one("group"))
    assert cluster.running == []
    assert f"short of {GPU}" in cluster.refusal("a-node-0-0")
    cluster.apply(node("late"))
    assert len(cluster.running) == 4


def test_train_job_smaller_than_its_runtime_waits_for_gpus_that_it_will_not_use():
    job = Workload("trainer-smaller")
    cluster = Cluster(nodes(1), job.one("group"), job.many("node", 2))
    assert "minResources" in cluster.refusal("a-node-0-0")
    cluster.apply(node("late"))
    assert len(cluster.running) == 2


def test_train_job_whose_nodes_depend_on_an_initializer_never_starts():
    job = Workload("trainer-initializer")
    cluster = Cluster(nodes(3), job.one("group"), job.one("initializer"))
    assert cluster.running == []
    assert "1 of 3 members exist" in cluster.refusal("a-dataset-initializer-0-0")


def mpi_job(file="mpi", **terms):
    """The PodGroup, four workers and the launcher, which has a Job of its own."""
    job = Workload(file)
    return [job.one("group", **terms), *job.many("worker", 4), job.one("launcher")]


@pytest.mark.parametrize("file", ["mpi", "mpi-volcano"])
def test_mpi_launcher_waits_with_its_workers_though_it_would_fit(file):
    cluster = Cluster(nodes(3), mpi_job(file))
    assert cluster.running == []
    cluster.apply(node("late"))
    assert cluster.running == names(mpi_job(file))


def test_mpi_launcher_that_waits_for_ready_workers_keeps_them_from_starting():
    cluster = Cluster(nodes(4), mpi_job()[:-1])
    assert cluster.running == []
    assert "4 of 5 members exist" in cluster.refusal("a-worker-0")


def test_mpi_launcher_that_waits_follows_its_workers_if_min_available_leaves_it_out():
    *rest, launcher = mpi_job(minMember=4, minResources={"cpu": "4", GPU: "24"})
    cluster = Cluster(nodes(4), rest)
    assert cluster.running == names(rest)
    cluster.apply(launcher)
    assert "a-launcher" in cluster.running


def test_mpi_launcher_is_retried_in_the_run_of_its_workers_though_one_has_gone():
    group, gone, *workers, launcher = mpi_job()
    cluster = Cluster(nodes(4), group, gone, workers, launcher)
    cluster.delete(gone)
    cluster.end("Failed", launcher)
    cluster.apply(renamed(launcher, "retry"))
    assert cluster.running == [*names(workers), "retry"]
