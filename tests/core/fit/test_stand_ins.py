"""A claim's stand-in takes devices, but is no pod: not even `app NotIn [x]` selects it."""

from msgspec.structs import replace

from tests.core.constrained import (
    GPUS,
    HOST,
    READABLE,
    allocation,
    apart_from,
    app,
    device_claim,
    devices,
    near,
    spread,
    using,
    with_devices,
)
from tests.core.given import gang, given, nodes, on, pod, urgent


def one_node_with_devices(*records):
    return given(READABLE, GPUS, nodes(1), devices("node-0", 2), *records)


def sharers(**details):
    """Two pods labelled `x`, and the claim that they share."""
    pods = [pod(name, node="node-0", **details) for name in "ab"]
    given_to = {"allocation": allocation("node-0", [0]), "reserved_for": ("uid-a", "uid-b")}
    return [device_claim("link", **given_to), *using("device", app("x", pods), "link")]


def follower():
    return near("!x", app("x", gang("train", 2)), HOST)


def test_shared_claim_does_not_satisfy_an_affinity():
    cluster = one_node_with_devices(follower()).put(sharers())
    assert cluster.plan("train") == []
    assert cluster.put(pod("wanted", node="node-0")).plan("train") == on(0, 0)


def test_claim_that_outlives_its_pods_does_not_satisfy_an_affinity():
    cluster = one_node_with_devices(sharers()).put(follower())
    assert cluster.delete("a").delete("b").plan("train") == []


def test_shared_claim_does_not_repel():
    cluster = one_node_with_devices(apart_from("!x", app("x", gang("train", 1))))
    assert cluster.put(sharers()).plan("train") == on(0)


def test_shared_claim_does_not_count_towards_a_spread():
    def even(name, size):
        return spread("!x", gang(name, size), HOST, min_domains=2)

    cluster = one_node_with_devices(even("wide", 2)).put(sharers())
    assert cluster.put(even("train", 1)).plan("train") == on(0)


def test_claim_that_is_allocated_at_the_barrier_does_not_repel_its_own_gang():
    claim, *_ = records = with_devices(apart_from("!x", app("x", gang("train", 2))))
    cluster = one_node_with_devices(records)
    cluster.filter("train-0")
    cluster.put(replace(claim, allocation=allocation("node-0", [0]), reserved_for=(claim.owner,)))
    cluster.bind("train-0", "node-0")
    assert len(cluster.schedule("train-1").bound()) == 2


def test_freeing_a_shared_claim_does_not_make_up_for_a_pod_that_repels():
    wanting = with_devices(apart_from("!x", app("x", urgent(1, gpus=0))), 2)
    cluster = one_node_with_devices(sharers(), pod("repelling", node="node-0"), wanting)
    assert cluster.evicted() == ["a", "b", "repelling"]
