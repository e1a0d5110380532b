from extender.core.api.records import Topology
from tests.core.given import RACK, START, given, nodes, on, pod, urgent
from tests.core.networks import policy, racks, serving, sub_group
from tests.core.teams import of, queue

BOTH = serving(4, policy("prefill", 2, 1), policy("decode", 2, 1))


def planned(cluster):
    return {each.name: each.planned for each in cluster.explain("serve").members if each.planned}


def test_each_policy_gets_its_minimum_whoever_is_older():
    older = sub_group("decode", 0, created=START - 9), sub_group("decode", 1, created=START - 9)
    cluster = given(nodes(4), BOTH, *older, sub_group("prefill", 0))
    assert sorted(planned(cluster)) == ["decode0-0", "decode0-1", "prefill0-0", "prefill0-1"]


def test_halves_of_two_sub_groups_are_no_quorum():
    halves = sub_group("prefill", 0, 1), sub_group("prefill", 1, 1)
    cluster = given(nodes(4), BOTH, *halves, sub_group("decode", 0))
    assert "0 of 1 sub-groups prefill of 2 exist" in cluster.filter("decode0-0").refusal


def test_minimum_is_made_up_with_whole_sub_groups():
    copies = [sub_group("decode", copy) for copy in range(3)]
    assert len(planned(given(nodes(6), serving(3, policy("decode", 2, 1)), *copies))) == 4


def test_each_has_a_domain_of_its_own_within_the_gangs():
    terms = serving(
        4, policy("decode", 2, 2, Topology(RACK)), topology=Topology("example.com/block")
    )
    cluster = given(
        racks(x1=3, x2=1, y3=2, y4=2), terms, sub_group("decode", 0), sub_group("decode", 1)
    )
    assert [each[:2] for each in planned(cluster).values()] == ["y3", "y3", "y4", "y4"]


def started(*more, size=7, **settings):
    running = sub_group("prefill", 0, on=on(0, 1)), sub_group("decode", 0, on=on(2, 3))
    return given(nodes(size), BOTH, *running, *more, **settings)


def test_one_beyond_the_minimum_starts_whole_or_not_at_all():
    cluster = started(sub_group("decode", 1), size=5)
    assert (cluster.filter("decode1-0").cause, cluster.explain("serve").state) == (
        "NoRoom",
        "waiting",
    )
    assert cluster.put(nodes(6)).schedule("decode1-0").bound() == {}
    assert len(cluster.schedule("decode1-1").bound()) == 2


def test_they_join_one_after_another_and_an_incomplete_one_waits():
    more = sub_group("decode", 1, 1), sub_group("decode", 2), sub_group("decode", 3)
    cluster = started(*more, size=9, direct_bind=True).wait()
    assert sorted(name[:7] for name in cluster.bound()) == ["decode2"] * 2 + ["decode3"] * 2
    assert cluster.filter("decode1-0").cause == "TooFewMembers"


def test_one_that_does_not_fit_lets_another_join():
    cluster = started(sub_group("decode", 1, gpus=9), sub_group("prefill", 1, created=START + 1))
    assert sorted(planned(cluster)) == ["prefill1-0", "prefill1-1"]


def test_member_beyond_the_size_of_a_started_one_is_an_ordinary_pod():
    assert len(started(sub_group("decode", 0, 3)[2]).filter("decode0-2", on(4, 5)).nodes) == 2


def test_lost_member_splits_the_gang_though_it_has_enough_of_the_other_kind():
    cluster = started(sub_group("decode", 1, on=on(4, 5))).delete("prefill0-1")
    assert cluster.explain("serve").state == "split"
    assert list(planned(cluster.put(sub_group("prefill", 0, 3)[2]))) == ["prefill0-2"]


def full(*more, **settings):
    spare = sub_group("decode", 1, on=on(4, 5), created=START + 1)
    return started(spare, *more, size=6, **settings)


def test_spare_sub_group_is_evicted_whole_before_the_gang():
    assert full(urgent(1)).evicted() == ["decode1-0", "decode1-1"]


def test_gang_goes_whole_rather_than_lose_one_that_it_needs():
    assert len(full(urgent(3)).evicted()) == 6


def test_reclaim_takes_a_spare_sub_group_too():
    queues = queue("red", created=1), queue("blue", 8, created=2)
    evicted = full(*queues, of("blue", urgent(1, priority=0))).evicted()
    assert (len(evicted), len({name[:7] for name in evicted}), evicted[0][:6]) == (2, 1, "decode")


def test_rest_of_a_sub_group_follows_kube_schedulers_victim():
    cluster = full()
    assert cluster.preempt(pod("solo", gpus=8, priority=9), node_4=["decode1-0"])
    assert cluster.delete("decode1-0").evicted() == ["decode1-1"]
