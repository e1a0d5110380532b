"""The Spark operator and spark-submit. A driver creates its executors once it runs."""

import pytest

from extender.core.api.records import Dialect
from tests.workloads.written import Cluster, annotated, labelled, nodes, pod, pod_group


def application(group, marks, each):
    """The PodGroup with the driver, and two executors."""
    app = group["metadata"]["name"].split("-")[0]
    executors = [pod(f"{app}-exec-{n}", each, f"Pod/{app}-driver", **marks) for n in (1, 2)]
    return [group, pod(f"{app}-driver", each, **marks)], executors


def by_operator(app, each, **terms):
    group = pod_group(f"{app}-pg", f"SparkApplication/{app}", **terms)
    return application(group, labelled(f"{app}-pg"), each)


def by_spark_submit(app, each, **template):
    group = pod_group(f"{app}-podgroup", dialect=Dialect.VOLCANO, **template)
    return application(group, annotated(f"{app}-podgroup"), each)


@pytest.mark.parametrize("submit", [by_operator, by_spark_submit])
def test_second_driver_leaves_the_first_ones_executors_their_room(submit):
    terms = {"each": {"cpu": "2"}, "minMember": 1, "minResources": {"cpu": "6"}}
    (first, executors), (second, _) = submit("a", **terms), submit("b", **terms)
    cluster = Cluster(nodes(1), first, second, pod("loner", {"cpu": "3"}))
    assert list(cluster.running) == ["a-driver"]
    assert "minResources is not free" in cluster.refusal("b-driver")
    cluster.apply(executors)
    assert list(cluster.running) == ["a-driver", "a-exec-1", "a-exec-2"]
    cluster.delete(*cluster.running)
    assert list(cluster.running) == ["b-driver"]


@pytest.mark.parametrize("template", [{}, {"queue": "default"}])
def test_spark_submit_needs_no_min_member_in_its_template(template):
    assert len(Cluster(nodes(1), *by_spark_submit("a", {"cpu": "2"}, **template)).running) == 3


def test_template_that_counts_the_executors_keeps_the_driver_from_starting():
    submitted, _ = by_spark_submit("a", {"cpu": "2"}, minMember=3)
    assert "1 of 3 members exist" in Cluster(nodes(1), submitted).refusal("a-driver")


def test_memory_that_the_operator_takes_for_thousandths_of_a_byte_keeps_no_room():
    each, resources = {"cpu": "1", "memory": "8Gi"}, {"cpu": "3", "memory": "24576m"}
    submitted, executors = by_operator("a", each, minMember=1, minResources=resources)
    cluster = Cluster(nodes(1), submitted, pod("loner", {"memory": "24Gi"}), executors)
    assert list(cluster.running) == ["a-driver", "loner"]
