from extender.core.api.settings import Settings
from extender.offline.simulate import report
from extender.offline.simulate.results import Deadlock, simulate
from tests.offline.simulate.traces import job, trace


def results(of, **settings):
    return simulate(of, Settings(**settings), baseline=True)


def test_figures_are_those_worked_out_by_hand():
    found = results(trace(4, job("a", 2, 500, 3600, cpus=16), job("b", 3, 2300, 3600)))
    assert (found.jobs, found.finished, found.span_s) == (2, 2, 7200)
    assert (found.mean_wait_s, found.median_wait_s, found.max_wait_s) == (900, 900, 1800)
    assert (found.gpu_hours, found.idle_gpu_hours) == (40, 0)
    assert (found.gpu_utilisation, found.cpu_utilisation) == (40 / 64, 32 / 512)
    sizes = [(each.min_workers, each.max_workers, each.max_wait_s) for each in found.by_size]
    assert sizes == [(2, 2, 0), (3, 4, 1800)]
    # Pod by pod, two workers of b sit on their nodes for half an hour.
    assert (found.baseline.idle_gpu_hours, found.baseline.deadlock) == (8, None)


def test_work_that_an_eviction_undoes_is_counted_apart():
    found = results(trace(1, job("low", 1, 0, 7200), job("high", 1, 3600, 3600, priority=1)))
    assert (found.evictions, found.lost_gpu_hours, found.gpu_hours) == (1, 8, 24)
    assert found.span_s == 4 * 3600


def test_job_that_can_never_fit_is_named_and_keeps_nobody_waiting():
    found = results(trace(2, job("a", 1), job("huge", 3, at=1), job("b", 2, at=5000)))
    [misfit] = found.never_fit
    assert (misfit.job, misfit.reason) == ("huge", "2 of 3 members fit; short of nvidia.com/gpu")
    assert (found.jobs, found.finished, found.max_wait_s) == (3, 2, 0)
    assert (found.baseline.jobs, found.baseline.finished) == (2, 2)


def test_late_job_that_can_never_fit_does_not_lower_the_utilisation():
    found = results(trace(1, job("a", 1), job("huge", 2, at=5000)))
    assert (found.span_s, found.gpu_utilisation) == (100, 1)


def test_gang_beyond_the_barriers_size_can_never_fit():
    [misfit] = results(trace(4, job("a", 4)), max_parked=3).never_fit
    assert "--max-parked" in misfit.reason


def test_trace_in_which_nothing_fits_has_no_waits():
    found = results(trace(1, job("a", 1, gpus=9)))
    assert (found.finished, found.max_wait_s, found.gpu_utilisation) == (0, None, None)
    assert any("a can never fit" in line for line in report.lines(found))


def test_pod_by_pod_a_newcomer_takes_room_from_under_an_older_gang_and_both_are_stuck():
    passing = [job(f"cpu-{n}", 1, at=20 * n, lasts=1, gpus=0) for n in range(1, 6)]
    gangs = job("running", 4, lasts=1000), job("old", 4, at=1), job("new", 4, at=500)
    found = results(trace(4, *gangs, *passing))
    assert found.finished == 8
    assert found.baseline.deadlock == Deadlock(since_s=1000, stuck=2, half_placed=2, gpus_held=32)
    [longest] = (line for line in report.lines(found) if line.startswith("Longest wait"))
    assert longest.endswith("deadlock")
