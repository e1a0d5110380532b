"""Who counts towards a gang's minimum, and what a member is told until it is reached."""

import pytest

from extender.core.api.records import Dialect, Membership, Phase
from extender.core.gangs.members import Standing, standings
from tests.core.given import gang, given, group, members, nodes, pod


def test_member_is_refused_until_the_minimum_exists():
    cluster = given(nodes(1), group("train", 3), members("train", 2))
    assert cluster.filter("train-0").refusal == "gang default/train: 2 of 3 members exist"
    cluster.put(pod("train-2", "train"))
    assert cluster.filter("train-0").nodes == ["node-0"]


def test_member_waits_for_a_missing_pod_group():
    cluster = given(nodes(1), members("train", 1))
    assert "its PodGroup does not exist" in cluster.filter("train-0").refusal
    cluster.put(group("train", 1))
    assert cluster.woken() == ["train-0"]


@pytest.mark.parametrize(
    "fields",
    [
        {"phase": Phase.FAILED, "node": "node-0"},
        {"phase": Phase.SUCCEEDED, "node": "node-0"},
        {"terminating": True, "node": "node-0"},
        {"gated": True},
        {"scheduler": "other"},
    ],
)
def test_pod_that_does_not_count_makes_no_quorum(fields):
    cluster = given(nodes(1), gang("train", 1, minimum=2), pod("other", "train", **fields))
    assert "1 of 2 members exist" in cluster.filter("train-0").refusal


def test_succeeded_member_counts_for_its_own_run_only():
    done = pod("done", "train", run="first", node="node-0", phase=Phase.SUCCEEDED)
    retry, stranger = pod("retry", "train", run="first"), pod("next", "train", run="second")
    cluster = given(nodes(1), group("train", 2), done, stranger)
    assert cluster.filter("next").nodes == ()
    cluster.delete(stranger).put(retry).schedule("retry")
    assert cluster.bound() == {"retry": "node-0"}


def test_run_that_has_its_minimum_does_not_carry_another_run_in():
    done = members("train", 2, on=["node-0"] * 2, run="first", phase=Phase.SUCCEEDED)
    late, stranger = pod("late", "train", run="first"), pod("next", "train", run="second")
    cluster = given(nodes(1), group("train", 2), done, late, stranger)
    assert cluster.filter("late").nodes == ["node-0"]
    assert "1 of 2" in cluster.filter("next").refusal
    assert cluster.bind("next", "node-0")


def test_standings_say_who_counts():
    pods = [
        pod("done", "g", run="a", phase=Phase.SUCCEEDED),
        pod("old", "g", run="b", phase=Phase.SUCCEEDED),
        pod("retry", "g", run="a"),
    ]
    found = standings(pods, ["default-scheduler"])
    assert list(found.values()) == [Standing.SUCCEEDED, Standing.FINISHED, Standing.PENDING]
    assert [each.counts for each in found.values()] == [True, False, True]


def test_member_under_another_scheduler_name_is_told_of_the_flag():
    cluster = given(nodes(1), gang("train", 1, scheduler="other"))
    assert "--scheduler-name" in cluster.filter("train-0").refusal
    assert "--scheduler-name" in cluster.bind("train-0", "node-0")
    assert cluster.plan("train") == []


def test_unreadable_member_refuses_its_gang_with_the_reason():
    cluster = given(nodes(1), gang("train", 2), pod("bad", "train", problem="cpu is lots"))
    assert "pod bad is invalid: cpu is lots" in cluster.filter("train-0").refusal


def test_unreadable_pod_group_refuses_its_gang_with_the_reason():
    cluster = given(nodes(1), group("train", 1, problem="minMember is 0"), members("train", 1))
    assert "minMember is 0" in cluster.filter("train-0").refusal


def test_invalid_pod_is_refused_even_by_a_gang_that_has_started():
    running = gang("train", 2, minimum=1, on=["node-0"])
    cluster = given(nodes(1), running, pod("bad", "train", problem="names two gangs"))
    assert "names two gangs" in cluster.filter("bad").refusal
    assert cluster.filter("train-1").nodes == ["node-0"]


def labelled(name, minimum):
    return pod(name, memberships=(Membership(Dialect.LABELS, "web", minimum),))


def test_pods_can_state_the_minimum_themselves():
    cluster = given(nodes(1), labelled("a", 2), labelled("b", 2)).schedule("a", "b")
    assert sorted(cluster.bound()) == ["a", "b"]


def test_members_that_disagree_on_their_minimum_are_refused():
    cluster = given(nodes(1), labelled("a", 2), labelled("b", 1))
    assert "disagree on their minimum: 1, 2" in cluster.filter("b").refusal


def test_pod_group_of_another_dialect_does_not_serve():
    cluster = given(nodes(1), group("train", 1, dialect=Dialect.VOLCANO), members("train", 1))
    assert "does not exist" in cluster.filter("train-0").refusal


def test_each_role_has_its_own_minimum_and_the_plan_meets_it():
    terms = group("tf", 3, roles=(("ps", 1), ("worker", 2)))
    cluster = given(nodes(3), terms, members("tf", 3, role="worker", gpus=8))
    assert "1 more of role ps" in cluster.filter("tf-0").refusal
    cluster.put(pod("z-ps", "tf", role="ps", gpus=8)).schedule("tf-0", "tf-1", "tf-2", "z-ps")
    assert sorted(cluster.bound()) == ["tf-0", "tf-1", "z-ps"]


def test_gang_beyond_the_barriers_size_is_refused_by_name():
    cluster = given(nodes(1), gang("train", 5), max_parked=4)
    refusal = cluster.filter("train-0").refusal
    assert "default/train" in refusal
    assert "--max-parked" in refusal


def test_gangs_take_turns_at_a_barrier_too_small_for_both():
    cluster = given(nodes(1), gang("a", 2), gang("b", 2), max_parked=3)
    assert "fill the barrier" in cluster.filter("b-0").refusal
    cluster.schedule("a-0", "a-1").wait()
    assert cluster.woken() == ["b-0"]


def test_ten_thousand_members_are_within_the_default():
    cluster = given(nodes(1250), gang("train", 10_000, gpus=1)).wait()
    assert len(cluster.plan("train")) == 10_000


def test_last_member_of_a_large_gang_completes_it_at_once():
    pods = members("train", 100, cpu=0.1)
    cluster = given(nodes(1), group("train", 100))
    assert [bool(cluster.filter(each).nodes) for each in pods] == [False] * 99 + [True]
