"""The Spark operator and spark-submit. A driver creates its executors once it runs."""

import pytest

from tests.core.given import GPU
from tests.workloads.written import Cluster, Workload, asking, loner, merged, names, nodes


def by_spark_submit(name="a", **terms):
    """The PodGroup with the driver, and three executors that take a node each."""
    app = Workload("spark-submit", name)
    return [app.one("group", **terms), app.one("driver")], app.many("executor", 3, first=1)


def by_operator(name="a", file="spark-operator", each=None):
    """Its drivers never ran, so the executors are spark-submit's, in the driver's gang."""
    app = Workload(file, name)
    driver = app.one("driver")
    marks = {key: driver["metadata"].get(key) for key in ("labels", "annotations")}
    spec = {**driver["spec"], **asking(each or {"cpu": "16"})}
    executors = [
        merged(item, {"metadata": marks, "spec": spec}) for item in by_spark_submit(name)[1]
    ]
    return [app.one("group"), driver], executors


def by_operator_in_volcano_mode(name):
    return by_operator(name, "spark-operator-volcano", {"cpu": "16", GPU: "1"})


@pytest.mark.parametrize(
    ("submit", "size", "asks"),
    [
        (by_spark_submit, 3, {GPU: "1"}),
        (by_operator, 1, {"cpu": "16"}),
        (by_operator_in_volcano_mode, 1, {GPU: "6"}),
    ],
)
def test_second_driver_leaves_the_first_ones_executors_their_room(submit, size, asks):
    (first, executors), (second, _) = submit("a"), submit("b")
    cluster = Cluster(nodes(size), first, second, loner(requests=asks))
    assert cluster.running == ["a-driver"]
    assert "minResources is not free" in cluster.refusal("b-driver")
    cluster.apply(executors)
    assert cluster.running == names(first, executors)
    cluster.delete("loner", *cluster.running)
    assert cluster.running == ["b-driver"]


def test_room_of_a_deleted_executor_is_kept_for_as_long_as_the_driver_runs():
    submitted, executors = by_spark_submit()
    cluster = Cluster(nodes(3), submitted, executors, loner())
    cluster.delete(executors[0])
    cluster.wait(120)
    assert cluster.running == names(submitted, executors[1:])


def test_template_that_counts_the_executors_keeps_the_driver_from_starting():
    submitted, _ = by_spark_submit(minMember=4)
    assert "1 of 4 members exist" in Cluster(nodes(3), submitted).refusal("a-driver")


def test_memory_that_the_operator_takes_for_thousandths_of_a_byte_keeps_no_room():
    submitted, executors = by_operator(each={"cpu": "16", "memory": "4Gi"})
    cluster = Cluster(nodes(1), submitted, loner(requests={"memory": "511Gi"}), executors)
    assert cluster.running == ["a-driver", "loner"]
