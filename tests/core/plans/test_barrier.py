"""Bind calls wait for the whole minimum, and a plan that cannot finish lets go."""

import pytest

from extender.core.api.effects import Report, Step, Verify
from extender.core.api.events import BindCall, BindEnded, HungUp, Mode, ModeChanged, Verified
from tests.core.constrained import HOST, app, near
from tests.core.given import START, gang, given, group, node, nodes, pod


def half_parked(**details):
    return given(nodes(2), gang("train", 2, gpus=8, **details)).schedule("train-0")


def test_nobody_is_bound_until_the_whole_minimum_has_come():
    cluster = half_parked()
    assert (cluster.answer("train-0"), cluster.bound()) == (None, {})
    cluster.schedule("train-1")
    assert cluster.bound() == {"train-0": "node-0", "train-1": "node-1"}
    assert cluster.answer("train-0") == cluster.answer("train-1") == ""


def test_bind_call_cannot_skip_the_gang():
    cluster = given(nodes(1), gang("train", 1, minimum=2))
    assert "1 of 2 members exist" in cluster.bind("train-0", "node-0")


def test_bind_call_cannot_take_a_node_outside_the_plans_reach():
    cluster = given(nodes(1), node("small", gpus=1), gang("train", 1, gpus=8))
    assert "no room for this member on small" in cluster.bind("train-0", "small")


def test_bind_call_for_another_uid_is_refused():
    cluster = given(nodes(1), pod("solo"))
    assert "not known" in cluster.bind(pod("solo", uid="older"), "node-0")


def test_released_member_takes_room_before_the_watch_shows_it():
    cluster = half_parked().schedule("train-1").put(gang("next", 1, gpus=8))
    cluster.put(pod("train-0", "train", gpus=8, refusal="an older word from the watch"))
    assert cluster.plan("next") == []


def test_repeated_bind_succeeds_on_the_same_node_only():
    cluster = half_parked()
    first = cluster.calls["train-0"]
    assert cluster.bind("train-0", "node-0") is None
    cluster.schedule("train-1")
    assert cluster.answers[first] == cluster.answer("train-0") == ""
    assert len(cluster.bound()) == 2
    assert cluster.bind("train-0", "node-0") == ""
    assert "is bound to node-0" in cluster.bind("train-0", "node-1")


@pytest.mark.parametrize(("timeout", "lasts"), [(5, 5), (0, 60)])
def test_plan_times_out_even_if_no_call_arrives(timeout, lasts):
    cluster = given(nodes(1), gang("train", 1, timeout=timeout))
    assert cluster.wait(lasts - 0.1).plan("train") == ["node-0"]
    assert cluster.wait(0.2).plan("train") == []


def test_timeout_fails_the_binds_names_the_absentee_and_frees_the_room():
    cluster = half_parked(timeout=5, unjudged=("volumes",)).wait(5.1)
    assert "did not place train-1 within 5 s (check volumes)" in cluster.answer("train-0")
    assert cluster.filter(pod("solo", gpus=8)).nodes == ["node-0", "node-1"]
    assert "backing off" in cluster.filter("train-0").refusal


def rejected_by_kube_scheduler():
    said = "0/2 nodes are available: 2 cannot allocate all claims."
    return given(nodes(2), gang("train", 2, gpus=8, timeout=5, refusal=said))


def test_back_off_ends_when_kube_scheduler_at_last_lets_a_member_through():
    cluster = rejected_by_kube_scheduler().wait(200)
    assert cluster.plan("train") == []
    cluster.filter("train-0")
    cluster.wait().schedule("train-0").schedule("train-1")
    assert cluster.bound() == {"train-0": "node-0", "train-1": "node-1"}


def test_back_off_stands_if_a_member_had_come_to_the_plan():
    """The absentee may fit only while its siblings are not parked, and so come after each try."""
    cluster = rejected_by_kube_scheduler().schedule("train-0").wait(5.1)
    assert "backing off" in cluster.filter("train-1").refusal
    assert cluster.wait(1).plan("train") == []


def test_member_that_comes_only_between_plans_cuts_one_back_off_short_and_no_more():
    cluster = rejected_by_kube_scheduler().wait(200)
    cluster.filter("train-0")
    assert len(cluster.wait().plan("train")) == 2
    assert "backing off" in cluster.wait(5.1).filter("train-0").refusal
    assert [cluster.wait(1).plan("train") for _ in range(120)] == [[]] * 120


def test_back_off_doubles_from_two_seconds_to_five_minutes():
    cluster, rests = given(nodes(1), gang("train", 1, timeout=1)).wait(0.5), []
    for _ in range(10):
        cluster.wait(1)
        rests.append(0)
        while not cluster.plan("train"):
            cluster.wait(1)
            rests[-1] += 1
    assert rests == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]


@pytest.mark.parametrize("change", [node("late"), pod("train-new", "train")])
def test_change_of_nodes_or_members_ends_the_back_off(change):
    cluster = half_parked(timeout=5).wait(5.1).put(change)
    assert len(cluster.plan("train")) == 2


def test_unrelated_pod_does_not_end_the_back_off():
    cluster = half_parked(timeout=5).wait(5.1).put(pod("solo", node="node-0")).delete("solo")
    assert cluster.plan("train") == []


@pytest.mark.parametrize(
    "mishap",
    [
        lambda cluster: cluster.delete("train-1"),
        lambda cluster: cluster.delete(group("train", 2)),
        lambda cluster: cluster.put(group("train", 3)),
        lambda cluster: cluster.filter("train-0"),
        lambda cluster: cluster.send(HungUp(cluster.calls["train-0"])),
        lambda cluster: cluster.delete(node("node-0")),
        lambda cluster: cluster.put(pod("squatter", gpus=1, node="node-0")),
        lambda cluster: cluster.send(ModeChanged(Mode.STANDBY)),
        lambda cluster: cluster.send(ModeChanged(Mode.STOPPING)),
    ],
)
def test_plan_is_given_up_at_once(mishap):
    cluster = half_parked()
    mishap(cluster)
    assert "plan given up" in cluster.answer("train-0")
    assert cluster.bound() == {}


@pytest.mark.parametrize("meanwhile", ["hang up", "squat"])
def test_full_barrier_is_checked_once_more_before_release(meanwhile):
    cluster = half_parked()
    engine, last = cluster.engine, BindCall(99, "default", "train-1", "uid-train-1", "node-1")
    assert Verify("default/train", (0, 99)) in engine.handle(last, cluster.now)[1]
    if meanwhile == "hang up":
        cluster.send(HungUp(0))
    else:
        cluster.put(pod("squatter", gpus=1, node="node-1"))
    cluster.send(Verified("default/train"))
    assert cluster.bound() == {}
    assert cluster.answers[0] and cluster.answers[99]


def test_failed_binding_is_reported_and_its_room_kept_for_another_try():
    cluster = half_parked().put(gang("next", 1, gpus=8))
    cluster.holds_bindings = True
    cluster.schedule("train-1").send(BindEnded("uid-train-0"))
    cluster.send(BindEnded("uid-train-1", "denied by a webhook"))
    assert cluster.answer("train-1") == "denied by a webhook"
    assert Step.BIND_FAILED in cluster.steps()
    assert cluster.wait(1).plan("next") == cluster.plan("train") == []
    assert cluster.wait(2).plan("train") == ["node-1"]


def test_binding_that_the_watch_has_shown_is_no_failure():
    cluster = given(nodes(1), pod("solo", gpus=8))
    cluster.holds_bindings = True
    cluster.schedule("solo").put(pod("solo", gpus=8, node="node-0"))
    cluster.send(BindEnded("uid-solo", "timed out"))
    assert (cluster.answer("solo"), cluster.pod("solo").node) == ("", "node-0")


def test_released_binds_finish_while_stopping():
    cluster = half_parked()
    cluster.holds_bindings = True
    cluster.schedule("train-1").send(ModeChanged(Mode.STOPPING))
    assert cluster.answer("train-0") is None
    cluster.send(BindEnded("uid-train-0"))
    assert cluster.answer("train-0") == ""


def behind_backlog(pods=200, **details):
    """kube-scheduler needs 4 s for 200 pods."""
    backlog = [pod(f"backlog-{index}", gpus=9, **details) for index in range(pods)]
    return half_parked(timeout=5).put(backlog)


def keep_scheduler_busy(cluster, seconds):
    for _ in range(seconds // 2):
        cluster.filter("backlog-0", [])
        cluster.wait(2)
    return cluster


def test_plan_outlasts_its_timeout_while_kube_scheduler_works_through_a_backlog():
    cluster = keep_scheduler_busy(behind_backlog(), 60)
    assert cluster.answer("train-0") is None
    assert len(cluster.schedule("train-1").bound()) == 2


def test_plan_behind_a_backlog_is_extended_only_once_if_kube_scheduler_is_silent():
    cluster = behind_backlog()
    assert cluster.wait(8.5).answer("train-0") is None
    assert "did not place train-1" in cluster.wait(1).answer("train-0")


def test_plan_behind_a_backlog_ends_after_ten_minutes_at_the_latest():
    cluster = keep_scheduler_busy(behind_backlog(), 600)
    assert cluster.answer("train-0") is None
    assert "did not place train-1" in keep_scheduler_busy(cluster, 12).answer("train-0")


@pytest.mark.parametrize("backlog", [{"pods": 40}, {"scheduler": "other"}, {"gated": True}])
def test_few_pods_or_those_not_in_kube_schedulers_queue_are_no_backlog(backlog):
    assert "did not place train-1" in behind_backlog(**backlog).wait(5.1).answer("train-0")


def test_backlog_is_no_excuse_once_kube_scheduler_has_tried_the_member_in_vain():
    cluster = behind_backlog().change("train-1", refusal="0/2 nodes are available")
    assert "did not place train-1" in cluster.wait(5.1).answer("train-0")


def rejected_follower(*leaders):
    """It must be near a `leader`, and kube-scheduler has tried it before its backlog."""
    follower = near("leader", pod("follower", "g"), HOST)
    size = 1 + sum(each.memberships == follower.memberships for each in leaders)
    groups = [group("g", size, timeout=5), group("other", 1, timeout=60)]
    cluster = given(nodes(1), groups, app("leader", list(leaders))).put(follower).wait(2)
    assert cluster.plan("g")
    cluster.put([pod(f"backlog-{index}", gpus=9) for index in range(200)])
    return cluster.change("follower", refusal="0/1 nodes are available")


@pytest.mark.parametrize("seconds", [2, 20])
def test_member_that_was_tried_before_the_gang_it_follows_may_be_in_the_backlog_again(seconds):
    cluster = rejected_follower(pod("leader", "other"))
    keep_scheduler_busy(cluster, seconds).schedule("leader")
    assert "follower" in keep_scheduler_busy(cluster, 10).schedule("follower").bound()
    assert Step.TIMED_OUT not in [each.step for each in cluster.take(Report)]


def test_member_that_was_tried_before_its_turn_does_not_end_the_wait_for_its_leader():
    cluster = keep_scheduler_busy(rejected_follower(pod("leader", "g")), 20)
    assert Step.TIMED_OUT not in [each.step for each in cluster.take(Report)]
    assert len(cluster.schedule("leader", "follower").bound()) == 2


def test_backlog_is_no_excuse_if_the_pod_that_the_member_follows_was_there_all_along():
    cluster = rejected_follower(pod("leader", node="node-0", created=START - 60)).wait(3.1)
    assert Step.TIMED_OUT in [each.step for each in cluster.take(Report)]


def test_backlog_is_no_excuse_once_the_gang_that_the_member_follows_has_gone():
    cluster = rejected_follower(pod("leader", "other")).delete("leader").wait(3.1)
    assert cluster.plan("g") == []
