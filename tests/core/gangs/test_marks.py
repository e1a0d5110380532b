"""A pod's condition tells which refusal it has, by a mark or by a released text."""

import pytest

from extender.core.api.records import Dialect
from extender.core.gangs import condition, refusals
from extender.core.placement.shortfall import Shortfall
from tests.core.given import GPU, gang, given, nodes, pod

KEY = "ml/train"
ODD = pod("w-1", scheduler="other", problem="label x has 2 values; pick one")
RELEASED = {
    "its PodGroup does not exist; create it (volcano)": refusals.no_pod_group(KEY, Dialect.VOLCANO),
    "its PodGroup is invalid: minMember 0 is bad": refusals.bad_group(KEY, "minMember 0 is bad"),
    "pod w-1 is invalid: label x has 2 values; pick one": refusals.bad_member(KEY, ODD),
    "members disagree on their minimum: 2, 3": refusals.disagreement(KEY, "minimum", "23"),
    "schedulerName other is not among the extender's --scheduler-name": (
        refusals.other_scheduler(KEY, ODD)
    ),
    "1 of 4 members exist": refusals.too_few(KEY, 3, 4, [], []),
    "minTaskMember needs 2 more of role ps, 1 more of role w": (
        refusals.roles_missing(KEY, [("ps", 1), ("w", 1)])
    ),
    "9 members must wait together but only 5 can; raise it": refusals.too_large(KEY, 9, 5),
    "other gangs fill the barrier (--max-parked)": refusals.barrier_full(KEY),
    "the extender has lost touch with the API server": refusals.stale_cache(KEY),
    "backing off before another try; it timed out": refusals.backing_off(KEY, "another cause"),
    "waiting to be offered its planned node": refusals.not_offered(KEY),
    "this member waits until the minimum has started": refusals.beyond_minimum(KEY),
    "no node of its rack domain is on offer": refusals.outside_domain(KEY, "rack"),
    "1 of 8 members fit; short of cpu": refusals.no_room(KEY, 0, 8, Shortfall(3, ((GPU, 8),))),
    "its minResources is not free": refusals.no_room(
        KEY, 0, 8, Shortfall(8, ((GPU, 8),), (), True)
    ),
}


def refused(text):
    return pod("w-0", refusal=f"0/3 nodes are available: 1 {text}. preemption: not helpful.")


def shown(text):
    return [each for each in RELEASED.values() if condition.shows(refused(text), KEY, each)]


@pytest.mark.parametrize("text", RELEASED)
def test_released_text_is_taken_for_its_own_refusal_and_no_other(text):
    assert condition.is_refused_for_gang(refused(f"gang {KEY}: {text}"), KEY)
    assert shown(f"gang {KEY}: {text}") == [RELEASED[text]]
    cause, first = condition.read_unmarked(KEY, f"gang {KEY}: {text}")
    assert (cause, first) == (RELEASED[text].cause, RELEASED[text].points[0])


@pytest.mark.parametrize("refusal", RELEASED.values(), ids=RELEASED)
def test_mark_is_enough_in_any_language(refusal):
    assert shown(f"Kein Platz [{refusal.mark}]") == [refusal]


def test_marks_never_change():
    assert RELEASED["1 of 4 members exist"].mark == "gang-extender:TooFewMembers"
    assert RELEASED["its minResources is not free"].mark == "gang-extender:NoRoom/a2014a54"


def test_mark_in_a_users_text_is_not_taken_for_ours():
    forged = refusals.bad_group(KEY, "[gang-extender:Reserved]")
    assert not condition.is_kept_out(refused(forged.reply().marked_refusal))


@pytest.mark.parametrize(
    ("mark", "woken"), [("NoRoom", []), ("NoPodGroup", ["train-0", "train-1"])]
)
def test_after_an_upgrade_only_a_changed_cause_wakes_a_member(mark, woken):
    waiting = gang("train", 2, gpus=8, refusal=f"in other words [gang-extender:{mark}]")
    assert given(nodes(1), waiting).woken() == woken
