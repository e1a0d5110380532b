"""Held room and backfill, where a guarantee waits for a borrower's `minRuntime`."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Step
from extender.core.api.events import Observed
from tests.core.given import START, gang, given, nodes
from tests.core.teams import parent, queue, running, waiting
from tests.core.timed import Job, Night, estimate, lasting, tenant

DAY = 86_400


@pytest.mark.parametrize("declared", [DAY, 0])
@pytest.mark.parametrize("is_nested", [False, True])
def test_hold_does_not_go_round_between_two_teams(declared, is_nested):
    """The older gang of each is beyond a guarantee, and the younger within it."""
    teams = [queue(team, 8) for team in "ab"]
    if is_nested:
        teams = [each for t in "ab" for each in (parent(f"p{t}", 8), queue(t, 16, parent=f"p{t}"))]
    old = running("red", "old", 0, 1, age=0, rare=lasting(declared))
    line = [waiting(t, f"{t}-{n}", n, created=START + 1 - n) for t in "ab" for n in (2, 1)]
    cluster = given(nodes(2), queue("red", min_runtime=7200), teams, old, *line)
    assert Step.HOLDING in cluster.wait_until(START + 600.2).steps()
    assert Step.HOLDING not in cluster.wait(0.2).steps()


def start_behind_a_stream(cluster, size):
    """Red borrows half a node every 150 s, for 300 s, and says so."""
    stream = [Job(f"s{n}", 150 * n, 1, 4, 300, 300, "red") for n in range(30)]
    night = Night(cluster, [*stream, Job("owed", 1, size, 8, 100, 100, "blue")])

    def victims_leave():
        if names := cluster.evicted():
            cluster.send(Observed(gone=[cluster.pod(each) for each in names]))

    night.play(until=START + 3000, watch=victims_leave)
    return night.starts.get("owed")


@pytest.mark.parametrize("declared", [0, 2 * DAY])
def test_backfill_does_not_starve_a_guarantee(declared):
    old = running("red", "old", 0, age=5000, rare=lasting(declared))
    queues = queue("red", min_runtime=600), queue("blue", 16)
    assert start_behind_a_stream(given(nodes(2), *queues, old, direct_bind=True), 2)


def test_hold_of_a_gang_in_no_queue_does_not_starve_a_guarantee():
    other = [replace(each, namespace="other") for each in gang("o", 2, gpus=8, created=START - 5)]
    work = tenant("t", 0, 2 * DAY, namespace="other"), other
    queues = queue("red", min_runtime=600), queue("blue", 8)
    assert start_behind_a_stream(given(nodes(2), *queues, *work, direct_bind=True), 1)


@pytest.mark.parametrize("declared", [0, 5 * DAY])
def test_estimate_counts_on_the_reclaim_and_the_victims_grace_period(declared):
    rare = replace(lasting(declared), grace=30)
    work = running("red", "old", 0, age=10, rare=rare), waiting("blue", "train")
    cluster = given(nodes(1), queue("red", min_runtime=600), queue("blue", 8), *work)
    assert estimate(cluster, "train") == pytest.approx(590 + 30, abs=3)
    assert (cluster.wait(588).evicted(), cluster.wait(4).evicted()) == ([], ["old-0"])


@pytest.mark.parametrize(("limit", "arrives"), [(16, 300), (None, 2500)])
def test_hold_does_not_pass_from_one_gang_of_a_team_to_its_next_for_ever(limit, arrives):
    cluster = given(nodes(4), queue("a", None, limit), queue("b"), direct_bind=True)
    stream = [Job(f"s{n}", 1 + 130 * n, 1, 8, 900, 900, "b") for n in range(60)]
    own = Job("own", 0, 1, 8, 2000, 2000, "a"), Job("big", arrives, 2, 8, 100, 100, "a")
    night = Night(cluster, [*own, *stream])
    night.play(until=START + 7000)
    assert "big" in night.starts
