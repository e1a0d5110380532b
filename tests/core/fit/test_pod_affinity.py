"""Required pod affinity and anti-affinity, in planning, reservations, preemption and holding."""

import pytest

from extender.core.api.records import Namespace, Requirement
from tests.core.constrained import READABLE, apart_from, app, near
from tests.core.given import RACK, START, gang, given, group, node, nodes, on, pod, urgent


def one_a_node(name, size, **details):
    return apart_from(name, app(name, gang(name, size, **details)))


def racks(**sizes):
    return [node(f"{name}-{i}", rack=name) for name, size in sizes.items() for i in range(size)]


def test_members_that_repel_each_other_get_a_node_each():
    assert given(nodes(3), one_a_node("train", 3)).plan("train") == on(0, 1, 2)


def test_gang_that_anti_affinity_rules_out_reserves_nothing_and_says_why():
    cluster = given(nodes(2), one_a_node("wide", 3), gang("next", 2, gpus=8))
    assert "2 of 3 members fit; pod anti-affinity rules out" in cluster.filter("wide-0").refusal
    assert cluster.plan("next") == on(0, 1)
    assert cluster.explain("wide").unjudged == []


def test_running_pod_keeps_members_out_of_its_rack_until_it_goes():
    loner = apart_from("train", pod("loner", node="a-0"), RACK)
    cluster = given(racks(a=2), loner, app("train", gang("train", 2)))
    assert cluster.plan("train") == []
    assert len(cluster.delete("loner").plan("train")) == 2


@pytest.mark.parametrize("holder", ["member", "newcomer"])
def test_reserved_member_counts_as_present_whichever_side_has_the_term(holder):
    train, newcomer = app("train", gang("train", 1)), app("new", pod("newcomer"))
    if holder == "member":
        train = apart_from("new", train)
    else:
        newcomer = apart_from("train", newcomer)
    cluster = given(nodes(2), train).put(newcomer)
    assert (cluster.plan("train"), cluster.filter("newcomer").nodes) == (on(0), on(1))


def test_gang_is_planned_away_from_another_plan_that_repels_it():
    first = apart_from("second", gang("first", 1))
    cluster = given(nodes(2), first, app("second", gang("second", 1, created=START + 1)))
    assert (cluster.plan("first"), cluster.plan("second")) == (on(0), on(1))


def test_plan_moves_when_another_scheduler_binds_a_pod_that_repels_it():
    cluster = given(nodes(2), app("train", gang("train", 1)))
    assert cluster.put(apart_from("train", pod("loner", node="node-0"))).plan("train") == on(1)


def test_gang_with_affinity_to_itself_finds_the_rack_that_holds_it():
    serve = near("serve", app("serve", gang("serve", 3, gpus=8)))
    assert given(racks(a=2, b=3, c=2), serve).plan("serve") == ["b-0", "b-1", "b-2"]


def test_gang_waits_for_the_pod_that_it_must_be_near():
    cluster = given(racks(a=1, b=1), near("cache", gang("train", 2)))
    assert "pod affinity" in cluster.filter("train-0").refusal
    assert cluster.put(app("cache", pod("cache", node="b-0"))).plan("train") == ["b-0", "b-0"]


def caches(*homes):
    return [app("cache", pod(f"cache-{home}", node=home)) for home in homes]


def test_plan_frees_its_room_when_the_pod_that_it_must_be_near_is_deleted():
    train, other = (
        near("cache", gang("train", 1, gpus=8)),
        gang("next", 1, gpus=8, created=START + 1),
    )
    cluster = given(racks(a=1), caches("a-0"), train, other)
    assert (cluster.plan("train"), cluster.plan("next")) == (["a-0"], [])
    cluster.delete("cache-a-0")
    assert (cluster.plan("train"), cluster.plan("next")) == ([], ["a-0"])


@pytest.mark.parametrize("how", ["deleted", "relabelled"])
def test_plan_moves_to_another_pod_that_it_can_be_near(how):
    cluster = given(racks(a=1, b=1), caches("a-0", "b-0"), near("cache", gang("train", 2)))
    assert cluster.plan("train") == ["a-0", "a-0"]
    if how == "deleted":
        cluster.delete("cache-a-0")
    else:
        cluster.change("cache-a-0", labels={})
    assert cluster.plan("train") == ["b-0", "b-0"]


def test_plan_stands_while_one_pod_is_left_to_be_near():
    cluster = given(racks(a=2), caches("a-0", "a-1"), near("cache", gang("train", 2)))
    cluster.schedule("train-0").delete("cache-a-0")
    assert len(cluster.schedule("train-1").bound()) == 2


def test_parked_member_is_let_go_when_its_sibling_has_nobody_left_to_be_near():
    cluster = given(racks(a=1), caches("a-0"), near("cache", gang("train", 2))).schedule("train-0")
    assert "a pod that it must be near has gone" in cluster.delete("cache-a-0").answer("train-0")


def test_members_that_are_drawn_to_their_own_kind_need_nobody_else():
    cluster = given(racks(a=1), caches("a-0"), near("cache", app("cache", gang("more", 2))))
    assert len(cluster.delete("cache-a-0").schedule("more-0", "more-1").bound()) == 2


def test_gang_is_planned_as_soon_as_the_pod_that_it_must_be_near_is_and_only_for_as_long():
    cluster = given(racks(a=1, b=1), near("cache", gang("train", 1)))
    cluster.put(app("cache", gang("cache", 2, selector={RACK: "b"}, created=START + 1)))
    assert cluster.plan("train") == ["b-0"]
    assert cluster.delete("cache-0").plan("train") == []
    assert "pod affinity" in cluster.filter("train-0").refusal


def test_follower_is_held_back_until_its_leader_has_passed_and_is_then_woken():
    records = [app("leader", pod("leader", "g")), near("leader", pod("follower", "g"))]
    cluster = given(racks(a=1), group("g", 2), records)
    assert cluster.filter("follower").nodes == ()
    assert cluster.schedule("leader").woken() == ["follower"]
    assert len(cluster.schedule("follower").bound()) == 2


@pytest.mark.parametrize(("timeout", "lasts"), [(0, 390), (20, 20)])
def test_plan_waits_for_the_sweep_that_retries_a_follower_unless_it_has_a_timeout(timeout, lasts):
    records = [app("leader", pod("leader", "g")), near("leader", pod("follower", "g"))]
    cluster = given(racks(a=1), group("g", 2, timeout=timeout), records).schedule("leader")
    assert cluster.wait(lasts - 1).answer("leader") is None
    assert "did not place follower" in cluster.wait(1).answer("leader")


@pytest.mark.parametrize(("team", "planned"), [("ml", on(1)), ("web", on(0))])
def test_namespace_selector_reads_the_namespaces_labels(team, planned):
    selector = {"namespaces": (), "namespace_labels": (Requirement("team", "In", ("ml",)),)}
    other = app("db", pod("db", namespace="other", node="node-0"))
    train = apart_from("db", gang("train", 1), **selector)
    cluster = given(READABLE, nodes(2), Namespace("other", {"team": team}), other, train)
    assert cluster.plan("train") == planned


def test_namespace_selector_is_unjudged_while_namespaces_cannot_be_read():
    selector = {"namespace_labels": (Requirement("team", "Exists"),)}
    cluster = given(nodes(1), apart_from("db", gang("train", 1), **selector))
    assert cluster.explain("train").unjudged == ["pod anti-affinity"]
    assert cluster.put(READABLE).explain("train").unjudged == []


def test_gang_with_one_member_a_node_clears_a_node_for_each():
    tenants = [pod(f"tenant-{index}", gpus=8, node=f"node-{index}") for index in range(2)]
    cluster = given(nodes(2), tenants, one_a_node("urgent", 2, gpus=4, priority=10))
    assert cluster.evicted() == ["tenant-0", "tenant-1"]
    assert cluster.restarted().evicted() == []


def test_pod_on_another_node_of_the_rack_is_evicted_if_it_is_all_that_repels_the_gang():
    rest = [pod("vip", gpus=8, node="a-0", priority=99), app("noisy", pod("noisy", node="a-0"))]
    cluster = given(racks(a=2), rest, apart_from("noisy", urgent(1), RACK))
    assert cluster.evicted() == ["noisy"]


def test_pod_that_the_gang_must_be_near_is_no_victim():
    tenants = [app("cache", pod("cache", gpus=8, node="a-0")), pod("other", gpus=8, node="a-1")]
    assert given(racks(a=2), tenants, near("cache", urgent(1))).evicted() == ["other"]


def test_room_is_held_on_a_node_for_each_member_of_an_overtaken_gang():
    later = [pod(f"later-{i}", gpus=8, node=f"node-{i}", created=START + 5) for i in range(2)]
    cluster = given(nodes(2), later, one_a_node("train", 2, gpus=2), reserve_after=10).wait(11)
    cluster.delete("later-0").put(pod("newcomer", gpus=8, created=START + 11))
    assert cluster.filter("newcomer", on(0)).cause == "Reserved"
    assert cluster.delete("later-1").plan("train") == on(0, 1)
