"""Kueue: its groups of plain pods, and Kueue in front of another controller."""

import pytest

from tests.objects.written import GROUP_LABEL
from tests.workloads.written import Cluster, Workload, loner, marked, names, node, nodes, racks

HOSTNAME = "kubernetes.io/hostname"


def without_pod_group(pods):
    return [marked(item, {GROUP_LABEL: None}) for item in pods]


def test_plain_pods_hold_nothing_while_gated_and_start_when_the_last_gate_lifts():
    group, gates = Workload("kueue-plain"), [{"name": "kueue.x-k8s.io/admission"}]
    cluster = Cluster(nodes(3), group.many("worker", 3, schedulingGates=gates))
    cluster.apply(group.many("worker", 2), loner())
    assert cluster.running == ["loner"]
    assert "not counting 1 with scheduling gates" in cluster.refusal("a-0")
    cluster.delete("loner")
    cluster.apply(group.one("worker", 2))
    assert cluster.running == ["a-0", "a-1", "a-2"]


def test_plain_pod_is_replaced_after_a_sibling_has_succeeded():
    group = Workload("kueue-plain")
    cluster = Cluster(nodes(3), group.many("worker", 3))
    cluster.end("Succeeded", "a-0")
    cluster.end("Failed", "a-1")
    cluster.apply(group.one("worker", 3))
    assert cluster.running == ["a-2", "a-3"]


def test_stateful_set_that_kueue_admits_on_its_first_pod_starts_in_order():
    cluster = Cluster(nodes(3))
    for item in without_pod_group(Workload("kueue-stateful-set").many("worker", 3)):
        cluster.apply(item)
        assert item["metadata"]["name"] in cluster.running


def test_stateful_set_with_a_pod_group_starts_whole():
    db = Workload("kueue-stateful-set")
    cluster = Cluster(nodes(2), db.one("group"), db.many("worker", 3))
    assert cluster.running == []
    cluster.apply(node("late"))
    assert cluster.running == ["a-0", "a-1", "a-2"]


def test_suspended_job_holds_nothing_and_starts_whole_on_the_flavor_that_kueue_gives_it():
    job, spot = Workload("kueue-job"), [node(f"spot-{index}", pool="spot") for index in range(4)]
    group = job.one("group", minResources={"cpu": "64"})
    cluster = Cluster(spot[0], job.one("job", suspend=True), group, loner(requests={"cpu": "64"}))
    assert cluster.running == ["loner"]
    cluster.delete("loner")
    cluster.apply(nodes(4), spot[1:3], job.one("job"))
    cluster.apply(job.many("worker", 4, nodeSelector={"pool": "spot"}))
    assert cluster.running == []
    cluster.apply(spot[3])
    assert sorted(cluster.places.values()) == ["spot-0", "spot-1", "spot-2", "spot-3"]


def test_job_that_kueue_suspends_leaves_its_room_to_the_next():
    low, high = Workload("kueue-job", "low"), Workload("kueue-job", "high")
    cluster = Cluster(nodes(4), low.one("job"), low.one("group"), low.many("worker", 4))
    cluster.apply(low.one("job", suspend=True))
    cluster.terminate(low.many("worker", 4))
    cluster.end("Failed", low.many("worker", 4))
    cluster.apply(high.one("job"), high.one("group"), high.many("worker", 4))
    assert cluster.running == names(high.many("worker", 4))


def test_partly_admitted_job_never_reaches_the_minimum_of_its_pod_group():
    job = Workload("kueue-partial")
    cluster = Cluster(nodes(3), job.one("job"), job.one("group"), job.many("worker", 3))
    assert "3 of 4 members exist" in cluster.refusal("a-0")


def test_partly_admitted_job_is_a_gang_of_what_was_admitted_with_gang_jobs():
    job = Workload("kueue-partial")
    *admitted, last = without_pod_group(job.many("worker", 4))
    cluster = Cluster(nodes(2), job.one("job"), admitted, gang_jobs=True)
    assert cluster.running == []
    cluster.apply(node("late"))
    assert cluster.running == names(admitted)
    cluster.end("Succeeded", admitted)
    cluster.patch(job.one("job"), {"status": {"succeeded": 3}})
    cluster.apply(last)
    assert cluster.running == names(last)


@pytest.mark.parametrize("first_level", ["rack", HOSTNAME])
def test_pods_that_kueue_has_placed_in_different_domains_start_there(first_level):
    job, hosts = Workload("kueue-topology"), ["x0", "y0", "y1"]
    first, *rest = (job.one("worker", i, nodeSelector={HOSTNAME: h}) for i, h in enumerate(hosts))
    first = marked(first, annotations={"kueue.x-k8s.io/podset-required-topology": first_level})
    cluster = Cluster(racks(x=1, y=2), job.one("group"), first, rest)
    assert cluster.places == {"a-0": "x0", "a-1": "y0", "a-2": "y1"}
