"""A foreseen start outlasts crashes, late ends, restarts and guests that bend their word."""

import pytest
from msgspec.structs import replace

from extender.core.api import events
from extender.core.api.records import Owner, Phase
from extender.core.forecast import play
from tests.core.given import START, Cluster, amounts, budget, gang, given, group, nodes, pod
from tests.core.holds.test_backfill import LATER, blocked, holders, overstaying
from tests.core.teams import of, queue
from tests.core.timed import estimate, job, lasting, show_bindings, tenant

LONG = job("long", 1, 99999, created=LATER)
AT_ONCE = {"reserve_after": 1, "direct_bind": True}


@pytest.mark.parametrize("phase", [None, Phase.FAILED, Phase.SUCCEEDED])
@pytest.mark.parametrize("at", [1000, 3600.5])
def test_hold_stays_while_the_gang_in_its_way_ends_member_by_member(phase, at):
    run = group("run", 2), [tenant(f"run-{n}", n, 3600, gang="run") for n in (0, 1)]
    cluster = given(nodes(3), *run, job("big", 3, 9000), **AT_ONCE).wait(5)
    cluster.put(LONG).wait_until(START + at)
    for name in ("run-0", "run-1"):
        cluster.change(name, phase=phase) if phase else cluster.delete(name)
    assert sorted(cluster.wait(1000).bound()) == ["big-0", "big-1", "big-2"]


def test_hold_waits_out_a_grace_period():
    cluster = blocked(direct_bind=True).put(LONG).wait_until(START + 3630)
    assert sorted(cluster.delete("tenant").bound()) == ["big-0", "big-1"]


def test_no_room_is_held_for_a_start_that_is_weeks_away():
    notebook = tenant("notebook", 0, 30 * 86_400, gpus=1)
    cluster = given(nodes(2), notebook, job("big", 2, 9), **AT_ONCE).wait(5)
    assert holders(cluster) == []
    assert holders(cluster.wait(24 * 86_400)) == ["big"]


def test_work_made_in_the_same_second_does_not_pass_the_holder():
    assert blocked().put(job("long", 1, 99999)).plan("long") == []


def test_hold_is_made_again_before_another_queue_has_its_turn():
    red = of("red", tenant("tenant", 0, 3600), job("big", 2, 9000))
    before = given(nodes(2), queue("red"), queue("blue"), red, reserve_after=1).wait(5)
    cluster = Cluster(before.put(of("blue", LONG)).wait(5).engine.settings)
    cluster.now = before.now
    cluster.put(list(before.engine.snapshot().records)).send(events.ModeChanged(events.Mode.ACTIVE))
    assert (holders(cluster.wait()), cluster.plan("long")) == (["big"], [])


def at_its_limit(size):
    red = of("red", tenant("tenant", 0, 3600), job("big", 2, 9000))
    return given(nodes(size), queue("red", limit=16), queue("blue"), red, **AT_ONCE).wait(5)


def test_gang_at_its_limit_keeps_no_node_from_another_queue():
    assert at_its_limit(2).put(of("blue", LONG)).bound() == {"long-0": "node-1"}


def test_overstayer_in_held_quota_is_evicted():
    cluster = at_its_limit(4)
    show_bindings(cluster.put(of("red", job("short", 1, 10, created=LATER))))
    assert cluster.wait(100).delete("tenant").wait(100).evicted() == ["short-0"]


def test_gang_that_keeps_its_word_is_not_evicted_with_a_member_that_overstays():
    old = group("old", 1, created=START - 100), tenant("old-0", 0, 3600, gang="old")
    cluster = given(nodes(2), *old, job("big", 2, 9000), reserve_after=1).wait(5)
    cluster.put(pod("old-1", "old", gpus=8, created=LATER, rare=lasting(10))).schedule("old-1")
    assert show_bindings(cluster)[0].backfill
    assert cluster.wait(30).evicted() == []


def test_executor_is_held_to_the_word_on_which_its_driver_was_let_in():
    cluster, room = blocked(direct_bind=True), amounts(gpus=8, cpu=2)
    cluster.put(job("spark", 1, 3000, gpus=0, resources=room, created=LATER)).schedule("spark-0")
    (driver,) = show_bindings(cluster)
    owner = Owner("Pod", "spark-0", "uid-spark-0")
    cluster.wait(2000).put(pod("executor", "spark", gpus=8, created=START + 2000, owner=owner))
    assert show_bindings(cluster.schedule("executor"))[0].backfill == driver.backfill
    assert "executor" in cluster.wait(1600).delete("tenant").wait(100).evicted()


def test_guest_that_lingers_at_the_barrier_loses_its_plan():
    cluster = blocked().put(job("short", 2, 3590, gpus=4, created=LATER, timeout=600))
    assert cluster.plan("short")
    assert cluster.schedule("short-0").wait(500).schedule("short-1").bound() == {}


def test_new_gang_of_the_lenders_name_holds_nothing_for_its_overstayer():
    cluster = overstaying().delete(job("big", 2, 1)).wait(100).delete("tenant")
    cluster.put(job("big", 2, 9, created=START + 200)).wait(5000)
    assert (holders(cluster), cluster.evicted()) == ([], [])


def test_estimate_counts_on_no_eviction_that_will_not_happen():
    behind = overstaying().wait(100).put(job("next", 1, 60, created=LATER + 100)).wait(100)
    assert (estimate(behind, "big"), estimate(behind, "next")) == (3395, 12395)
    guarded = overstaying(budget(0)).wait(100).delete("tenant").wait(5000)
    assert estimate(guarded, "big") == ["gang default/short"]


def test_estimate_does_not_count_on_a_pod_that_is_stuck():
    stuck = replace(tenant("stuck", 0, 1), terminating=True, gone_by=START - 5000)
    assert estimate(given(nodes(1), stuck, gang("big", 1, gpus=8)), "big") != 0


def test_estimate_gets_coarser_before_the_work_runs_out(monkeypatch):
    monkeypatch.setattr(play, "_MOST_WORK", 60_000)
    tenants = [tenant(f"t{n}", n // 8, 1000 + n, gpus=1) for n in range(400)]
    cluster = given(nodes(50), tenants, job("big", 50, 9), reserve_after=1).wait(5)
    assert estimate(cluster, "big") == 1394
