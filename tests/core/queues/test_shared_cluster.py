"""Queues beside what else a cluster has: system pods, claims, cpu guarantees and faults."""

import pytest
from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.records import DeviceRequest
from tests.core.constrained import (
    GPUS,
    READABLE,
    allocation,
    device_claim,
    devices,
    using,
    with_devices,
)
from tests.core.given import GPU, START, amounts, given, group, members, nodes, on, pod
from tests.core.teams import of, parent, queue, running, shown, solo, waiting

DEVICE = "deviceclass.resource.kubernetes.io/gpu"
DRA = [*READABLE, GPUS, devices("node-0", 8)]
SHARED = device_claim(
    "s", 2, allocation=allocation("node-0", [0, 1]), reserved_for=("uid-a", "uid-b")
)


def test_reclaim_beside_a_pod_in_no_queue():
    queues, dns = (
        (queue("red", 0), queue("blue", amounts(cpu=8))),
        pod("dns", namespace="kube-system", node="node-0"),
    )
    cluster = given(nodes(1, cpu=9), *queues, solo("red", "a", 0, gpus=0, cpu=8), dns)
    assert cluster.put(solo("blue", "b", gpus=0, cpu=4)).evicted() == ["a"]


def test_borrowed_work_goes_before_a_pod_in_no_queue():
    service = pod("service", gpus=8, namespace="infra", node="node-1")
    cluster = given(
        nodes(2), queue("red", 0), queue("blue", 8), solo("red", "a", 0, age=999), service
    )
    (eviction,) = cluster.put(waiting("blue", "train", priority=1)).take(effects.Evict)
    assert [each.name for each in eviction.victims] == ["a"]


def test_pods_with_claims_that_are_filtered_together_do_not_pass_a_limit():
    red = queue("red", limit=((DEVICE, 1),))
    cluster = given(nodes(1), DRA, red, with_devices([pod("a"), pod("b")]))
    assert [bool(cluster.filter(name).nodes) for name in "aab"] == [True, True, False]
    assert cluster.wait(11).filter("b").nodes


def test_shared_claim_is_charged_to_the_queue_of_its_pods():
    users = using("device", of("red", [pod(name, node="node-0") for name in "ab"]), "s")
    red = queue("red", limit=((DEVICE, 2),), created=1)
    cluster = given(nodes(1), DRA, queue("old"), red, SHARED, users)
    assert not cluster.put(with_devices(of("red", pod("c")), 2)).filter("c").nodes


def test_shared_claim_that_goes_hides_no_borrower():
    users = using("device", [pod(name, node="node-0") for name in "ab"], "s")
    cluster = given(nodes(1), DRA, queue("red", 0), queue("blue", 8, created=1), SHARED, users)
    cluster.delete("a", "b", SHARED).put(solo("red", "borrower", 0))
    assert cluster.put(waiting("blue", "train")).evicted() == ["borrower"]


def test_cpu_guarantee_neither_keeps_nor_reclaims_gpus():
    def full(team):
        queues = queue("web", amounts(cpu=10)), queue("ml", 8)
        return given(nodes(2), *queues, running(team, "a", 0), running(team, "b", 1))

    assert len(full("web").put(waiting("ml", "train")).evicted()) == 1
    assert full("ml").put(waiting("web", "train")).evicted() == []


def test_reclaim_from_a_sibling_and_an_outsider_at_once():
    teams = [queue(name, 16, parent="dept") for name in ("red", "blue")]
    work = [running(team, f"{team}{n}", n) for n, team in enumerate(["red"] * 3 + ["green"] * 2)]
    cluster = given(nodes(5), parent("dept", 32), teams, queue("green", 8), *work)
    evicted = cluster.put(waiting("blue", "train", 2)).evicted()
    assert sorted(name[:3] for name in evicted) == ["gre", "red"]


def test_fault_in_a_parent_does_not_stop_its_children_from_reclaiming():
    queues = parent("dept", 32, 16), queue("red", 16, parent="dept"), queue("green", 0)
    cluster = given(nodes(2), *queues, running("green", "a", 0, 1))
    assert cluster.put(waiting("red", "train")).evicted() == ["a-0", "a-1"]


def test_young_borrowers_do_not_starve_a_guaranteed_pod():
    borrowers = [solo("red", f"r{n}", 0, gpus=1) for n in range(8)]
    queues = queue("red", 0, min_runtime=600), queue("blue", 8)
    cluster = given(nodes(1), *queues, borrowers, solo("blue", "notebook"), reserve_after=30)
    cluster.wait(60).delete("r0").put(of("red", pod("next", gpus=1, created=START + 60)))
    assert cluster.schedule("next").bound() == {}
    assert len(cluster.wait(600).evicted()) == 7


def test_member_in_another_queue_than_its_running_gang_is_refused():
    cluster = given(nodes(3), queue("red"), queue("green"), running("red", "a", 0, 1))
    late = of("green", pod("a-2", "a", gpus=8))
    assert "running members is red" in cluster.put(late).filter("a-2").refusal


def test_restart_grants_no_min_resources_beyond_the_limit():
    driver = of("red", members("spark", 1, on(0), gpus=1))
    terms = group("spark", 1, resources=amounts(gpus=32))
    assert shown(given(nodes(4), queue("red", limit=8), terms, driver))["red"].used[GPU] == 1


@pytest.mark.parametrize(("limit", "passes"), [(5, False), (6, True)])
def test_claim_with_alternatives_is_held_to_the_limit_at_its_largest(limit, passes):
    alternatives = DeviceRequest("gpu", count=6), DeviceRequest("gpu", count=1)
    claim = replace(device_claim("c"), requests=(alternatives,))
    red = queue("red", limit=((DEVICE, limit),))
    cluster = given(nodes(1), DRA, red, claim, using("device", [pod("a")], "c"))
    assert bool(cluster.filter("a").nodes) == passes
