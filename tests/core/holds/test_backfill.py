"""With declared run times, the first gang holds room and others use it meanwhile."""

import random

import pytest
from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.records import Job, Owner, Rare, RunTime
from extender.core.reservations.precedence import Purpose
from tests.core import timed
from tests.core.given import START, budget, gang, given, nodes, pod
from tests.core.teams import of, queue
from tests.core.timed import Night, job, lasting, show_bindings, tenant

LATER = START + 5
JOB = Owner("Job", "job", "uid-job")


def blocked(*more, **settings):
    """One of two nodes is taken for an hour, and `big` needs both."""
    work = nodes(2), tenant("tenant", 0, 3600), job("big", 2, 9000)
    return given(*work, *more, reserve_after=1, **settings).wait(5)


def holders(cluster):
    return sorted(
        each.holder[8:] for each in cluster.state.reservations.made_for(Purpose.OVERTAKEN)
    )


@pytest.mark.parametrize(("seconds", "starts"), [(3590, True), (3600, False), (0, False)])
def test_only_what_ends_in_time_uses_held_room(seconds, starts):
    assert bool(blocked().put(job("small", 1, seconds, created=LATER)).plan("small")) == starts
    solo = pod("solo", gpus=1, created=LATER, rare=lasting(seconds))
    assert bool(blocked().filter(solo, ["node-1"]).nodes) == starts


@pytest.mark.parametrize(
    ("own", "group", "of_job", "seconds"),
    [
        ({"rare": lasting(1), "lifetime": 3}, 2, {"deadline": 4}, 1),
        ({"lifetime": 3}, 2, {"deadline": 4}, 2),
        ({"lifetime": 3}, 0, {"deadline": 4}, 3),
        ({"rare": Rare(run_time=RunTime(for_kueue=5))}, 0, {"deadline": 4}, 4),
        ({"rare": Rare(run_time=RunTime(for_kueue=5))}, 0, {"run_time": RunTime(for_kueue=6)}, 5),
        ({}, 0, {"run_time": RunTime(for_kueue=6)}, 6),
    ],
)
@pytest.mark.parametrize("comes_first", [True, False])
def test_where_a_run_time_is_declared(own, group, of_job, seconds, comes_first):
    terms, member = job("train", 1, group, owner=JOB, **own)
    parts = [terms, Job("default", "job", "uid-job", **of_job)], [member]
    first, then = parts if comes_first else parts[::-1]
    assert given(first).put(then).pod("train-0").run_time == seconds


def test_jobs_deadline_counts_from_the_start_of_the_job():
    solo = pod("solo", node="node-0", owner=JOB)
    cluster = given(solo, Job("default", "job", "uid-job", deadline=100, started=START - 90))
    assert cluster.pod("solo").ends_at == START + 10


def test_value_that_makes_no_sense_gets_one_warning():
    bad = Rare(run_time=RunTime(warning="max-runtime 'soon' is no duration"))
    cluster = given(gang("train", 3, rare=bad), pod("solo", rare=bad)).wait(100)
    warnings = [e.gang for e in cluster.take(effects.Report) if e.step is effects.Step.BAD_RUN_TIME]
    assert sorted(warnings) == ["default/solo", "default/train"]


def test_long_job_uses_room_that_the_gang_will_not_need():
    work = [tenant(f"t{n}", n, 3600) for n in range(3)], job("big", 3, 9000)
    cluster = given(nodes(4), *work, reserve_after=1).wait(5)
    assert cluster.put(job("long", 1, 99999, created=LATER)).plan("long") == ["node-3"]


def test_hold_takes_the_nodes_that_come_free_soonest():
    work = [tenant(f"t{n}", n, seconds, gpus=4) for n, seconds in enumerate([900, 100, 200])]
    cluster = given(nodes(3), work, job("big", 2, 9000), reserve_after=1).wait(5)
    assert cluster.filter(pod("solo", gpus=4, created=LATER)).nodes == ["node-0"]


def test_gangs_that_compete_hold_one_at_a_time_and_others_beside_them():
    elsewhere = nodes(2, "other", labels={"pool": "b"}), replace(tenant("t", 0, 99), node="other-0")
    cluster = given(reserve_after=1).put(nodes(2, labels={"pool": "a"}), tenant("tenant", 0, 3600))
    a, b = ({"selector": {"pool": each}} for each in "ab")
    cluster.put(
        *elsewhere, job("first", 2, 9, **a), job("second", 2, 9, **a), job("other", 2, 9, **b)
    )
    assert holders(cluster.wait(5)) == ["first", "other"]
    assert holders(
        cluster.put(job("urgent", 2, 9, priority=0, created=START - 9, **a)).wait(5)
    ) == ["other", "urgent"]


def test_gang_that_cannot_be_foreseen_leaves_the_hold_to_the_next():
    forever = pod("forever", gpus=8, node="node-2", created=START - 100)
    assert holders(blocked(nodes(3), forever, job("huge", 3, 9, created=START - 9))) == ["big"]


def test_hold_ends_when_the_work_in_its_way_outruns_its_word_and_nobody_is_evicted():
    cluster = blocked().wait(3730)
    assert (holders(cluster), cluster.evicted()) == ([], [])


def test_backfill_does_not_pass_a_limit_and_a_hold_gives_way_to_a_guarantee():
    cluster = blocked(
        queue("red", created=1), queue("blue", 8, created=2), queue("none", limit=0, created=3)
    )
    assert cluster.put(of("none", job("short", 1, 9, created=LATER))).plan("short") == []
    assert cluster.put(of("blue", job("long", 1, 99999, created=LATER))).plan("long")


def overstaying(*more, **settings):
    cluster = blocked(*more, direct_bind=True, **settings)
    show_bindings(cluster.put(job("short", 2, 10, gpus=4, created=LATER)))
    return cluster


@pytest.mark.parametrize("restarts", [False, True])
def test_overstayer_is_evicted_whole_once_it_is_all_that_blocks_the_gang(restarts):
    cluster = overstaying().wait(100)
    if restarts:
        now, cluster = cluster.now, cluster.restarted()
        cluster.wait(now - cluster.now)
    assert cluster.evicted() == []
    assert cluster.delete("tenant").evicted() == ["short-0", "short-1"]
    assert cluster.delete("short-0", "short-1").bound().keys() == {"big-0", "big-1"}


def test_it_may_run_until_its_word_is_up_though_the_gang_could_start_sooner():
    cluster = overstaying().delete("tenant")
    assert (cluster.wait(13).evicted(), len(cluster.wait(3).evicted())) == ([], 2)


def test_it_cannot_take_its_word_back():
    cluster = overstaying().put(job("short", 2, 99999)[0]).wait(100)
    assert cluster.delete("tenant").evicted()


def test_ordinary_pod_that_overstays_is_evicted():
    cluster = blocked().put(pod("solo", gpus=1, created=LATER, rare=lasting(10))).schedule("solo")
    show_bindings(cluster)
    assert cluster.wait(100).delete("tenant").evicted() == ["solo"]


def test_budget_and_preemption_off_protect_it():
    for cluster in (overstaying(budget(1)), overstaying(preemption=False)):
        assert cluster.wait(100).delete("tenant").wait(100).evicted() == []


def test_work_that_needed_no_held_room_is_never_evicted_for_running_long():
    cluster = given(nodes(2), tenant("tenant", 0, 3600), job("big", 2, 9000), direct_bind=True)
    (bind,) = show_bindings(cluster.put(job("short", 1, 10, created=LATER)))
    assert (bind.backfill, cluster.wait(700).delete("tenant").wait(700).evicted()) == (None, [])


def test_it_is_not_evicted_for_another_gang():
    cluster = overstaying().delete(job("big", 2, 1)).put(job("other", 2, 9, created=LATER))
    assert cluster.wait(100).delete("tenant").wait(100).evicted() == []


@pytest.mark.parametrize("seed", range(25))
def test_backfill_never_delays_the_first_gang_if_all_keep_their_word(seed):
    dice, promised = random.Random(seed), {}
    jobs = []
    for number in range(25):
        size, gpus = dice.choice([(1, 1), (1, 4), (1, 8), (2, 8), (3, 4), (4, 8)])
        declared = dice.randrange(20, 400)
        real = dice.choice([declared, dice.randrange(10, declared)])
        jobs.append(timed.Job(f"j{number}", 9 * number, size, gpus, declared, real))
    cluster = given(nodes(4), reserve_after=dice.choice([0, 30]), direct_bind=True)

    def watch():
        for held in cluster.state.reservations.made_for(Purpose.OVERTAKEN):
            if held.holder == next(iter(cluster.state.queue)).key:
                promised.setdefault(held.holder[8:], held.class_.due)

    night = Night(cluster, jobs)
    night.play(watch=watch)
    assert (len(night.starts), cluster.evicted()) == (25, [])
    assert promised
    assert {name for name, due in promised.items() if night.starts[name] > due} == set()


def test_short_gangs_are_found_behind_long_ones_of_their_kind_and_go_in_order():
    line = [(1, 9999), (4, 9999), (4, 10), (1, 10), (4, 10), (1, 10)]
    made = [job(f"j{n}", 1, s, gpus=g, created=LATER + n) for n, (g, s) in enumerate(line)]
    cluster = blocked().put(*made)
    assert [n for n in range(6) if cluster.plan(f"j{n}")] == [2, 3, 5]
