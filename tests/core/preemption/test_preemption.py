"""A gang as preemptor."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Evict, Step, Wake
from extender.core.api.events import BindEnded, EvictionFailed, HungUp
from extender.core.api.records import Owner, Phase, PriorityClass, Rare, Topology
from tests.core.given import (
    RACK,
    START,
    budget,
    gang,
    given,
    group,
    members,
    node,
    nodes,
    occupants,
    on,
    pod,
    urgent,
)


def test_nobody_is_evicted_for_a_gang_that_still_would_not_fit():
    assert given(nodes(2), occupants(2), urgent(3)).evicted() == []


def test_victims_are_evicted_together_in_the_gangs_name():
    (evict,) = given(nodes(3), occupants(2), urgent(3)).take(Evict)
    assert sorted(each.name for each in evict.victims) == ["occupant-0", "occupant-1"]
    assert "gang default/urgent" in evict.message


def test_only_strictly_lower_priority_is_evicted():
    assert given(nodes(1), occupants(1, priority=10), urgent(1)).evicted() == []


def test_policy_never_and_preemption_off_evict_nobody():
    assert given(nodes(1), occupants(1), urgent(1, preempts=False)).evicted() == []
    assert given(nodes(1), occupants(1), urgent(1), preemption=False).evicted() == []


def test_freed_room_is_kept_and_nobody_else_is_evicted_while_victims_terminate():
    cluster = given(nodes(4), occupants(4), urgent(2))
    first, second = cluster.evicted()
    freed = cluster.pod(first).node
    cluster.delete(first).wait(100)
    assert cluster.filter(pod("solo", gpus=8, priority=10), [freed]).refusal
    assert len(cluster.delete(second).plan("urgent")) == 2
    assert cluster.evicted() == []


def test_restart_does_not_evict_twice_for_the_same_need():
    cluster = given(nodes(4), occupants(4), urgent(2))
    assert len(cluster.evicted()) == 2
    assert cluster.restarted().evicted() == []


def test_gang_whose_room_was_stolen_may_evict_again_after_a_minute():
    cluster = given(nodes(2), occupants(2), urgent(1))
    (victim,) = cluster.evicted()
    cluster.put(pod("thief", gpus=8, priority=99, node=cluster.pod(victim).node)).delete(victim)
    assert (cluster.wait(58).evicted(), len(cluster.wait(2).evicted())) == ([], 1)


def test_each_round_whose_plan_times_out_doubles_the_wait_for_the_next():
    cluster = given(nodes(1), occupants(1), urgent(1, timeout=5))
    for wait in (60, 120):
        cluster.delete(*cluster.evicted()).wait(5.5).put(pod(f"back-{wait}", gpus=8, node="node-0"))
        assert cluster.wait(wait - 2).evicted() == []
        cluster.wait(2)
    assert cluster.evicted() == ["back-120"]


def test_budget_must_allow_the_whole_set_before_the_first_eviction():
    cluster = given(nodes(2), occupants(2, labels={"app": "db"}), budget(1, app="db"), urgent(2))
    assert cluster.evicted() == []
    assert len(cluster.put(budget(2, app="db")).wait(1).evicted()) == 2


def test_victims_are_found_around_a_budget():
    protected = occupants(2, labels={"app": "db"})
    others = [pod(name, gpus=4, node="node-2") for name in "xy"]
    evicted = given(nodes(3), protected, others, budget(1, app="db"), urgent(2)).evicted()
    assert evicted[1:] == ["x", "y"]


def test_evictions_that_a_budget_does_not_show_yet_count_against_it():
    rival = gang("rival", 1, gpus=8, priority=10)
    assert len(given(nodes(2), occupants(2), budget(1), urgent(1), rival).evicted()) == 1


def test_refused_eviction_frees_the_hold_and_is_tried_again_later():
    cluster = given(nodes(2), occupants(1), urgent(2))
    cluster.send(EvictionFailed("default/urgent", ("uid-occupant-0",), "429"))
    assert cluster.evicted() == ["occupant-0"]
    assert Step.EVICTION_FAILED in cluster.steps()
    assert cluster.wait(1).filter(pod("solo", gpus=8)).nodes
    assert cluster.wait(28).evicted() == []
    assert cluster.wait(2).evicted() == ["occupant-0"]


def stop_after(cluster, evicted):
    """The API server evicts this many of the latest round and refuses the next; their names."""
    (order,) = cluster.take(Evict)
    gone, spared = order.victims[:evicted], order.victims[evicted:]
    cluster.send(EvictionFailed(order.gang, tuple(each.uid for each in spared), "refused"))
    cluster.delete(*(each.name for each in gone))
    return [each.name for each in order.victims]


def test_another_victim_is_tried_after_a_refusal():
    cluster = given(nodes(2), occupants(2), urgent(1))
    assert sorted(stop_after(cluster, 0) + cluster.wait(6).evicted()) == [
        "occupant-0",
        "occupant-1",
    ]


def test_victim_gang_is_not_left_half_evicted():
    cluster = given(nodes(3), gang("trio", 3, gpus=8, on=on(0, 1, 2)), urgent(1))
    stop_after(cluster, 1)
    assert cluster.schedule("urgent-0").wait(3600).evicted() == ["trio-1", "trio-2"]


def test_budget_is_not_spent_twice_when_the_pod_watch_is_ahead_of_its_own():
    cluster = given(nodes(2), occupants(2), budget(1), urgent(1))
    cluster.delete(*cluster.evicted()).put(gang("rival", 1, gpus=8, priority=10))
    assert cluster.wait(1).evicted() == []


def test_closed_bind_call_does_not_end_a_gangs_right_to_preempt():
    cluster = given(nodes(2), occupants(2), urgent(2))
    cluster.delete(*cluster.evicted()).schedule("urgent-0")
    cluster.send(HungUp(cluster.calls["urgent-0"]))
    assert cluster.put(pod("back", gpus=8, node="node-0")).wait(60).evicted() == ["back"]


@pytest.mark.parametrize("our_clock_is_ahead_by", [0, 3600, -3600])
def test_pod_that_is_stuck_terminating_is_waited_for_by_our_own_clock(our_clock_is_ahead_by):
    end = {"gone_by": START + 30 - our_clock_is_ahead_by, "rare": Rare(grace=30)}
    stuck = pod("stuck", gpus=8, node="node-1", terminating=True, **end)
    cluster = given(nodes(2), occupants(1), stuck, urgent(1))
    assert cluster.wait(149).evicted() == []
    assert cluster.wait(2).evicted() == ["occupant-0"]


def test_loners_and_spare_members_go_before_a_whole_gang():
    elastic, single = gang("elastic", 2, 1, gpus=8, on=on(2, 3)), gang("one", 1, gpus=8, on=on(1))
    evicted = given(nodes(4), occupants(1, per_node=1), single, elastic, urgent(2)).evicted()
    assert evicted == ["elastic-0", "occupant-0"]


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


def test_ray_head_is_no_spare_member():
    head, workers = pod("head", "ray", gpus=8, node="node-0"), members("ray", 2, on(1, 1), gpus=4)
    assert given(nodes(2), group("ray", 1), head, workers, urgent(1)).evicted() == [
        "ray-0",
        "ray-1",
    ]


def test_many_small_gangs_are_evicted_whole_for_a_large_one():
    pairs = [gang(f"g{index}", 2, gpus=8, on=on(index, index + 20)) for index in range(20)]
    evicted = given(nodes(40), *pairs, urgent(15)).evicted()
    assert (len(evicted), len({name.split("-")[0] for name in evicted})) == (16, 8)


def test_victims_come_from_one_domain():
    racks = [node(f"node-{index}", rack="ab"[index % 2]) for index in range(4)]
    cluster = given(racks, occupants(3), urgent(2, topology=Topology(required=RACK)))
    assert cluster.evicted() == ["occupant-1"]


def test_gang_whose_bindings_are_denied_evicts_ever_more_rarely_whatever_the_nodes_do():
    cluster, rounds = given(nodes(1), urgent(1)), 0
    cluster.holds_bindings = True
    for tick in range(120):
        cluster.schedule("urgent-0")
        for _ in cluster.bound():
            cluster.send(BindEnded("uid-urgent-0", "denied"))
        if not any(each.name.startswith("low") for each in cluster.state.cluster.pods):
            cluster.put(pod(f"low-{tick}", gpus=8, node="node-0"))
        evicted = cluster.put(node(f"cpu-{tick}", gpus=0)).wait(30).evicted()
        rounds += len(evicted)
        cluster.delete(*evicted)
    assert 3 <= rounds <= 6


def test_only_a_node_that_the_gang_could_use_ends_its_back_off():
    cluster = given(nodes(1), gang("train", 1, gpus=8, timeout=5)).wait(5.2)
    assert cluster.put(node("cpu", gpus=0)).explain("train").state == "backing-off"
    assert cluster.put(node("gpu")).explain("train").state == "planned"


@pytest.mark.parametrize(
    ("phase", "lets_unready_go", "evicted"),
    [
        (Phase.RUNNING, False, []),
        (Phase.RUNNING, True, ["occupant-0"]),
        (Phase.PENDING, False, ["occupant-0"]),
    ],
)
def test_budget_lets_an_unready_pod_go_as_the_eviction_api_does(phase, lets_unready_go, evicted):
    strict = replace(budget(0), lets_unready_go=lets_unready_go)
    cluster = given(nodes(1), occupants(1, phase=phase), strict, urgent(1))
    assert cluster.evicted() == []
    assert cluster.change("occupant-0", unready=True).wait(1).evicted() == evicted


def test_pod_groups_class_lifts_the_gang_up_to_its_highest_member():
    def evicted(value, occupant):
        terms, *workers = urgent(1, minimum=2)
        records = [replace(terms, priority_class="c"), *workers, pod("launcher", "urgent")]
        return given(
            nodes(1), occupants(1, priority=occupant), PriorityClass("c", value), records
        ).evicted()

    assert (evicted(0, 5), evicted(100, 5), evicted(100, 50)) == ([], ["occupant-0"], [])


def test_native_gang_is_evicted_whole_and_only_if_nothing_smaller_will_do():
    native = occupants(2, native_gang=True, rare=Rare(native_group="theirs"))
    assert given(nodes(2), native, urgent(1)).evicted() == ["occupant-0", "occupant-1"]
    assert given(nodes(3), native, pod("solo", gpus=8, node="node-2"), urgent(1)).evicted() == [
        "solo"
    ]


def test_member_is_nominated_while_its_victim_lingers_and_kube_scheduler_is_told_to_keep_that():
    cluster = given(nodes(1), occupants(1), urgent(1))
    cluster.change("occupant-0", terminating=True, gone_by=START + 30).wait(2)
    assert [each.nominate for each in cluster.take(Wake)] == ["node-0"]
    assert cluster.change("urgent-0", nominated="node-0").preempt("urgent-0") == {
        "node_0": ["occupant-0"]
    }
    for _ in range(10):
        cluster.change("urgent-0", nominated="node-0").change("urgent-0", nominated="")
    assert len(cluster.take(Wake)) == 3


def test_nomination_is_withdrawn_when_the_room_is_no_longer_coming():
    cluster = (
        given(nodes(1), occupants(1), urgent(1)).wait(2).change("urgent-0", nominated="node-0")
    )
    cluster.put(pod("thief", gpus=8, priority=99, node="node-0")).wait(1)
    assert [each.nominate for each in cluster.take(Wake)] == ["node-0", ""]


def test_preemptor_is_not_kept_off_by_its_own_nomination_while_our_watch_is_behind():
    cluster = given(nodes(1), occupants(1), pod("urgent", gpus=8, priority=9, nominated="node-0"))
    assert cluster.filter("urgent", ["node-0"]).nodes == ["node-0"]


def test_preemptor_beside_another_reservation_is_asked_to_retry_and_not_to_preempt_again():
    nominated = [pod(name, gpus=4, priority=9, nominated="node-0") for name in ("one", "other")]
    cluster = given(nodes(1), occupants(1), nominated)
    answer = cluster.filter("one", ["node-0"])
    assert (bool(answer.error), answer.refusal) == (True, "")
    assert cluster.delete("occupant-0").filter("one", ["node-0"]).nodes == ["node-0"]
