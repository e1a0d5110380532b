"""JobSet: several Jobs under one PodGroup, which its user writes."""

from tests.workloads.written import GRACE, Cluster, Workload, loner, names, node, nodes, renamed


def pods(attempt=0):
    job_set = Workload("jobset", attempt=attempt)
    items = [job_set.one("x"), *job_set.many("y", 3)]
    return [renamed(item, f"{item['metadata']['name']}-try{attempt}") for item in items]


def started(size=4):
    cluster = Cluster(nodes(size), Workload("jobset").one("group"), pods())
    assert cluster.running == names(pods())
    return cluster


def test_retry_runs_after_a_sibling_job_has_ended():
    cluster, (x, y, *rest) = started(), pods()
    cluster.end("Succeeded", x)
    cluster.end("Failed", y)
    cluster.apply(renamed(y, "retry"))
    assert cluster.running == [*names(rest), "retry"]


def test_restart_gives_no_split_warning():
    cluster, (x, y, *rest) = started(), pods()
    cluster.end("Failed", y)
    cluster.terminate(rest, x)
    for item in (y, *rest, x):
        cluster.wait(GRACE // 4)
        cluster.delete(item)
    cluster.apply(pods(attempt=1))
    cluster.wait(GRACE)
    assert cluster.running == names(pods(attempt=1))
    assert not cluster.was_split()


def test_member_that_is_lost_and_not_replaced_gives_a_split_warning():
    cluster = started()
    cluster.delete(pods()[1])
    cluster.wait(90)
    assert cluster.was_split()


def test_restart_needs_the_whole_minimum_again():
    cluster = started()
    cluster.delete(pods())
    cluster.apply(loner(), pods(attempt=1))
    assert cluster.running == ["loner"]
    cluster.apply(node("late"))
    assert cluster.running == names(pods(attempt=1), loner())


def test_restart_does_not_count_on_a_pod_of_the_attempt_before():
    cluster, (x, *rest) = started(), pods()
    cluster.terminate(x)
    cluster.delete(rest)
    cluster.apply(pods(attempt=1))
    assert cluster.running == names(x)
    cluster.delete(x)
    assert cluster.running == names(pods(attempt=1))
