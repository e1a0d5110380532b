from extender.offline.simulate.baseline import PodByPod
from tests.offline.simulate.traces import job, trace


def lives(of):
    run = PodByPod(of)
    run.play()
    return run.lives


def test_gang_that_has_failed_less_often_gets_freed_room_first():
    # kube-scheduler 1.34.3 splits these four nodes in the same way.
    passing = [job(f"cpu-{n}", 1, at=20 * n, lasts=1, gpus=0) for n in range(1, 6)]
    gangs = job("running", 4, lasts=1000), job("old", 4, at=1), job("new", 4, at=500)
    found = lives(trace(4, *gangs, *passing))
    assert (len(found["old"].bound), len(found["new"].bound)) == (1, 3)


def test_small_pods_are_spread_and_so_block_a_large_one():
    found = lives(trace(2, job("small", 2, gpus=1), job("large", 1, at=1)))
    assert found["large"].wait == 99


def test_priority_orders_the_queue_but_evicts_nobody():
    found = lives(trace(1, job("a", 1), job("b", 1, at=1), job("c", 1, at=2, priority=1)))
    assert [found[name].started for name in "abc"] == [0, 200, 100]
