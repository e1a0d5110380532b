"""Gangs with a constraint that the model cannot judge must do no harm."""

from extender.core.api.effects import Evict
from extender.core.api.events import EvictionFailed
from extender.core.api.records import Unjudged
from tests.core.given import RACK, START, gang, given, node, nodes, occupants, pod, urgent

BLIND = {"unjudged": (Unjudged.VOLUMES,)}


def test_such_gangs_get_their_plans_one_at_a_time_and_the_oldest_first():
    cluster = given(nodes(2), gang("a", 2, created=START + 1, **BLIND), gang("b", 2, **BLIND))
    assert "such gangs start one at a time" in cluster.filter("a-0").refusal
    assert cluster.schedule("b-0", "b-1").wait().woken() == ["a-0"]
    assert len(cluster.plan("a")) == 2


def test_they_do_not_wait_for_each_other_on_separate_nodes_and_hold_up_no_judged_gang():
    pair = [gang(rack, 1, selector={RACK: rack}, **BLIND) for rack in "xy"]
    cluster = given([node(rack, rack=rack) for rack in "xy"], *pair, gang("z", 1))
    assert all(map(cluster.plan, "xyz"))


def test_they_back_off_for_different_times():
    pair = [gang(rack, 1, selector={RACK: rack}, timeout=5, **BLIND) for rack in "xy"]
    cluster = given([node(rack, rack=rack) for rack in "xy"], *pair).wait(5.5)
    assert len({each.backoff.until for each in cluster.state.gangs.values()}) == 2


def test_nobody_is_evicted_for_one_until_kube_scheduler_shows_a_node_and_then_only_there():
    cluster = given(nodes(3), occupants(3), urgent(1, **BLIND))
    assert cluster.wait(100).evicted() == []
    assert "evicts only where kube-scheduler shows" in cluster.explain("urgent").reason
    assert cluster.preempt("urgent-0", node_1=["occupant-1"]) == {}
    assert cluster.wait(1).evicted() == ["occupant-1"]


def test_every_needed_member_must_have_been_shown_a_node():
    cluster = given(nodes(2), occupants(2), urgent(2, **BLIND))
    both = {"node_0": ["occupant-0"], "node_1": ["occupant-1"]}
    cluster.preempt("urgent-0", **both)
    assert cluster.wait(1).evicted() == []
    cluster.preempt("urgent-1", **both)
    assert len(cluster.wait(1).evicted()) == 2


def shown_everywhere(cluster, name):
    cluster.preempt(name, node_0=["occupant-0"], node_1=["occupant-1"])
    return cluster.wait(1)


def test_it_gets_one_round_which_does_not_stop_its_like_from_having_one():
    cluster = shown_everywhere(given(nodes(2), occupants(2), urgent(1, **BLIND)), "urgent-0")
    (victim,) = cluster.evicted()
    cluster.put(pod("thief", gpus=8, priority=99, node=cluster.pod(victim).node)).delete(victim)
    assert cluster.wait(100).evicted() == []
    cluster.put(gang("z-second", 1, gpus=8, priority=10, **BLIND))
    assert len(shown_everywhere(cluster, "z-second-0").evicted()) == 1


def test_round_that_the_api_server_stopped_is_not_the_one_round():
    cluster = shown_everywhere(given(nodes(2), occupants(2), urgent(1, **BLIND)), "urgent-0")
    (order,) = cluster.take(Evict)
    cluster.send(EvictionFailed(order.gang, (order.victims[0].uid,), "refused"))
    assert len(cluster.wait(6).evicted()) == 1
