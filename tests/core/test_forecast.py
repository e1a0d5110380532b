import random

import pytest

from extender.core.forecast import forecast, in_steps
from tests.core import timed
from tests.core.given import START, gang, given, nodes, pod
from tests.core.teams import of, queue
from tests.core.timed import Night, estimate, job, tenant


def test_line_is_played_forward():
    line = job("big", 2, 8 * 3600), job("behind", 2, 60, created=START + 1)
    cluster = given(nodes(2), tenant("tenant", 0, 3600), *line).wait(600)
    assert [estimate(cluster, each) for each in ("big", "behind")] == [3000, 3000 + 8 * 3600]


@pytest.mark.parametrize("others", [[], [tenant("small", 1, 9, gpus=1)]])
def test_no_estimate_is_made_up_and_it_says_whose_run_time_is_missing(others):
    forever = pod("forever", gpus=8, node="node-0")
    assert estimate(given(nodes(2), forever, others, job("big", 2, 9)), "big") == [
        "pod default/forever"
    ]


def test_gang_ahead_without_a_run_time_is_named():
    line = gang("first", 1, gpus=8), job("second", 1, 9, created=START + 1)
    cluster = given(nodes(1), tenant("tenant", 0, 100), *line)
    assert [estimate(cluster, each) for each in ("first", "second")] == [
        100,
        ["gang default/first"],
    ]


def test_work_that_has_outrun_its_word_gives_no_estimate():
    cluster = given(nodes(1), tenant("tenant", 0, 100), job("big", 1, 9))
    made = forecast(cluster.engine, cluster.now)
    assert made.is_current(cluster.wait(99).engine, cluster.now)
    assert not made.is_current(cluster.wait(10).engine, cluster.now)
    assert estimate(cluster, "big") == ["pod default/tenant"]


def test_gang_that_can_never_fit_blames_nobody():
    assert estimate(given(nodes(1), tenant("tenant", 0, 100), job("big", 2, 9)), "big") == []


def test_limit_counts_in_the_estimate():
    work = tenant("tenant", 0, 100), job("big", 1, 9)
    assert estimate(given(nodes(2), queue("red", limit=8), of("red", *work)), "big") == 100
    work = pod("forever", gpus=8, node="node-0"), job("big", 1, 9)
    cluster = given(nodes(2), queue("red", limit=8), of("red", *work))
    assert estimate(cluster, "big") == ["pod default/forever"]


def test_plan_at_the_barrier_counts_as_started():
    cluster = given(nodes(1), job("first", 1, 100), job("second", 1, 9, created=START + 1))
    assert estimate(cluster, "second") == 100


def test_it_changes_nothing_and_the_engine_may_go_on_between_its_steps():
    cluster = given(nodes(1), tenant("tenant", 0, 100), job("big", 1, 9))
    before, steps = cluster.engine.snapshot(), in_steps(cluster.engine, cluster.now)
    assert (next(steps), cluster.engine.snapshot()) == (None, before)
    cluster.delete("tenant")
    made = next(filter(None, steps))
    assert (round(made.starts["default/big"]), made.is_current(cluster.engine, 0)) == (
        START + 100,
        False,
    )


@pytest.mark.parametrize("seed", range(25))
def test_with_exact_run_times_and_no_later_arrivals_every_estimate_is_exact(seed):
    dice, teams, jobs = random.Random(seed), ["red", "blue"] * (seed % 2), []
    for number in range(20):
        size, gpus = dice.choice([(1, 1), (1, 4), (1, 8), (2, 8), (3, 4), (4, 8)])
        seconds, team = dice.randrange(100, 4000), dice.choice(teams or [""])
        jobs.append(timed.Job(f"j{number}", 3 * number, size, gpus, seconds, seconds, team))
    queues = [
        queue(team, limit=dice.choice([None, 32]), weight=dice.randint(1, 2)) for team in teams
    ]
    cluster = given(nodes(5), queues, reserve_after=dice.choice([None, 0, 600]), direct_bind=True)
    night = Night(cluster, jobs)
    night.play(until=START + dice.choice([70, 700]) + 0.5)
    waiting = cluster.engine.view.waiting()
    made = forecast(cluster.engine, cluster.now)
    night.play()
    assert waiting
    assert {key: int(at) for key, at in made.starts.items()} == {
        k: night.starts[k[8:]] for k in waiting
    }


@pytest.mark.parametrize(("cpu", "slots", "found"), [(20, 9, 100), (22, 9, list), (1, 3, list)])
def test_small_pods_keep_their_cpu_and_their_slots(cpu, slots, found):
    small = [pod(f"s{n}", cpu=cpu, node="node-0") for n in range(3)]
    cluster = given(nodes(1, pods=slots), small, tenant("tenant", 0, 100), job("big", 1, 9))
    assert estimate(cluster, "big") == (["pod default/s0"] if found is list else found)
