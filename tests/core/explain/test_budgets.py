"""A disruption budget is named if it, and nothing else, keeps a gang from preempting."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Evict
from extender.core.api.events import EvictionFailed
from extender.core.api.records import Unjudged
from tests.core.constrained import app
from tests.core.given import budget, gang, given, nodes, occupants, on, pod, urgent
from tests.core.teams import queue, running, waiting

BLOCKED = "it would evict 2 pods of disruption budget default/budget, which allows 1"


def guarded(**settings):
    return given(nodes(2), app("web", occupants(2)), budget(1, app="web"), urgent(2), **settings)


def test_budget_that_blocks_preemption_is_named_in_place_of_more_nodes():
    told = guarded().explain("urgent")
    assert told.reason.endswith(BLOCKED)
    assert told.suggestions == ["disruption budget default/budget allowing 2 evictions"]


def test_following_the_advice_starts_the_evictions():
    cluster = guarded().put(budget(2, app="web")).wait(1)
    assert cluster.evicted() == ["occupant-0", "occupant-1"]
    assert "budget" not in cluster.explain("urgent").reason


def test_asking_changes_nothing():
    cluster = guarded()
    before = cluster.engine.snapshot()
    assert BLOCKED in cluster.explain("urgent").reason
    assert cluster.engine.snapshot() == before


def test_budget_is_named_after_a_restart():
    assert BLOCKED in guarded().restarted().explain("urgent").reason


def test_budget_is_not_blamed_where_nobody_may_be_evicted_anyway():
    assert "budget" not in guarded(preemption=False).explain("urgent").reason
    peer = given(nodes(1), app("web", occupants(1)), budget(0, app="web"), gang("peer", 1, gpus=8))
    assert "budget" not in peer.explain("peer").reason


def test_budget_is_not_blamed_if_evicting_would_not_be_enough():
    told = given(nodes(2), app("web", occupants(2)), budget(0, app="web"), urgent(3))
    assert "budget" not in told.explain("urgent").reason


def test_budget_over_a_member_elsewhere_is_named_since_a_gang_goes_whole():
    victim = gang("victim", 2, on=on(0, 1), gpus=8)
    victim[2] = app("web", victim[2])
    asker = urgent(1, selector={"kubernetes.io/hostname": "node-0"})
    told = given(nodes(2), victim, budget(0, app="web"), asker).explain("urgent")
    assert "1 pod of disruption budget default/budget, which allows none" in told.reason


def test_pod_under_two_budgets_is_named_with_both():
    budgets = budget(5, app="web"), replace(budget(5, app="web"), name="other")
    cluster = given(nodes(1), app("web", pod("web", gpus=8, node="node-0")), *budgets, urgent(1))
    assert "budgets: default/budget, default/other" in cluster.explain("urgent").reason


def test_budget_that_blocks_a_reclaim_is_named():
    borrower = app("web", running("b", "borrower", 0))
    teams = queue("a", 8), queue("b", 0)
    cluster = given(nodes(1), *teams, borrower, budget(0, app="web"), waiting("a", "owner"))
    assert "disruption budget default/budget" in cluster.explain("owner").reason


def test_borrower_that_is_too_young_to_be_reclaimed_is_mentioned():
    teams = queue("a", 8), queue("b", 0, min_runtime=600)
    cluster = given(nodes(1), *teams, running("b", "borrower", 0), waiting("a", "owner"))
    assert "minRuntime" in cluster.explain("owner").reason


def test_budget_is_named_in_a_cluster_that_has_to_be_surveyed():
    tenants = app("web", occupants(1600, per_node=8, gpus=1))
    cluster = given(nodes(200), tenants, budget(3, app="web"), urgent(2)).wait(5)
    assert "16 pods of disruption budget default/budget" in cluster.explain("urgent").reason


def test_budget_is_named_while_a_refused_eviction_backs_off():
    cluster = given(nodes(2), app("web", occupants(2)), budget(2, app="web"), urgent(2))
    (evict,) = cluster.take(Evict)
    cluster.send(EvictionFailed(evict.gang, tuple(each.uid for each in evict.victims), "429"))
    cluster.put(budget(0, app="web")).wait(2)
    assert "disruption budget" in cluster.explain("urgent").reason


@pytest.mark.parametrize("allowed", [0, 2])
def test_budget_is_named_for_an_unjudged_gang_that_would_evict_but_for_it(allowed):
    waiting = urgent(2, unjudged=(Unjudged.VOLUMES,))
    cluster = given(nodes(2), app("web", occupants(2)), budget(allowed, app="web"), waiting)
    for name in "urgent-0", "urgent-1":
        cluster.preempt(name, node_0=["occupant-0"], node_1=["occupant-1"])
    assert len(cluster.wait(2).evicted()) == allowed
    assert ("disruption budget" in cluster.explain("urgent").reason) == (not allowed)
