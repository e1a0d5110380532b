"""Claimed devices, which kube-scheduler allocates before the barrier and never preempts for."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Deallocate
from extender.core.api.records import Device, DeviceClass, DeviceRequest
from tests.core.constrained import (
    DRIVER,
    GPUS,
    READABLE,
    allocation,
    device_claim,
    devices,
    using,
    with_devices,
)
from tests.core.given import GPU, START, gang, given, group, nodes, on, pod


def equipped(counts, *records, **settings):
    slices = [devices(f"node-{index}", count) for index, count in enumerate(counts)]
    return given(READABLE, GPUS, nodes(len(counts), gpus=0), slices, *records, **settings)


def of_model(node, model, count):
    return devices(node, count, attributes=((f"{DRIVER}/model", model),))


def model_is(name):
    return (f"device.attributes['{DRIVER}'].model == '{name}'",)


def test_two_gangs_do_not_take_half_of_the_devices_each():
    first, second = with_devices(gang("a", 3)), with_devices(gang("b", 3, created=START + 1))
    cluster = equipped([2, 2], first, second)
    assert (len(cluster.plan("a")), cluster.plan("b")) == (3, [])
    assert "1 of 3 members fit" in cluster.filter("b-0").refusal


def test_reserved_devices_are_kept_from_an_ordinary_pod():
    cluster = equipped([1, 2], with_devices(gang("train", 1), 2), with_devices(pod("solo")))
    assert cluster.filter("solo").nodes == on(0)


def test_member_whose_claim_is_allocated_at_the_barrier_is_not_counted_twice():
    claim, *_ = records = with_devices(gang("train", 2))
    cluster = equipped([2], records)
    cluster.filter("train-0")
    cluster.put(replace(claim, allocation=allocation("node-0", [0]), reserved_for=(claim.owner,)))
    cluster.bind("train-0", "node-0")
    assert len(cluster.schedule("train-1").bound()) == 2


def test_selector_picks_the_nodes_with_that_model():
    slices = [of_model("node-0", "a100", 8), of_model("node-1", "h100", 8)]
    cluster = equipped([0, 0], slices, with_devices(gang("train", 2), where=model_is("h100")))
    assert (cluster.plan("train"), cluster.explain("train").unjudged) == (on(1, 1), [])


def test_selector_that_cannot_be_evaluated_is_unjudged():
    cluster = equipped([1], with_devices(gang("train", 1), where=("device.nonsense()",)))
    assert (cluster.plan("train"), cluster.explain("train").unjudged) == (on(0), ["device claims"])


def test_request_for_all_needs_a_node_with_none_taken():
    tenant = with_devices(pod("tenant", node="node-0"))
    assert equipped([4, 4, 2], tenant, with_devices(gang("all", 2), 0)).plan("all") == on(1, 2)


def test_first_available_falls_back_to_the_model_that_exists():
    wish = tuple(DeviceRequest("gpu", model_is(name)) for name in ("b200", "h100"))
    train = with_devices(gang("train", 2), requests=(wish,))
    cluster = equipped([0, 0], of_model("node-1", "h100", 2), train)
    assert (cluster.plan("train"), cluster.explain("train").unjudged) == (on(1, 1), [])


def one_large_or_two_small(records):
    wish = (DeviceRequest("gpu", model_is("h100"), 1), DeviceRequest("gpu", model_is("a100"), 2))
    return [
        of_model("node-0", "h100", 4),
        of_model("node-1", "a100", 4),
        *with_devices(records, requests=(wish,)),
    ]


def test_alternatives_of_different_sizes_are_counted_by_what_each_node_has():
    assert equipped([0, 0], one_large_or_two_small(gang("train", 7))).plan("train") == []
    cluster = equipped([0, 0], one_large_or_two_small(gang("train", 6)), with_devices(pod("solo")))
    assert (cluster.plan("train"), cluster.explain("train").unjudged) == (on(0, 0, 0, 0, 1, 1), [])
    assert cluster.filter("solo").cause == "Reserved"


def test_gang_preempts_for_the_alternative_that_it_will_get():
    tenants = with_devices([pod(f"t-{index}", node="node-1") for index in range(4)])
    cluster = equipped([0, 0], tenants, one_large_or_two_small(gang("urgent", 5, priority=10)))
    assert len(cluster.evicted()) == 2


def test_falling_back_on_the_same_node_is_unjudged_and_a_plan_that_it_overbooks_backs_off():
    wish = (DeviceRequest("gpu", count=2), DeviceRequest("gpu", count=1))
    claim, *_ = records = with_devices(gang("train", 2), requests=(wish,))
    cluster = equipped([2], records).schedule("train-0")
    assert cluster.explain("train").unjudged == ["device claims"]
    cluster.put(
        replace(claim, allocation=allocation("node-0", [0, 1]), reserved_for=(claim.owner,))
    )
    assert cluster.explain("train").state == "backing-off"


def test_shared_claim_is_counted_once_and_puts_its_members_on_one_node():
    train = using("device", gang("train", 3, cpu=20), "link")
    cluster = equipped([1, 1], pod("tenant", cpu=10, node="node-0"), device_claim("link"), train)
    assert cluster.plan("train") == on(1, 1, 1)


def test_allocated_claim_pins_its_pod():
    claim = device_claim("mine", allocation=allocation("node-1", [0]))
    assert equipped([1, 1], claim, using("device", gang("g", 1), "mine")).plan("g") == on(1)


def test_extended_resource_of_a_class_is_room_and_is_shared_with_claims():
    provider = DeviceClass("gpu", extended_resource=GPU)
    tenant = with_devices(pod("tenant", node="node-0"))
    assert equipped([8, 8], provider, tenant, gang("g", 1, gpus=8)).plan("g") == on(1)


def test_slice_of_an_older_generation_does_not_count():
    newer = replace(devices("node-0", 1), name="newer", generation=1)
    assert equipped([4], newer, with_devices(gang("train", 2))).plan("train") == []


def test_partitioned_devices_are_unjudged():
    parts = replace(devices("node-0", 0), devices=(Device("half", is_irregular=True),))
    cluster = equipped([0], parts, with_devices(gang("train", 1)))
    assert cluster.explain("train").unjudged == ["device claims"]


def test_gang_preempts_for_devices_once_and_waits_for_the_claims_to_be_freed():
    *claims, _, _ = tenants = with_devices([pod(f"t-{i}", node=f"node-{i}") for i in range(2)], 4)
    cluster = equipped([4, 4], tenants, with_devices(gang("urgent", 1, priority=10), 4))
    (victim,) = cluster.evicted()
    cluster.delete(victim).wait(30)
    assert (cluster.evicted(), cluster.plan("urgent")) == ([], [])
    assert cluster.restarted().evicted() == []
    assert len(cluster.delete([c for c in claims if c.name == victim]).plan("urgent")) == 1


@pytest.mark.parametrize("in_gang", [False, True])
def test_devices_of_a_shared_claim_are_preempted_for_with_all_of_its_pods_or_not_at_all(in_gang):
    def evicted(priority):
        users = [
            pod(n, "v" * in_gang, node="node-0", priority=p) for n, p in (("a", 0), ("b", priority))
        ]
        claim = device_claim(
            "both", allocation=allocation("node-0", [0]), reserved_for=("uid-a", "uid-b")
        )
        urgent = with_devices(gang("urgent", 1, priority=10))
        cluster = equipped([1], claim, group("v", 1), using("device", users, "both"), urgent)
        return cluster.wait(60).evicted()

    assert (evicted(1), evicted(10)) == (["a", "b"], [])


def test_devices_of_a_lost_member_are_kept_for_its_replacement():
    claim, *_ = records = with_devices(gang("train", 2, on=on(0, 1)))
    cluster = equipped([1, 1], records, with_devices(gang("rival", 1)))
    assert cluster.delete("train-0").delete(claim).plan("rival") == []


def test_claim_that_a_failed_plan_left_allocated_is_given_back_once_also_after_a_restart():
    claim, *_ = records = with_devices(gang("train", 2, timeout=5))
    cluster = equipped([1, 1], records).schedule("train-0").wait(5.5)
    cluster.put(replace(claim, allocation=allocation("node-0", [0]), version=7)).wait(1)
    assert [(each.claim.name, each.version) for each in cluster.take(Deallocate)] == [
        ("train-0", 7)
    ]
    assert len(cluster.delete(devices("node-1", 1)).restarted().take(Deallocate)) == 1


def test_claim_that_somebody_else_had_allocated_is_left_alone():
    claim = device_claim("mine", allocation=allocation("node-0", [0]))
    cluster = equipped([1], claim, using("device", gang("g", 2, cpu=64), "mine"))
    assert cluster.wait(100).take(Deallocate) == []


def test_pool_that_lacks_a_slice_is_unjudged_until_it_comes():
    first = replace(devices("node-0", 1), slices_in_pool=2)
    cluster = equipped([0], first, with_devices(gang("train", 1)))
    assert cluster.explain("train").unjudged == ["device claims"]
    second = replace(first, name="second", devices=(Device("other"),))
    assert cluster.put(second).explain("train").unjudged == []


def occupied(*more):
    tenant = with_devices(pod("tenant", node="node-0"), 2)
    return equipped([2, 0], tenant, *more).put(with_devices(gang("urgent", 1, priority=10), 2))


def test_odd_device_on_another_node_does_not_stop_preemption():
    odd = replace(devices("node-1", 0), devices=(Device("tainted", is_irregular=True),))
    assert occupied(odd).evicted() == ["tenant"]


def test_replacement_of_a_victim_may_not_take_back_the_devices_of_its_named_claim():
    claim = device_claim("mine", allocation=allocation("node-0", [0]), reserved_for=("uid-old",))
    old, new = using("device", [pod("old", node="node-0"), pod("new")], "mine")
    cluster = equipped([1], claim, old, with_devices(gang("urgent", 1, priority=10)))
    assert (cluster.evicted(), cluster.put(new).filter("new").cause) == (["old"], "Reserved")


def test_each_gang_and_each_ordinary_pod_that_shares_a_claim_needs_room_for_it():
    sharers = using("device", [pod("a"), pod("b"), *gang("late", 2)], "link")
    cluster = equipped([1], with_devices(gang("first", 1))).put(device_claim("link"), sharers)
    assert [cluster.filter(name).cause for name in ("a", "b", "late-1")] == [
        "Reserved",
        "Reserved",
        "NoRoom",
    ]


def test_devices_of_pods_that_are_stuck_terminating_are_not_waited_for_for_ever():
    stuck = [pod(name, node="node-1", terminating=True, gone_by=START + 30) for name in "ab"]
    given_to = {"allocation": allocation("node-1", [0, 1]), "reserved_for": ("uid-a", "uid-b")}
    cluster = occupied(
        devices("node-1", 2), device_claim("s", **given_to), using("device", stuck, "s")
    )
    assert (cluster.wait(100).evicted(), cluster.wait(60).evicted()) == ([], ["tenant"])


def test_claim_that_a_dead_scheduler_left_reserved_is_given_back_before_its_member_may_pass():
    claim, *rest = with_devices(gang("train", 1, minimum=2))
    claim = replace(claim, allocation=allocation("node-0", [0]), reserved_for=(claim.owner,))
    cluster = equipped([2], claim, rest)
    assert cluster.wait(60).take(Deallocate) == []
    assert len(cluster.schedule("train-0").wait(11).take(Deallocate)) == 1
    assert cluster.put(pod("train-1", "train")).filter("train-0").cause == "NotOffered"
    cluster.put(replace(claim, allocation=None, reserved_for=(), version=1))
    assert cluster.filter("train-0").nodes == on(0)
