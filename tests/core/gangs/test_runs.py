"""A run that has started needs no quorum, and a new one needs its own minimum."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Report, Step
from extender.core.api.records import (
    Dialect,
    GroupStatus,
    Job,
    Membership,
    Owner,
    Phase,
    Rare,
    Taint,
)
from tests.core.given import START, gang, given, group, members, node, nodes, occupants, on, pod


def job(name, size, **fields):
    return Job("default", name, f"uid-of-{name}", size, **fields)


def pods_of(name, count, gang="train", on=(), first=0, **details):
    places = [*on, *[""] * count]
    details = {"owner": Owner("Job", name, f"uid-of-{name}"), "gpus": 8, **details}
    return [pod(f"{name}-{first + i}", gang, node=places[i], **details) for i in range(count)]


def names(pods):
    return [each.name for each in pods]


@pytest.mark.parametrize("restart", [False, True])
def test_started_run_takes_the_one_replacement_that_exists(restart):
    cluster = given(nodes(4), gang("ray", 4, gpus=8, on=on(0, 1, 2, 3)))
    cluster.delete("ray-1", "ray-2", "ray-3").wait(100)
    cluster = cluster.restarted() if restart else cluster
    assert list(cluster.put(pod("again", "ray", gpus=8)).schedule("again").bound()) == ["again"]


def test_missing_members_that_exist_are_placed_together():
    cluster = given(nodes(2), gang("train", 1, minimum=4, gpus=8, on=on(0)))
    cluster.put(pod("a", "train", gpus=8), pod("b", "train", gpus=8))
    assert "2 of 4 members fit" in cluster.filter("a").refusal
    assert sorted(cluster.put(node("late")).schedule("a", "b").bound()) == ["a", "b"]


def test_room_of_a_later_replacement_is_kept_while_an_earlier_one_starts():
    cluster = given(nodes(3), gang("train", 3, gpus=8, on=on(0, 1, 2)), gang("next", 1, gpus=8))
    cluster.delete("train-1", "train-2").put(pod("a", "train", gpus=8))
    assert cluster.plan("next") == []
    assert cluster.schedule("a").wait(1).plan("next") == []
    assert len(cluster.put(pod("b", "train", gpus=8)).schedule("b").bound()) == 2


def test_member_that_another_scheduler_has_bound_starts_no_run():
    launcher = pod("launcher", "mpi", node="node-0", scheduler="other")
    cluster = given(nodes(1), group("mpi", 3), launcher, pod("worker", "mpi"))
    assert "2 of 3 members exist" in cluster.filter("worker").refusal


def test_last_retry_of_a_job_counts_the_successes_that_were_cleaned_up():
    cluster = given(nodes(1), group("train", 3), job("a", 1, succeeded=2), pods_of("a", 1))
    assert list(cluster.schedule("a-0").bound()) == ["a-0"]


@pytest.mark.parametrize("jobs", [[], [job("first", 2), job("second", 2)]], ids=["unread", "read"])
def test_second_job_needs_its_own_minimum_even_while_its_pods_trickle_in(jobs):
    one, two = pods_of("second", 2, created=START + 5)
    cluster = given(nodes(3), group("train", 2), jobs, pods_of("first", 2, on=on(0, 1)), one)
    assert "1 of 2 members exist" in cluster.filter(one).refusal
    assert "1 of 2 members fit" in cluster.put(two).restarted().filter(one).refusal
    assert len(cluster.put(node("late")).schedule(one.name, two.name).bound()) == 2


def test_second_job_of_another_shape_is_known_by_its_size():
    running = pods_of("first", 2, on=on(0, 1))
    cluster = given(
        nodes(3), group("train", 2), job("second", 2), running, pods_of("second", 1, gpus=1)
    )
    assert cluster.filter("second-0").cause == "TooFewMembers"


def test_two_jobs_that_wait_start_one_after_the_other_and_are_never_mixed():
    first, second = pods_of("a", 2), pods_of("b", 2, created=START + 1)
    cluster = given(nodes(4), group("train", 2), job("a", 2), job("b", 2), first, second)
    assert cluster.schedule("a-0", "b-0").bound() == {}
    assert sorted(cluster.schedule("a-1").bound()) == ["a-0", "a-1"]
    assert sorted(cluster.wait().schedule("b-0", "b-1").bound()) == ["b-0", "b-1"]


def test_run_that_cannot_start_does_not_hold_up_another_of_its_gang():
    bad, good = pods_of("bad", 2, selector={"zone": "typo"}), pods_of("good", 2, created=START + 5)
    cluster = given(nodes(2), occupants(1), group("train", 2), bad, good).wait(30)
    assert sorted(cluster.delete("occupant-0").wait(1).schedule(*names(good)).bound()) == names(
        good
    )


def test_each_run_that_starts_restores_the_gangs_right_to_evict():
    first, second = (pods_of(name, 2, priority=9) for name in "ab")
    cluster = given(nodes(4), occupants(4), group("train", 2), first, second)
    cluster.delete(*cluster.evicted()).schedule(*names(first))
    assert len(cluster.wait(1).evicted()) == 2


def test_second_stateful_set_like_the_first_needs_its_own_minimum():
    old = pods_of("old", 2, on=on(0, 1), owner=Owner("StatefulSet", "old", "old"))
    new = pods_of("new", 1, owner=Owner("StatefulSet", "new", "new"))
    assert given(nodes(3), group("train", 2), old, new).filter("new-0").cause == "TooFewMembers"


def test_one_of_two_job_sets_that_make_the_minimum_together_may_restart():
    def job_set(name, attempt, **details):
        labels = {
            "jobset.sigs.k8s.io/jobset-name": name,
            "jobset.sigs.k8s.io/restart-attempt": attempt,
        }
        return pods_of(name + attempt, 2, labels=labels, **details)

    cluster = given(nodes(4), group("train", 4), job_set("x", "0", on=on(0, 1)), job_set("y", "1"))
    assert cluster.plan("train") == on(2, 3)


def test_raising_the_minimum_under_two_runs_gets_neither_evicted():
    runs = pods_of("a", 2, on=on(0, 1)) + pods_of("b", 2, on=on(2, 3))
    cluster = given(
        nodes(4), group("train", 2), job("a", 2), job("b", 2), runs, evict_broken_after=5
    )
    assert cluster.put(group("train", 3)).put(job("a", 3), job("b", 3)).wait(100).evicted() == []


def test_job_that_has_grown_is_not_evicted_as_broken_after_a_restart():
    pods = pods_of("a", 2, gang="", on=on(0, 1)) + pods_of(
        "a", 2, gang="", first=2, created=START + 9
    )
    cluster = given(nodes(2), job("a", 4), pods, gang_jobs=True, evict_broken_after=5)
    assert cluster.wait(100).evicted() == []


def test_next_wave_of_a_job_is_a_gang_even_before_the_job_has_counted_the_last():
    done = pods_of("a", 2, gang="", on=on(0, 0), phase=Phase.SUCCEEDED)
    wave = pods_of("a", 2, gang="", first=2)
    assert (
        given(nodes(1), job("a", 2, remaining=4), done, wave, gang_jobs=True).filter("a-2").cause
        == "NoRoom"
    )
    assert (
        given(nodes(1), job("a", 2, remaining=3), done, wave[0], gang_jobs=True).filter("a-2").nodes
    )


def test_job_whose_pod_has_succeeded_is_not_split_while_the_next_waits():
    pods = pods_of("a", 2, gang="", on=on(0, 1))
    cluster = given(
        nodes(2), job("a", 2, remaining=9), pods, gang("next", 1, gpus=8), gang_jobs=True
    )
    cluster.change("a-0", phase=Phase.SUCCEEDED).put(pods_of("a", 1, gang="", first=2))
    assert Step.SPLIT not in cluster.wait(30).steps()


def test_controller_may_lower_the_size_that_its_waiting_pods_state():
    def stating(size, **details):
        return pods_of(
            "web", 1, memberships=(Membership(Dialect.MIN_MEMBERS, "web", size),), **details
        )

    assert len(given(nodes(2), stating(4), stating(2, first=1, created=START + 1)).plan("web")) == 2


def test_new_run_does_not_go_ahead_of_the_queue_as_a_split_gang_would():
    running, second = pods_of("first", 2, on=on(0, 1)), pods_of("second", 2, created=START + 9)
    older = gang("older", 2, gpus=8, created=START + 1)
    cluster = given(nodes(2), group("train", 2), running, second, older)
    assert len(cluster.put(nodes(2, "late")).plan("older")) == 2


def test_launcher_in_a_job_of_its_own_is_part_of_the_workers_run_whenever_it_comes():
    launcher, workers = pods_of("launcher", 1, gpus=0), pods_of("workers", 2)
    jobs = [job("launcher", 1), job("workers", 2)]
    together = given(nodes(2), group("train", 3), jobs, launcher, workers)
    assert len(together.schedule(*names(launcher + workers)).bound()) == 3
    later = given(nodes(2), group("train", 2), jobs, workers).schedule(*names(workers))
    assert "launcher-0" in later.put(launcher).schedule("launcher-0").bound()


def test_like_jobs_that_make_the_minimum_only_together_start_together():
    pods = pods_of("a", 2) + pods_of("b", 2)
    assert len(given(nodes(4), group("train", 4), pods).schedule(*names(pods)).bound()) == 4


def test_only_the_run_that_is_in_the_way_is_evicted_and_it_goes_whole():
    runs = pods_of("a", 2, on=on(0, 1)) + pods_of("b", 2, on=on(2, 3), created=START + 1)
    cluster = given(nodes(4), group("train", 2), runs, gang("urgent", 1, gpus=8, priority=9))
    assert cluster.evicted() == ["b-0", "b-1"]


def test_rolling_update_of_a_deployment_is_no_new_run():
    def replica(revision, **details):
        owner = Owner("ReplicaSet", f"web-{revision}", revision)
        labels = {**pod("", "web").labels, "pod-template-hash": revision}
        return pod(
            f"{revision}-{details.pop('index')}", "web", owner=owner, labels=labels, **details
        )

    old = [replica("old", index=index, node="node-0") for index in range(2)]
    assert given(nodes(1), group("web", 2), old, replica("new", index=0)).filter("new-0").nodes


def test_pods_that_state_a_new_size_resize_a_running_gang():
    def member(name, size, **details):
        return pod(name, memberships=(Membership(Dialect.LABELS, "web", size),), **details)

    cluster = given(nodes(1), member("a", 2, node="node-0"), member("b", 2, node="node-0"))
    assert list(cluster.put(member("c", 3)).schedule("c").bound()) == ["c"]


@pytest.mark.parametrize("restart", [False, True])
def test_raised_minimum_is_no_split_and_its_members_take_their_place_in_the_queue(restart):
    terms, running = gang("low", 1, gpus=8, on=on(0))
    cluster = given(nodes(1), terms, running, gang("high", 2, gpus=8, priority=5, preempts=False))
    raised = replace(terms, minimum=3, is_edited=True, status=GroupStatus("Running", running=1))
    cluster.put(raised, [pod(name, "low", gpus=8) for name in "ab"]).wait(5)
    cluster = cluster.restarted().wait(5) if restart else cluster
    assert len(cluster.put(nodes(2, "late")).plan("high")) == 2
    assert Step.SPLIT not in cluster.steps()


def crashed(*more, **details):
    train = [group("train", 2, timeout=30), *pods_of("a", 2, **details)]
    cluster = given(nodes(2), train, *more).schedule("a-0", "a-1")
    cluster.put(gang("next", 1, gpus=8, created=START + 5))
    return cluster.change("a-0", phase=Phase.FAILED).wait(10).change("a-1", phase=Phase.FAILED)


def test_crashed_run_keeps_its_room_for_the_timeout_and_its_retry_needs_a_quorum():
    first, second = pods_of("a", 2, first=2, created=START + 35)
    cluster = crashed().wait(25).put(first)
    assert (cluster.plan("next"), cluster.filter(first).cause) == ([], "TooFewMembers")
    assert cluster.put(second).plan("train") == on(0, 1)
    assert crashed().wait(31).plan("next") == on(0)


def test_retry_that_comes_late_still_has_its_runs_age():
    cluster = crashed(job("a", 2)).put(node("tiny", gpus=0)).delete(nodes(2)).wait(100)
    cluster.put(pods_of("a", 2, first=2, created=START + 110))
    assert len(cluster.put(nodes(2)).plan("train")) == 2


def test_no_room_is_kept_once_the_job_has_failed_for_good_or_its_pods_are_deleted():
    assert crashed(job("a", 2)).put(job("a", 2, is_over=True)).plan("next") == on(0)
    assert crashed().delete("a-0", "a-1").plan("next") == on(0)


def test_after_a_restart_only_a_job_that_lives_has_room_kept_for_its_retry():
    assert crashed(job("a", 2)).restarted().plan("next") == []
    assert crashed().restarted().plan("next") == on(0)


def test_job_that_names_no_gang_is_one_of_its_size_with_gang_jobs_also_after_a_restart():
    pods = pods_of("plain", 3, gang="")
    assert given(nodes(2), job("plain", 3), pods).filter("plain-0").nodes == on(0, 1)
    cluster = given(nodes(2), pods, gang_jobs=True)
    assert "its Job is not known" in cluster.filter("plain-0").refusal
    assert (
        "2 of 3 members fit" in cluster.put(job("plain", 3)).restarted().filter("plain-0").refusal
    )
    assert len(cluster.delete("plain-2").put(job("plain", 2)).plan("plain")) == 2


def test_resumed_job_is_a_gang_of_its_remaining_completions():
    cluster = given(
        nodes(1), job("a", 2, succeeded=6, remaining=2), pods_of("a", 2, gang=""), gang_jobs=True
    )
    assert "1 of 2 members fit" in cluster.filter("a-0").refusal


def under_kueue(name, leads=0, **details):
    labels = {"leaderworkerset.sigs.k8s.io/name": "serve"}
    membership = (Membership(Dialect.KUEUE, "serve", 3),)
    return pod(
        name, labels=labels, memberships=membership, rare=Rare(leads=leads), gpus=8, **details
    )


def test_leader_whose_workers_do_not_come_starts_alone_and_its_workers_are_a_gang():
    cluster = given(nodes(3), under_kueue("leader", leads=3)).schedule("leader")
    assert (cluster.wait(4).woken(), cluster.wait(2).woken()) == ([], ["leader"])
    cluster = cluster.schedule("leader").wait(60)
    assert Step.SPLIT not in cluster.steps()
    cluster = cluster.restarted().put(under_kueue("a"))
    assert "2 of 3 members exist" in cluster.filter("a").refusal
    assert sorted(cluster.put(under_kueue("b")).schedule("a", "b").bound()) == ["a", "b"]


def test_member_on_an_unreachable_node_is_reported_once():
    cluster = given(nodes(2), gang("train", 2, on=on(0, 1)))
    cluster.put(node("node-1", taints=(Taint("node.kubernetes.io/unreachable", "NoExecute"),)))
    cluster.put(pod("more", "train")).wait(100)
    [report] = [each for each in cluster.take(Report) if each.step is Step.UNREACHABLE]
    assert "train-1 on node-1" in report.message


def test_pod_of_ours_with_a_warning_is_reported_once():
    cluster = given(nodes(1), pod("theirs", rare=Rare(warning="odd"), scheduler="other"))
    cluster.put(pod("ours", rare=Rare(warning="odd"))).change("ours", refusal="full")
    assert [(each.step, each.about.name) for each in cluster.take(Report)] == [("NotAGang", "ours")]


def test_gang_that_another_scheduler_has_bound_is_not_shown_as_running():
    cluster = given(
        nodes(1), group("train", 2), members("train", 2, on=on(0, 0), scheduler="other")
    )
    told = cluster.explain("train")
    assert (told.state, told.members[0].standing) == ("incomplete", "other scheduler")
    assert "schedulerName other is not among" in told.reason
