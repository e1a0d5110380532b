"""The results of a simulation, for people."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from extender.offline.simulate.results import Baseline, Figures, Results, SizeClass
from extender.offline.timeline.history import Timeline
from extender.offline.timeline.page import render
from extender.tables import table
from extender.words import count, duration

_LABEL = "Simulated: a model of kube-scheduler drove the real engine in virtual time."
_MOST_NAMED = 10
_table = partial(table, gap=2, figures=True)


def lines(results: Results) -> Iterator[str]:
    yield _LABEL
    yield _subject(results)
    yield ""
    yield from _table(_totals(results))
    yield ""
    yield from _table(_sizes(results.by_size, "Workers"))
    if results.baseline:
        yield ""
        yield from _table(_sizes(results.baseline.by_size, "Pod by pod"))
    if remarks := list(_remarks(results)):
        yield ""
        yield from remarks


def page(results: Results, timeline: Timeline) -> str:
    figures = {
        "Finished": _finished(results),
        "Mean wait": _time(results.mean_wait_s),
        # The timeline's own would count the wait of jobs that never start.
        "Median wait": _time(results.median_wait_s),
        "Longest wait": _time(results.max_wait_s),
        "GPU hours": _hours(results.gpu_hours),
    }
    if results.baseline:
        figures["Finished pod by pod"] = _finished(results.baseline)
    title = f"Simulation of {_subject(results)}"
    notes = [_LABEL, *_remarks(results)]
    return render(timeline, title, notes=notes, figures=figures, elapsed=True)


def _subject(results: Results) -> str:
    jobs, nodes = count(results.jobs, "job"), count(results.nodes, "node")
    return f"{jobs} on {nodes} with {count(results.gpus, 'GPU')}"


def _totals(results: Results) -> list[list[str]]:
    runs: list[Figures] = [results, results.baseline] if results.baseline else [results]
    rows = [["", "With the extender", "Pod by pod"]] if results.baseline else []

    def add(name: str, cell: Callable[[Figures], str], wanted: object = True) -> None:
        if wanted:
            rows.append([name, *map(cell, runs)])

    add("Finished", _finished)
    add("Mean wait", lambda run: _wait(run, run.mean_wait_s))
    add("Median wait", lambda run: _wait(run, run.median_wait_s))
    add("Longest wait", lambda run: _wait(run, run.max_wait_s))
    add("GPU hours of work", lambda run: _hours(run.gpu_hours))
    add("GPU hours held idle", lambda run: _hours(run.idle_gpu_hours), results.baseline)
    add("Evictions", lambda run: f"{run.evictions:,}", results.evictions)
    add("GPU hours lost to them", lambda run: _hours(run.lost_gpu_hours), results.evictions)
    add("GPU utilisation", lambda run: f"{run.gpu_utilisation or 0:.1%}", results.gpus)
    add("CPU utilisation", lambda run: f"{run.cpu_utilisation or 0:.1%}", results.cpu_utilisation)
    add("Time in all", lambda run: _wait(run, run.span_s))
    return rows


def _sizes(classes: Sequence[SizeClass], heading: str) -> list[list[str]]:
    rows = [[heading, "Finished", "Mean wait", "Median wait", "Longest wait"]]
    for each in classes:
        least, most = each.min_workers, each.max_workers
        waits = (each.mean_wait_s, each.median_wait_s, each.max_wait_s)
        name = f"{least}-{most}" if least < most else f"{most}"
        rows.append([name, _finished(each), *map(_time, waits)])
    return rows


def _remarks(results: Results) -> Iterator[str]:
    if results.baseline and (deadlock := results.baseline.deadlock):
        yield (
            f"Pod by pod, jobs deadlock after {_time(deadlock.since_s)}: "
            f"{count(deadlock.half_placed, 'half-placed job')} hold "
            f"{count(deadlock.gpus_held, 'GPU')} for good, and {deadlock.stuck:,} never start. "
            "Its waits by size count only jobs that finished."
        )
    for misfit in results.never_fit[:_MOST_NAMED]:
        yield f"Job {misfit.job} can never fit: {misfit.reason}"
    if (more := len(results.never_fit) - _MOST_NAMED) > 0:
        yield f"{more:,} more can never fit; --json lists all."
    if results.never_fit and results.baseline:
        yield "Jobs that can never fit are left out of the pod-by-pod run."
    yield from (f"Note: {note}" for note in results.notes)


def _finished(run: Figures | SizeClass) -> str:
    return f"{run.finished:,} of {run.jobs:,}"


def _wait(run: Figures, seconds: float | None) -> str:
    """A figure over the few that got through a deadlock would look better than any other."""
    return "deadlock" if isinstance(run, Baseline) and run.deadlock else _time(seconds)


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return duration(seconds) if seconds else "0 s"


def _hours(hours: float) -> str:
    return f"{hours:,.0f}" if hours >= 100 or not hours else f"{hours:.3g}"
