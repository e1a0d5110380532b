"""Gangs below their minimum with members bound."""

import pytest

from extender.core.api.effects import Report, Step
from extender.core.api.records import GroupStatus, Phase
from tests.core.given import budget, gang, given, group, nodes, pod


def running(**settings):
    train = gang("train", 2, gpus=8, timeout=30, on=["node-0", "node-1"])
    return given(nodes(2), train, gang("next", 1, gpus=8), **settings)


@pytest.mark.parametrize(
    "lose", [lambda c: c.delete("train-1"), lambda c: c.change("train-1", phase=Phase.FAILED)]
)
def test_lost_members_room_waits_for_its_replacement(lose):
    cluster = lose(running()).wait(29)
    assert cluster.plan("next") == []
    assert cluster.put(pod("train-new", "train", gpus=8)).plan("train") == ["node-1"]


def test_lost_room_is_kept_for_the_timeout_from_when_it_came_free():
    cluster = running().change("train-1", terminating=True).wait(100).delete("train-1")
    assert cluster.wait(29).plan("next") == []
    assert cluster.wait(2).plan("next") == ["node-1"]


def test_lost_room_is_kept_only_while_a_sibling_lives():
    assert running().delete("train-1").delete("train-0").plan("next") == ["node-0"]


def test_room_of_a_failed_member_is_kept_after_a_restart_too():
    assert running().change("train-1", phase=Phase.FAILED).restarted().plan("next") == []


def test_member_that_succeeded_is_not_lost_even_once_it_is_deleted():
    cluster = running(evict_broken_after=1).change("train-1", phase=Phase.SUCCEEDED)
    assert cluster.plan("next") == ["node-1"]
    cluster.delete("train-1").wait(10)
    assert Step.SPLIT not in cluster.steps()
    assert cluster.evicted() == []


def test_member_beyond_the_minimum_is_not_missed():
    elastic = gang("train", 2, minimum=1, gpus=8, on=["node-0", "node-1"])
    cluster = given(nodes(2), elastic, gang("next", 1, gpus=8))
    assert cluster.delete("train-1").plan("next") == ["node-1"]


def test_broken_gang_is_reported_once_and_left_alone_by_default():
    cluster = running().delete("train-1").wait(1000)
    assert cluster.steps().count(Step.SPLIT) == 1
    assert cluster.evicted() == []


def test_broken_gang_is_evicted_after_the_given_time():
    cluster = running(evict_broken_after=10).delete("train-1")
    assert cluster.wait(9).evicted() == []
    assert cluster.wait(100).evicted() == ["train-0"]


def test_gang_that_was_mended_in_time_is_not_evicted():
    cluster = running(evict_broken_after=10).delete("train-1").wait(9)
    assert cluster.put(pod("new", "train", gpus=8)).schedule("new").wait(100).evicted() == []


def test_broken_gang_is_spared_by_a_budget_or_with_preemption_off():
    protected = running(evict_broken_after=1).put(budget(0)).delete("train-1")
    off = running(evict_broken_after=1, preemption=False).delete("train-1")
    assert protected.wait(10).evicted() == off.wait(10).evicted() == []
    assert protected.put(budget(1)).wait(10).evicted() == ["train-0"]


def test_split_gangs_that_block_each_other_are_reported():
    halves = [gang(name, 2, gpus=8, on=[f"node-{i}"]) for i, name in enumerate("ab")]
    cluster = given(nodes(2), *halves)
    deadlocks = [each for each in cluster.take(Report) if each.step is Step.DEADLOCKED]
    assert [each.gang for each in deadlocks] == ["default/a", "default/b"]
    assert "blocked by split gang default/b" in cluster.filter("a-1").refusal


def test_lost_room_goes_only_to_a_gang_that_could_evict_for_it():
    for preempts, plan in [(False, []), (True, ["node-1"])]:
        high = gang("high", 1, gpus=8, priority=1, preempts=preempts)
        assert running().delete("train-1").put(high).plan("high") == plan


def test_raising_the_minimum_gets_no_gang_evicted_that_has_lost_nobody():
    assert running(evict_broken_after=1).put(group("train", 3)).wait(60).evicted() == []


def test_retry_beside_a_member_that_succeeded_is_no_broken_gang():
    done = pod("done", "job", run="one", node="node-0", phase=Phase.SUCCEEDED)
    cluster = given(nodes(1), done, gang("job", 1, minimum=2, run="one"), evict_broken_after=1)
    assert cluster.schedule("job-0").wait(60).evicted() == []


def test_after_a_restart_the_status_tells_of_members_that_succeeded_and_were_deleted():
    terms = group("job", 2, status=GroupStatus("Running", running=1, succeeded=1))
    cluster = given(nodes(1), terms, pod("last", "job", node="node-0"), evict_broken_after=1)
    assert cluster.wait(60).evicted() == []


def test_pods_of_an_earlier_run_do_not_hide_a_loss():
    old = pod("old", "job", node="node-0", run="one", phase=Phase.SUCCEEDED)
    cluster = given(nodes(2), old, gang("job", 2, gpus=8, on=["node-0", "node-1"], run="two"))
    assert cluster.delete("job-1").filter(pod("solo", gpus=8), ["node-1"]).refusal
