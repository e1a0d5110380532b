import pytest
from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.records import Owner, Rare, ScaleUp
from tests.core.constrained import GPUS, READABLE, devices, with_devices
from tests.core.given import GPU, START, amounts, given, group, members, nodes, pod
from tests.core.teams import (
    evict_for_good,
    of,
    parent,
    pool,
    queue,
    running,
    shown,
    solo,
    statuses,
    waiting,
)

MODELS = [each for m in ("a100", "h100") for each in nodes(2, m, labels={"model": m})]


def test_gang_over_the_limit_waits_whole_holds_nothing_and_says_so():
    first = running("red", "first", 0, 1)
    cluster = given(nodes(4), queue("red", limit=24), first, waiting("red", "second", 2))
    why = "gang default/second: it would take queue red past its limit of 24 nvidia.com/gpu"
    assert cluster.filter("second-0").refusal == why
    assert cluster.explain("second").suggestions == ["a limit of 32 nvidia.com/gpu for queue red"]
    assert not cluster.state.reservations
    assert len(cluster.delete(first).plan("second")) == 2


def test_quota_that_comes_free_on_a_useless_node_starts_the_gang():
    first = running("red", "first", "a100-0")
    wanted = waiting("red", "second", selector={"model": "h100"})
    assert given(MODELS, queue("red", limit=8), first, wanted).delete(first).plan("second")


def test_two_gangs_do_not_each_take_the_last_of_a_parents_limit():
    queues = parent("dept", limit=24), queue("red", parent="dept"), queue("blue", parent="dept")
    cluster = given(nodes(4), *queues, waiting("red", "a", 2), waiting("blue", "b", 2))
    assert sorted(len(cluster.plan(each)) for each in "ab") == [0, 2]


def test_ordinary_pods_that_have_all_passed_filter_are_stopped_at_bind():
    pods = of("red", [pod(f"p{n}", gpus=1) for n in range(4)])
    cluster = given(nodes(1), queue("red", limit=3), pods)
    assert all(cluster.filter(each).nodes for each in pods)
    assert [cluster.bind(each, "node-0") == "" for each in pods] == [True, True, True, False]


@pytest.mark.parametrize("restarts", [False, True])
def test_of_the_pods_that_wait_for_a_limit_only_as_many_are_woken_as_it_allows(restarts):
    pods = of("red", [pod(f"p{n}", gpus=1, created=START + n) for n in range(3)])
    cluster = given(nodes(1), queue("red", limit=1), solo("red", "first", 0, gpus=1), pods)
    for each in pods:
        cluster.change(each.name, refusal=cluster.filter(each).marked_refusal)
    cluster = cluster.restarted() if restarts else cluster
    assert cluster.woken() == []
    assert cluster.delete("first").woken() == ["p0"]


def test_raising_a_limit_or_deleting_the_queue_wakes():
    for change in (lambda c: c.put(queue("red", limit=1)), lambda c: c.delete(queue("red"))):
        cluster = given(nodes(1), queue("red", limit=0), of("red", pod("p", gpus=1)))
        assert cluster.filter("p").cause == "OverLimit"
        assert change(cluster).woken() == ["p"]


def test_pod_that_takes_nothing_limited_passes_a_queue_that_is_over():
    cluster = given(nodes(1), queue("red", limit=0), solo("red", "a", 0), of("red", pod("p")))
    assert cluster.filter("p").nodes == ["node-0"]


def test_lowering_a_limit_evicts_nobody_and_ends_a_plan():
    cluster = given(nodes(3), queue("red"), running("red", "old", 0), waiting("red", "train", 2))
    cluster.schedule("train-0").put(queue("red", limit=0))
    assert "past its limit" in cluster.answer("train-0")
    assert (cluster.evicted(), cluster.plan("train")) == ([], [])


def test_pod_that_another_binds_meanwhile_stops_the_release():
    cluster = given(nodes(3), queue("red", limit=16), waiting("red", "train", 2))
    cluster.schedule("train-0").put(solo("red", "behind-our-back", 2)).schedule("train-1")
    assert cluster.bound() == {}


def test_terminating_pods_count_until_they_are_gone():
    old = solo("red", "old", 0, terminating=True)
    cluster = given(nodes(2), queue("red", limit=8), old, waiting("red", "train"))
    assert cluster.plan("train") == []
    assert cluster.delete(old).plan("train")


def test_members_beyond_the_minimum_count():
    cluster = given(nodes(3), queue("red", limit=16), waiting("red", "train", 3, minimum=1))
    cluster.schedule("train-0").wait().schedule("train-1", "train-2")
    assert len(cluster.bound()) == 2


def spark(team, gpus):
    terms = group("spark", 1, resources=amounts(gpus=gpus))
    return of(team, terms, members("spark", 1))


def test_unused_min_resources_counts_and_its_executors_draw_on_it():
    assert given(nodes(4), queue("red", limit=8), spark("red", 16)).plan("spark") == []
    cluster = given(nodes(4), queue("red", limit=16), spark("red", 16)).schedule("spark-0").wait()
    cluster.put(of("red", pod("other", gpus=1), pod("executor", "spark", gpus=8)))
    assert shown(cluster)["red"].used[GPU] == 16
    assert (cluster.filter("other").cause, len(cluster.filter("executor").nodes)) == (
        "OverLimit",
        4,
    )


def test_min_resources_does_not_grow_past_the_limit():
    terms, driver = spark("red", 8)
    cluster = given(nodes(4), queue("red", limit=16), terms, driver).schedule("spark-0").wait()
    cluster.put(replace(terms, resources=amounts(gpus=24), is_edited=True))
    assert shown(cluster)["red"].used[GPU] == 8


def test_planner_steers_to_the_pools_where_it_has_quota():
    red = queue("red", limit=32, pools=(pool("a100", limit=8),))
    cluster = given(MODELS, red, waiting("red", "wide", 4))
    assert "limit of 8 nvidia.com/gpu in pool a100" in cluster.filter("wide-0").refusal
    assert cluster.put(waiting("red", "train", 3)).plan("train") == ["a100-0", "h100-0", "h100-1"]


def test_offer_does_not_move_a_member_into_a_pool_without_quota():
    cluster = given(MODELS, queue("red", pools=(pool("a100", limit=0),)), waiting("red", "train"))
    assert cluster.filter("train-0", ["a100-0"]).nodes == ()


def test_ordinary_pod_passes_only_outside_a_full_pool():
    cluster = given(
        MODELS, queue("red", pools=(pool("a100", limit=0),)), of("red", pod("p", gpus=1))
    )
    assert cluster.filter("p").nodes == ["h100-0", "h100-1"]
    assert "in pool a100" in cluster.filter("p", ["a100-0"]).refusal


def test_use_follows_a_node_into_a_pool():
    cluster = given(nodes(1), queue("red", pools=(pool("a100"),)), solo("red", "p", 0))
    assert shown(cluster)["red"].pools[0].used == {}
    cluster.put(nodes(1, labels={"model": "a100"}))
    assert shown(cluster)["red"].pools[0].used[GPU] == 8


@pytest.mark.parametrize("extended", ["", "example.com/gpu"])
def test_claimed_devices_count_under_their_class(extended):
    limit = ((f"deviceclass.resource.kubernetes.io/{GPUS.name}", 1),)
    objects = READABLE, replace(GPUS, extended_resource=extended), devices("node-0", 4)
    gangs = (
        [terms, *with_devices(member)]
        for terms, member in (waiting("red", n, gpus=0) for n in "ab")
    )
    cluster = given(nodes(1), *objects, queue("red", limit=limit), *gangs)
    assert (cluster.plan("a"), cluster.filter("b-0").cause) == (["node-0"], "OverLimit")


def native(name, size):
    rare = Rare(native_group=name)
    return of("red", [pod(f"{name}-{n}", gpus=8, native_gang=True, rare=rare) for n in range(size)])


def test_native_gangs_are_held_to_the_limit_whole():
    cluster = given(nodes(4), queue("red", limit=24), native("a", 2), native("b", 2))
    assert [bool(cluster.filter(f"{each}-0").nodes) for each in "ab"] == [True, False]
    assert cluster.schedule("a-0", "a-1").wait(20).filter("b-0").cause == "OverLimit"
    assert (len(cluster.bound()), cluster.delete("a-0", "a-1").woken()) == (2, ["b-0"])


def test_native_gang_that_is_never_bound_gives_its_quota_back():
    cluster = given(nodes(4), queue("red", limit=24), native("a", 2), native("b", 2))
    cluster.filter("a-0")
    assert cluster.wait(11).filter("b-0").nodes


def test_another_profile_is_no_way_round_but_a_daemon_set_is_not_limited():
    agent = pod("agent", gpus=1, owner=Owner("DaemonSet", "d", "d"))
    cluster = given(nodes(1), queue("red", limit=0), pod("p", gpus=1, scheduler="other"), agent)
    assert (cluster.filter("p").cause, cluster.filter("agent").nodes) == ("OverLimit", ["node-0"])


def test_priority_preempts_within_the_queue_for_its_limit_though_nodes_are_free():
    work = running("red", "low", 0), running("red", "lower", 1, priority=-1)
    cluster = given(nodes(4), queue("red", limit=16), *work, waiting("red", "urgent", priority=5))
    assert evict_for_good(cluster) == ["lower-0"]
    assert cluster.plan("urgent")


def test_gang_that_later_work_keeps_over_the_limit_holds_quota_and_no_room():
    later, big = solo("red", "later", 0, age=-5), waiting("red", "big", 2)
    cluster = given(nodes(3), queue("red", limit=16), queue("blue"), later, big).wait(601)
    cluster.put(solo("red", "next", age=-600), solo("blue", "other", age=-600))
    assert cluster.filter("next").cause == "OverLimit"
    assert cluster.filter("other", ["node-1", "node-2"]).nodes == ["node-1", "node-2"]
    assert cluster.delete(later, "other").plan("big")


def delays(cluster):
    return {each.pod.name: each.is_delayed for each in cluster.take(effects.DelayScaleUp)}


def test_autoscaler_buys_only_for_what_the_limit_would_let_start():
    gangs = [waiting("red", name, created=START + n) for n, name in enumerate("abc")]
    cluster = given(queue("red", limit=16), *gangs, solo("red", "p", age=-9)).wait(5)
    assert delays(cluster) == {"c-0": True, "p": True}
    for name in ("c-0", "p"):
        cluster.change(name, rare=Rare(scale_up_delayed_by=ScaleUp.WE))
    assert delays(cluster.restarted().wait(5)) == {}
    assert delays(cluster.delete(gangs[0]).wait(5)) == {"c-0": False}
    assert delays(cluster.delete(queue("red")).wait(5)) == {"p": False}


def test_users_own_scale_up_delay_is_left_alone():
    own = solo("red", "p", rare=Rare(scale_up_delayed_by=ScaleUp.USER))
    assert delays(given(queue("red", limit=0), own).wait(5)) == {}


def test_status_is_written_for_a_change_and_not_as_time_passes():
    work = running("red", "train", 0, 1), waiting("red", "next")
    cluster = given(nodes(2), queue("red", 8), *work).wait(5)
    status = statuses(cluster)["red"]
    assert (dict(status.used)[GPU], status.borrowed, status.waiting) == (16, ((GPU, 8),), 1)
    assert statuses(cluster.put(queue("red", 8, status=status)).wait(5000)) == {}
    assert statuses(cluster.restarted().wait(5)) == {}


def test_members_that_the_limit_will_not_let_in_are_marked_while_their_gang_waits_for_room():
    work = running("blue", "other", 0), waiting("red", "big", 10, minimum=2, refusal="no")
    cluster = given(nodes(1), queue("red", limit=24), queue("blue", 8), *work).wait(30)
    marked = {each.pod.name for each in cluster.take(effects.DelayScaleUp) if each.is_delayed}
    assert marked == {f"big-{n}" for n in range(3, 10)}
