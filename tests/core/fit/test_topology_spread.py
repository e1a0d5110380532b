"""Topology spread, which kube-scheduler judges for one member at a time."""

from collections import Counter

from tests.core.constrained import READABLE, app, bound_disk, spread, using
from tests.core.given import RACK, gang, given, node, pod


def racks(**sizes):
    return [node(f"{name}-{i}", rack=name) for name, size in sizes.items() for i in range(size)]


def even(size, gpus=1, priority=0, **details):
    return spread(
        "train", app("train", gang("train", size, gpus=gpus, priority=priority)), **details
    )


def by_rack(names):
    return Counter(name[0] for name in names)


def test_members_are_planned_evenly_though_packing_would_fill_one_node():
    assert by_rack(given(racks(a=1, b=1, c=1), even(6)).plan("train")) == {"a": 2, "b": 2, "c": 2}


def test_full_rack_holds_the_others_to_the_skew():
    cluster = given(racks(a=1, b=1), pod("tenant", gpus=8, node="b-0"), even(3, max_skew=2))
    assert "2 of 3 members fit" in cluster.filter("train-0").refusal


def test_fewer_domains_than_min_domains_count_as_one_that_is_empty():
    cluster = given(racks(a=1, b=1), even(3, min_domains=3))
    assert cluster.plan("train") == []
    assert len(cluster.put(racks(c=1)).plan("train")) == 3


def test_running_pods_of_the_same_kind_count():
    running = [app("train", pod(f"old-{index}", node="a-0")) for index in range(2)]
    assert given(racks(a=1, b=1), running, even(2)).plan("train") == ["b-0", "b-0"]


def test_members_are_led_through_one_rack_after_another_in_whatever_order_they_come():
    cluster = given(racks(a=1, b=1), even(4))
    passed = [cluster.filter(f"train-{index}").nodes[0] for index in (3, 2, 1, 0)]
    assert (by_rack(passed[:2]), by_rack(passed[2:])) == ({"a": 1, "b": 1},) * 2


def test_victims_are_taken_in_each_rack_that_the_spread_needs():
    tenants = [pod(f"on-{each.name}", gpus=8, node=each.name) for each in racks(a=2, b=2)]
    evicted = given(racks(a=2, b=2), tenants, even(2, priority=10)).evicted()
    assert [name[3] for name in evicted] == ["a", "b"]


def test_members_that_may_go_anywhere_leave_the_turns_to_those_that_volumes_pin():
    terms, *pods = even(48, gpus=8)
    disks = [bound_disk(each.name, "abc"[index % 3], RACK) for index, each in enumerate(pods[:46])]
    cluster = given(
        READABLE, racks(a=36, b=36, c=36), *disks, terms, using("volume", pods[:46]), pods[46:]
    )
    assert by_rack(cluster.plan("train")) == {"a": 16, "b": 16, "c": 16}


def test_members_that_may_go_anywhere_keep_out_of_a_rack_whose_share_is_pinned():
    terms, *pods = even(30, gpus=8)
    disks = [bound_disk(each.name, f"a-{index}") for index, each in enumerate(pods[:10])]
    pinned = using("volume", pods[:10])
    cluster = given(READABLE, racks(a=30, b=30, c=30), *disks, terms, pinned, pods[10:])
    assert by_rack(cluster.plan("train")) == {"a": 10, "b": 10, "c": 10}


def test_replacement_of_a_pod_that_was_evicted_for_the_skew_is_kept_out_of_that_rack():
    cpus = [node("a-cpu", gpus=0, rack="a"), node("b-cpu", gpus=0, rack="b")]
    tenants = [app("train", pod("old", node="a-cpu")), pod("slow", gpus=8, node="a-0")]
    cluster = given(racks(a=1), cpus, tenants, even(1, gpus=8, priority=10))
    assert cluster.evicted() == ["old", "slow"]
    assert cluster.delete("old").put(app("train", pod("new"))).filter("new").nodes == ["b-cpu"]
