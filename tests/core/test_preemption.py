"""A gang as preemptor and as victim."""

from extender.core.effects import Evict, Step
from extender.core.events import EvictionFailed
from extender.core.records import Owner, Topology
from tests.core.given import RACK, budget, gang, given, group, node, nodes, pod, tenants


def urgent(size, **details):
    return gang("urgent", size, **{"gpus": 8, "priority": 10, **details})


def on(*indexes):
    return [f"node-{index}" for index in indexes]


def test_nobody_is_evicted_for_a_gang_that_still_would_not_fit():
    assert given(nodes(2), tenants(2), urgent(3)).evicted() == []


def test_victims_are_evicted_together_in_the_gangs_name():
    (evict,) = given(nodes(3), tenants(2), urgent(3)).take(Evict)
    assert sorted(each.name for each in evict.victims) == ["tenant-0", "tenant-1"]
    assert "gang default/urgent" in evict.message


def test_only_strictly_lower_priority_is_evicted():
    assert given(nodes(1), tenants(1, priority=10), urgent(1)).evicted() == []


def test_policy_never_and_preemption_off_evict_nobody():
    assert given(nodes(1), tenants(1), urgent(1, preempts=False)).evicted() == []
    assert given(nodes(1), tenants(1), urgent(1), preemption=False).evicted() == []


def test_freed_room_is_kept_and_nobody_else_is_evicted_while_victims_terminate():
    cluster = given(nodes(4), tenants(4), urgent(2))
    first, second = cluster.evicted()
    freed = cluster.pod(first).node
    cluster.delete(first).wait(100)
    assert cluster.filter(pod("solo", gpus=8, priority=10), [freed]).refusal
    assert len(cluster.delete(second).plan("urgent")) == 2
    assert cluster.evicted() == []


def test_restart_does_not_evict_twice_for_the_same_need():
    cluster = given(nodes(4), tenants(4), urgent(2))
    assert len(cluster.evicted()) == 2
    assert cluster.restarted().evicted() == []


def test_gang_that_the_model_cannot_judge_gets_one_round():
    cluster = given(nodes(2), tenants(2), urgent(1, unjudged=("volumes",)))
    (victim,) = cluster.evicted()
    cluster.put(pod("thief", gpus=8, priority=99, node=cluster.pod(victim).node)).delete(victim)
    assert cluster.wait(100).evicted() == []


def test_gang_whose_room_was_stolen_may_evict_again():
    cluster = given(nodes(2), tenants(2), urgent(1))
    (victim,) = cluster.evicted()
    cluster.put(pod("thief", gpus=8, priority=99, node=cluster.pod(victim).node)).delete(victim)
    assert len(cluster.evicted()) == 1


def test_no_further_round_after_one_whose_plan_timed_out():
    cluster = given(nodes(1), tenants(1), urgent(1, timeout=5))
    cluster.delete(*cluster.evicted()).wait(5.5).put(pod("back", gpus=8, node="node-0"))
    assert cluster.wait(100).evicted() == []


def test_budget_must_allow_the_whole_set_before_the_first_eviction():
    cluster = given(nodes(2), tenants(2, labels={"app": "db"}), budget(1, app="db"), urgent(2))
    assert cluster.evicted() == []
    assert len(cluster.put(budget(2, app="db")).wait(1).evicted()) == 2


def test_victims_are_found_around_a_budget():
    protected = tenants(2, labels={"app": "db"})
    others = [pod(name, gpus=4, node="node-2") for name in "xy"]
    evicted = given(nodes(3), protected, others, budget(1, app="db"), urgent(2)).evicted()
    assert evicted[1:] == ["x", "y"]


def test_evictions_that_a_budget_does_not_show_yet_count_against_it():
    rival = gang("rival", 1, gpus=8, priority=10)
    assert len(given(nodes(2), tenants(2), budget(1), urgent(1), rival).evicted()) == 1


def test_refused_eviction_frees_the_hold_and_is_tried_again_later():
    cluster = given(nodes(2), tenants(1), urgent(2))
    cluster.send(EvictionFailed("default/urgent", ("uid-tenant-0",), "429"))
    assert cluster.evicted() == ["tenant-0"]
    assert Step.EVICTION_FAILED in cluster.steps()
    assert cluster.wait(1).filter(pod("solo", gpus=8)).nodes
    assert cluster.wait(5).evicted() == ["tenant-0"]


def test_loners_and_spare_members_go_before_a_whole_gang():
    elastic, single = gang("elastic", 2, 1, gpus=8, on=on(2, 3)), gang("one", 1, gpus=8, on=on(1))
    evicted = given(nodes(4), tenants(1, per_node=1), single, elastic, urgent(2)).evicted()
    assert evicted == ["elastic-0", "tenant-0"]


def test_one_gang_goes_whole_rather_than_a_member_of_each():
    pair, quad = gang("pair", 2, gpus=8, on=on(0, 5)), gang("quad", 4, gpus=8, on=on(1, 2, 3, 4))
    assert given(nodes(6), pair, quad, urgent(2)).evicted() == ["pair-0", "pair-1"]
    assert len(given(nodes(6), pair, quad, urgent(4)).evicted()) == 4


def test_fewest_pods_go():
    crowd = [pod(f"crowd-{index}", gpus=1, node="node-0") for index in range(8)]
    assert given(nodes(2), crowd, pod("x", gpus=8, node="node-1"), urgent(1)).evicted() == ["x"]


def test_among_equals_the_lowest_priority_goes():
    others = [pod(f"p{level}", gpus=8, node=f"node-{level}", priority=level) for level in (2, 0, 1)]
    assert given(nodes(3), others, urgent(1)).evicted() == ["p0"]


def test_gang_with_a_member_that_is_not_outranked_is_left_whole():
    mixed = [pod("a", "g", gpus=8, node="node-0"), pod("b", "g", node="node-0", priority=10)]
    assert given(nodes(1), group("g", 2), mixed, urgent(1)).evicted() == []


def test_spark_driver_is_no_spare_member():
    driver = pod("driver", "app", gpus=8, node="node-0", created=2_000_000)
    executor = pod("x", "app", gpus=8, node="node-1", owner=Owner("Pod", "driver", driver.uid))
    assert given(nodes(2), group("app", 1), driver, executor, urgent(1)).evicted() == ["x"]


def test_many_small_gangs_are_evicted_whole_for_a_large_one():
    pairs = [gang(f"g{index}", 2, gpus=8, on=on(index, index + 20)) for index in range(20)]
    evicted = given(nodes(40), *pairs, urgent(15)).evicted()
    assert (len(evicted), len({name.split("-")[0] for name in evicted})) == (16, 8)


def test_victims_come_from_one_domain():
    racks = [node(f"node-{index}", rack="ab"[index % 2]) for index in range(4)]
    cluster = given(racks, tenants(3), urgent(2, topology=Topology(required=RACK)))
    assert cluster.evicted() == ["tenant-1"]


def test_scheduler_may_not_evict_for_a_member_that_waits_for_its_gang():
    cluster = given(nodes(1), tenants(1), urgent(2))
    assert cluster.preempt("urgent-0", node_0=["tenant-0"]) == {}


def crowded():
    pair, trio = gang("pair", 2, gpus=8, on=on(1, 2)), gang("trio", 3, gpus=8, on=on(3, 4, 5))
    return given(nodes(6), tenants(1), pair, trio, pod("vip", gpus=8, priority=10))


def test_ordinary_pod_is_steered_to_a_loner():
    steered = crowded().preempt("vip", node_0=["tenant-0"], node_1=["pair-0"])
    assert steered == {"node_0": ["tenant-0"]}


def test_ordinary_pod_breaks_the_smallest_gang_and_the_rest_follows_its_victim():
    cluster = crowded()
    assert cluster.preempt("vip", node_3=["trio-0"], node_1=["pair-0"]) == {"node_1": ["pair-0"]}
    assert cluster.wait().evicted() == []
    assert cluster.change("pair-0", terminating=True).evicted() == ["pair-1"]


def test_loner_on_the_same_node_is_taken_instead_of_a_member():
    pair = gang("pair", 2, gpus=4, on=on(0, 1))
    cluster = given(nodes(2), pair, tenants(1, gpus=4), pod("vip", gpus=4, priority=10))
    assert cluster.preempt("vip", node_0=["pair-0"]) == {"node_0": ["tenant-0"]}


def test_parked_member_gives_way_without_being_deleted():
    cluster = given(nodes(2), gang("train", 2, gpus=8), pod("vip", gpus=8, priority=10))
    assert cluster.schedule("train-0").preempt("vip", node_0=["train-0"]) == {}
    assert "vip of higher priority" in cluster.answer("train-0")


def test_nobody_is_evicted_from_a_node_that_a_reservation_would_keep_the_pod_off():
    cluster = given(nodes(1), tenants(1, gpus=4), urgent(1, gpus=4), pod("vip", gpus=8, priority=5))
    assert cluster.preempt("vip", node_0=["tenant-0"]) == {}
