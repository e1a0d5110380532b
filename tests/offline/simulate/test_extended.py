import pytest

from extender.core.api.settings import Placement
from extender.offline.simulate.extended import WithExtender
from tests.offline.simulate.traces import crowded, job, machines, trace, waits


def test_gang_starts_when_all_its_room_is_free():
    jobs = job("a", 1, lasts=100), job("b", 1, lasts=300), job("c", 2, at=10)
    assert waits(trace(2, *jobs)) == {"a": 0, "b": 0, "c": 290}


def test_gang_that_does_not_fit_blocks_nobody():
    jobs = job("a", 1), job("big", 2, at=1), job("small", 1, at=2, lasts=10)
    assert waits(trace(2, *jobs)) == {"a": 0, "big": 99, "small": 0}


def test_job_of_no_duration_finishes():
    assert waits(trace(1, job("a", 1, lasts=0), job("b", 1, lasts=0))) == {"a": 0, "b": 0}


@pytest.mark.parametrize(
    ("nodes", "asks"),
    [
        (machines(1, cpus=4), {"cpus": 3}),
        (machines(1, pods=1), {}),
        (machines(1, gpus=1, model="h100") + machines(3, "old", model="v100"), {"model": "h100"}),
    ],
    ids=["cpus", "pod slots", "model"],
)
def test_more_than_gpus_can_be_short(nodes, asks):
    jobs = job("a", 1, gpus=1, **asks), job("b", 1, at=1, gpus=1, **asks)
    assert waits(trace(nodes, *jobs)) == {"a": 0, "b": 99}


def test_higher_priority_evicts_a_job_which_starts_over():
    jobs = job("low", 2, lasts=100), job("high", 1, at=40, lasts=30, priority=1)
    assert waits(trace(2, *jobs)) == {"low": 30, "high": 0}
    assert waits(trace(2, *jobs), preemption=False) == {"low": 0, "high": 60}


def test_jobs_take_the_scheduler_name_that_is_set():
    assert waits(trace(1, job("a", 1)), scheduler_names=("other",)) == {"a": 0}


def test_cluster_too_large_for_a_whole_offer_is_filled():
    jobs = job("a", 120), job("b", 130, at=1), job("c", 10, at=2)
    assert waits(trace(130, *jobs)) == {"a": 0, "b": 101, "c": 0}


def big_gangs_wait(small_jobs, **settings):
    """Small jobs overlap, so the cluster is never empty while they keep coming."""
    stream = [job(f"small-{n}", 1, at=100 * n, lasts=250) for n in range(small_jobs)]
    return waits(trace(4, job("big", 4, at=50), *stream), **settings)["big"]


@pytest.mark.parametrize("small_jobs", [20, 40, 160])
def test_reservation_bounds_the_wait_that_grows_with_a_stream_of_small_jobs(small_jobs):
    assert 600 <= big_gangs_wait(small_jobs, reserve_after=600) <= 600 + 250
    assert big_gangs_wait(small_jobs, reserve_after=None) == 100 * (small_jobs - 1) + 250 - 50


def by_counting_nodes(of):
    """The waits of jobs that take whole nodes: the oldest that fits goes first."""
    free, coming, line, running, found = len(of.machines), list(of.jobs), [], [], {}
    while coming or running:
        now = min([end for end, _ in running] + [each.submit for each in coming[:1]])
        free += sum(workers for end, workers in running if end == now)
        running = [each for each in running if each[0] != now]
        if coming and coming[0].submit == now:
            line.append(coming.pop(0))
        for each in list(line):
            if each.workers <= free:
                line.remove(each)
                free -= each.workers
                running.append((now + each.duration, each.workers))
                found[each.name] = now - each.submit
    return found


@pytest.mark.parametrize("seed", range(5))
def test_waits_are_those_that_counting_nodes_gives(seed):
    whole_nodes = crowded(seed, gpus=(8,))
    expected = by_counting_nodes(whole_nodes)
    assert max(expected.values()) > 1000
    assert waits(whole_nodes, reserve_after=None) == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_direct_binding_changes_no_start(seed):
    mixed = crowded(seed)
    assert waits(mixed, direct_bind=True) == pytest.approx(waits(mixed), abs=0.5)


class Eager(WithExtender):
    """Retries every waiting pod whenever one is bound or deleted, as the real scheduler does."""

    def _retry_all(self):
        for worker in self._workers.values():
            self._enqueue(worker)

    def _bind(self, life, need, node):
        super()._bind(life, need, node)
        self._retry_all()

    def _vacate(self, worker):
        super()._vacate(worker)
        self._retry_all()


@pytest.mark.parametrize("seed", range(4))
def test_retrying_refused_pods_without_a_wake_changes_no_start(seed):
    mixed = crowded(seed)
    assert waits(mixed) == pytest.approx(waits(mixed, Eager), abs=0.5)


@pytest.mark.parametrize("placement", Placement)
@pytest.mark.parametrize("seed", range(3))
def test_every_job_finishes_whatever_the_placement_and_priorities(placement, seed):
    assert None not in waits(crowded(seed, priorities=(0, 0, 1, 5)), placement=placement).values()
