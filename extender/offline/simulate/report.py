"""The results of a simulation, for people."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf

from extender.offline.simulate.estimates import ON_TIME, Accuracy
from extender.offline.simulate.results import (
    Baseline,
    Figures,
    JobWaits,
    QueueFigures,
    Recorded,
    Results,
    SizeClass,
    Waits,
)
from extender.offline.timeline.history import Timeline
from extender.offline.timeline.page import Figure, render
from extender.tables import table
from extender.words import count, duration

_LABEL = "Simulated: a model of kube-scheduler drove the real engine in virtual time."
_MOST_NAMED = 10
_table = partial(table, gap=2, figures=True)


def lines(results: Results) -> Iterator[str]:
    yield _LABEL
    yield _subject(results)
    if results.recording:
        yield from _beside_the_recording(results.recording)
    yield ""
    if results.recording:
        yield from _heading_of_totals(results.recording)
    yield from _table(_totals(results))
    yield ""
    yield from _table(_sizes(results.by_size, "Workers"))
    if results.by_queue:
        yield ""
        yield from _table(_queues(results.by_queue))
    if results.baseline:
        yield ""
        yield from _table(_sizes(results.baseline.by_size, "Pod by pod"))
    if results.estimates:
        yield ""
        yield from _table(_estimates(results.estimates))
    assumed = _treatment(results.recording) if results.recording else ()
    if remarks := [*assumed, *_remarks(results)]:
        yield ""
        yield from remarks


def page(results: Results, timeline: Timeline) -> str:
    recorded = results.recording
    figures = list(_beside_the_recorded(recorded) if recorded else _headlines(results))
    return render(
        timeline,
        f"Simulation of {_subject(results)}",
        figures=figures,
        notes=[_LABEL, *_remarks(results)],
        assumptions=list(_treatment(recorded)) if recorded else (),
        elapsed=True,
        mark=(timeline.start + results.span_s, "end of the recording") if recorded else None,
    )


def _headlines(results: Results) -> Iterator[Figure]:
    yield Figure("Finished", _finished(results))
    yield from (Figure(name.capitalize(), _time(wait)) for name, wait in _waits(results).items())
    yield Figure("GPU hours", _hours(results.gpu_hours))
    if results.baseline:
        yield Figure("Finished pod by pod", _finished(results.baseline))


def _beside_the_recorded(recorded: Recorded) -> Iterator[Figure]:
    """The totals rest on assumed ends, so the page leads with what can be compared."""
    for kind, both in (("Gangs", recorded.gangs), ("Ordinary pods", recorded.ordinary_pods)):
        if both.simulated.finished:
            before = _waits(both.recorded)
            for name, wait in _waits(both.simulated).items():
                yield Figure(f"{kind}: {name}", _time(wait), f"recorded: {_time(before[name])}")
    jobs = recorded.by_job
    started = sum(j.simulated_wait_s is not None and not j.starts_after_the_end for j in jobs)
    really = sum(job.recorded_wait_s is not None for job in jobs)
    yield Figure("Started by the end", f"{started:,} of {len(jobs):,}", f"recorded: {really:,}")


def _waits(waits: Waits) -> dict[str, float | None]:
    return {
        "mean wait": waits.mean_wait_s,
        "median wait": waits.median_wait_s,
        "longest wait": waits.max_wait_s,
    }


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


def _queues(queues: Sequence[QueueFigures]) -> list[list[str]]:
    rows = [["Queue", "Finished", "Mean wait", "Longest wait", "GPU hours", "GPU hours lost"]]
    for each in queues:
        waits = map(_time, (each.mean_wait_s, each.max_wait_s))
        hours = map(_hours, (each.gpu_hours, each.lost_gpu_hours))
        rows.append([each.queue or "(none)", _finished(each), *waits, *hours])
    return rows


def _beside_the_recording(recorded: Recorded) -> Iterator[str]:
    rows = [["Started in both", "Jobs", "Mean wait", "Median wait", "Longest wait"]]
    for kind, both in (("Gangs", recorded.gangs), ("Ordinary pods", recorded.ordinary_pods)):
        for name, each in (("recorded", both.recorded), ("simulated", both.simulated)):
            if each.finished:
                waits = map(_time, (each.mean_wait_s, each.median_wait_s, each.max_wait_s))
                rows.append([f"{kind}, {name}", f"{each.finished:,}", *waits])
    if len(rows) > 1:
        yield ""
        yield from _table(rows)
    if late := sum(
        j.starts_after_the_end for j in recorded.by_job if j.recorded_wait_s is not None
    ):
        yield f"The simulated waits include {count(late, 'job')} whose start rests on assumed ends."
    if jobs := sorted(recorded.by_job, key=_by_change)[:_MOST_NAMED]:
        yield ""
        yield from _table([["Job", "Pods", "Recorded wait", "Simulated wait"], *map(_job, jobs)])
    if (more := len(recorded.by_job) - _MOST_NAMED) > 0:
        yield f"These changed most; --json lists the other {more:,} too."


def _heading_of_totals(recorded: Recorded) -> Iterator[str]:
    yield "All jobs, simulated until the last has ended."
    started = [job for job in recorded.by_job if job.simulated_wait_s is not None]
    if any(job.starts_after_the_end for job in started):
        yield "The waits, GPU hours and estimates below rest on assumed ends, not on recorded ones."
    elif recorded.not_ended or any(job.recorded_wait_s is None for job in started):
        yield "The GPU hours below rest on assumed ends, not on recorded ones."


def _by_change(job: JobWaits) -> tuple[bool, float]:
    recorded, simulated = job.recorded_wait_s, job.simulated_wait_s
    if recorded is not None and simulated is not None:
        return False, -abs(simulated - recorded)
    if recorded is None and (simulated is None or job.starts_after_the_end):
        return True, 0.0
    return False, -inf


def _job(job: JobWaits) -> list[str]:
    waits = (job.recorded_wait_s, job.simulated_wait_s)
    recorded, simulated = ("never started" if each is None else _time(each) for each in waits)
    guess = " (after the end)" if job.starts_after_the_end else ""
    return [job.job, f"{job.workers:,}", recorded, simulated + guess]


def _estimates(found: Accuracy) -> list[list[str]]:
    rows = [
        ["Start estimates", f"{count(found.jobs, 'job')} in {count(found.forecasts, 'forecast')}"]
    ]
    if found.jobs:
        rows += [
            ["Median error", _time(found.median_error_s)],
            ["Mean error", _time(found.mean_error_s)],
            ["9 in 10 within", _time(found.p90_error_s)],
            ["Mean wait from then", _time(found.mean_wait_s)],
            ["Started earlier", f"{found.early / found.jobs:.0%}"],
            [f"Started within {ON_TIME} s", f"{found.on_time / found.jobs:.0%}"],
            ["Started later", f"{found.late / found.jobs:.0%}"],
        ]
    if found.without_estimate:
        rows.append(["Given no estimate", count(found.without_estimate, "job")])
    return rows


def _treatment(recorded: Recorded) -> Iterator[str]:
    if number := recorded.already_running:
        yield (
            f"Already running, or placed by others: {count(number, 'job')}. "
            "They keep their nodes, and are not among the jobs above."
        )
    if number := recorded.not_ended:
        yield (
            f"Not ended in the recording, or evicted: {count(number, 'job')}. They run at least "
            "as long as was seen, and to their declared end or else to the end of the recording."
        )
    if number := recorded.never_started:
        yield (
            f"Never started in the recording: {count(number, 'job')}. If they start now, they run "
            "for their declared time, or else until they were deleted or the recording ends."
        )
    if number := sum(job.starts_after_the_end for job in recorded.by_job):
        yield (
            f"Started only after the end of the recording: {count(number, 'job')}. "
            "Their waits rest on those assumed ends, and may be too short."
        )


def _remarks(results: Results) -> Iterator[str]:
    fate = "never start" if results.recording else "never fit"
    if results.baseline and (deadlock := results.baseline.deadlock):
        yield (
            f"Pod by pod, jobs deadlock after {_time(deadlock.since_s)}: "
            f"{count(deadlock.half_placed, 'half-placed job')} hold "
            f"{count(deadlock.gpus_held, 'GPU')} for good, and {deadlock.stuck:,} never start. "
            "Its waits by size count only jobs that finished."
        )
    for misfit in results.never_fit[:_MOST_NAMED]:
        yield f"Job {misfit.job} can {fate}: {misfit.reason}"
    if (more := len(results.never_fit) - _MOST_NAMED) > 0:
        yield f"{more:,} more can {fate}; --json lists all."
    if results.never_fit and results.baseline:
        yield "Jobs that can never fit are left out of the pod-by-pod run."
    yield from (f"Note: {note}" for note in results.notes)


def _finished(run: Figures | SizeClass | QueueFigures) -> str:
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
