import pytest
from msgspec.structs import replace

from extender.core.api.records import PastUse
from extender.core.queues.history import average_at
from tests.core.given import GPU, START, gang, given, nodes, pod
from tests.core.teams import parent, queue, running, solo, statuses, waiting

LEAVING = pod("leaving", gpus=8, node="node-0", namespace="system")
OLDER, NEWER = waiting("red", "older"), waiting("blue", "newer", created=START + 1)


def first(*records, size=8, **settings):
    """The gangs that get the one node that comes free."""
    taken = {each.node for group in records if isinstance(group, list) for each in group[1:]}
    rest = (f"node-{n}" for n in range(1, size) if f"node-{n}" not in taken)
    others = [pod(name, gpus=8, node=name, namespace="system") for name in rest]
    cluster = given(nodes(size), LEAVING, others, *records, preemption=False, **settings)
    return planned(cluster.delete(LEAVING))


def planned(cluster):
    names = (each.name.removeprefix("default/") for each in cluster.engine.view.gangs(0))
    return [name for name in names if cluster.plan(name)]


def test_equal_queues_go_by_age():
    assert first(queue("red"), queue("blue"), OLDER, NEWER) == ["older"]


def test_queue_that_is_furthest_below_its_guarantee_goes_first_whatever_the_priority():
    work = running("red", "r", 1), running("blue", "b", 2, 3)
    urgent = waiting("red", "older", priority=100)
    assert first(queue("red", 16), queue("blue", 40), *work, urgent, NEWER) == ["newer"]


@pytest.mark.parametrize(("weight", "winner"), [(1, "newer"), (3, "older")])
def test_beyond_the_guarantees_the_least_weighted_share_goes_first(weight, winner):
    work = running("red", "r", 1, 2), running("blue", "b", 3, 4, 5)
    assert first(queue("red", 0, weight=weight), queue("blue", 16), *work, OLDER, NEWER) == [winner]


def test_shares_are_compared_level_by_level():
    queues = parent("a"), queue("red", parent="a"), queue("busy", parent="a"), queue("blue")
    work = running("busy", "r", 1, 2), running("blue", "b", 3)
    assert first(*queues, *work, OLDER, NEWER) == ["newer"]


def test_split_gang_goes_before_any_queue():
    terms, placed, lost = running("red", "split", 1, 2)
    split = [terms, placed, replace(lost, node="")]
    assert first(queue("red"), queue("blue", 64), split, NEWER) == ["split"]


def test_each_plan_counts_for_the_next():
    red = [waiting("red", f"r{n}") for n in range(6)]
    blue = [waiting("blue", f"b{n}", created=START + 1) for n in range(6)]
    cluster = given(nodes(6), queue("red"), queue("blue", weight=2), *red, *blue)
    assert sorted(name[0] for name in planned(cluster)) == list("bbbbrr")


def test_gang_in_no_queue_has_its_turn_too():
    outside = [replace(each, namespace="other") for each in gang("g", 1, gpus=8, created=START + 1)]
    cluster = given(nodes(2), queue("red"), running("red", "r", 1), OLDER, outside)
    assert cluster.engine.view.explain("other/g", 0).state == "planned"


@pytest.mark.parametrize(("half_life", "winner"), [(3600, "newer"), (0, "older")])
@pytest.mark.parametrize("restarts", [False, True])
def test_past_use_counts_and_survives_a_restart(half_life, winner, restarts):
    before = running("red", "before", 1)
    cluster = given(
        nodes(2), queue("red"), queue("blue"), LEAVING, before, usage_half_life=half_life
    )
    cluster.wait(600).delete(before).delete(nodes(2)[1]).wait(60)
    cluster.put(queue("red", status=statuses(cluster)["red"]), OLDER, NEWER)
    cluster = cluster.restarted() if restarts else cluster
    assert planned(cluster.delete(LEAVING)) == [winner]


def test_past_use_halves_in_a_half_life():
    past = PastUse(((GPU, 8.0),), at=100.0, since=(("cpu", 2),))
    assert average_at(past, 160.0, 60.0) == {GPU: 4.0, "cpu": 1.0}


def two_wait(*records):
    work = running("red", "r", 1), *records
    return given(nodes(2), queue("red"), queue("blue"), LEAVING, *work)


def test_waiting_pod_has_its_turn_before_a_gang_of_a_busier_queue():
    cluster = two_wait(OLDER, solo("blue", "notebook", age=-1)).delete(LEAVING)
    assert (planned(cluster), cluster.filter("notebook", ["node-0"]).nodes) == ([], ["node-0"])


def test_waiting_pod_does_not_take_anothers_turn():
    cluster = two_wait(solo("red", "a", age=5), solo("blue", "b")).delete(LEAVING)
    assert [bool(cluster.filter(each, ["node-0"]).nodes) for each in "ab"] == [False, True]


def test_pod_does_not_jump_the_order_because_kube_scheduler_sees_room_first():
    cluster = two_wait(solo("red", "a", age=5), NEWER)
    assert cluster.filter("a", ["node-0"]).cause == "Reserved"
    assert planned(cluster.delete(LEAVING)) == ["newer"]


def test_turn_that_is_not_taken_passes_on():
    cluster = two_wait(OLDER, solo("blue", "notebook")).delete(LEAVING)
    assert planned(cluster.wait(16)) == ["older"]
