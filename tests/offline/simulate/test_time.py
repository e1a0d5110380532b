"""Declared run times in a trace."""

from dataclasses import replace

from extender.core.api.settings import Settings
from extender.offline.simulate import estimates, report
from extender.offline.simulate.results import simulate
from tests.offline.simulate.traces import crowded, job, trace, waits


def in_held_room(lasts, limit):
    """One of two nodes is taken until 1000, and a gang that needs both holds the other."""
    tenant, big = job("tenant", 1, lasts=1000, time_limit=1000), job("big", 2, 1, time_limit=100)
    return trace(2, tenant, big, job("small", 1, at=100, lasts=lasts, time_limit=limit))


def test_only_a_job_that_ends_in_time_uses_held_room():
    assert waits(in_held_room(50, 500), reserve_after=10)["small"] == 0
    assert waits(in_held_room(50, 5000), reserve_after=10)["small"] >= 1000


def test_job_that_outruns_its_limit_is_evicted_only_from_held_room():
    found = simulate(in_held_room(2000, 500), Settings(reserve_after=10))
    assert (found.evictions, found.finished) == (1, 3)
    alone = simulate(trace(1, job("a", 1, lasts=3600, time_limit=60)), Settings())
    assert (alone.evictions, alone.gpu_hours) == (0, 8)


def test_estimate_is_off_by_what_the_job_ahead_did_not_use():
    jobs = job("a", 1, lasts=600, time_limit=3600), job("b", 1, at=100, time_limit=100)
    results = simulate(trace(1, *jobs), Settings())
    found = results.estimates
    assert (found.jobs, found.early, found.on_time, found.late) == (1, 1, 0, 0)
    assert (found.median_error_s, found.mean_wait_s) == (3000, 500)
    assert any(line.split() == ["Median", "error", "50", "min"] for line in report.lines(results))


def test_job_behind_an_undeclared_one_gets_no_estimate():
    jobs = job("a", 1, time_limit=100), job("b", 1), job("c", 2, at=1, time_limit=100)
    found = simulate(trace(2, *jobs), Settings()).estimates
    assert (found.jobs, found.without_estimate, found.median_error_s) == (0, 1, None)


def test_without_declared_times_there_is_no_forecast():
    assert simulate(crowded(0), Settings()).estimates is None


def test_forecasts_are_sampled_and_change_no_start(monkeypatch):
    plain = crowded(0)
    timed = replace(plain, jobs=[replace(e, time_limit=int(2 * e.duration)) for e in plain.jobs])
    often = simulate(timed, Settings())
    monkeypatch.setattr(estimates, "_ALLOWED_AT_FIRST", 0)
    seldom = simulate(timed, Settings())
    assert 0 < seldom.estimates.forecasts < often.estimates.forecasts
    assert seldom.by_size == often.by_size
