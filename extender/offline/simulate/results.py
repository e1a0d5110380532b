"""What a simulation has found. These are the fields of `--json`."""

import statistics
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from extender.core.api.settings import Settings
from extender.offline.simulate.baseline import PodByPod
from extender.offline.simulate.estimates import Accuracy
from extender.offline.simulate.extended import WithExtender
from extender.offline.simulate.run import Life
from extender.offline.simulate.trace import Trace
from extender.offline.timeline.history import Timeline
from extender.words import natural

_HOUR = 3600


class Waits(Struct, kw_only=True):
    """Over the jobs that finished; None if none did."""

    jobs: int
    finished: int
    mean_wait_s: float | None
    median_wait_s: float | None
    max_wait_s: float | None


class SizeClass(Waits, kw_only=True):
    min_workers: int
    max_workers: int


class QueueFigures(Waits, kw_only=True):
    queue: str
    """Empty for the jobs that are in none."""
    gpu_hours: float
    evictions: int
    lost_gpu_hours: float


class Deadlock(Struct, kw_only=True):
    """Jobs that wait for ever, because half-placed ones hold the room."""

    since_s: float
    """When the last of the half-placed jobs' workers was bound, from the first submission."""
    stuck: int
    half_placed: int
    gpus_held: int


class Figures(Waits, kw_only=True):
    gpu_hours: float
    idle_gpu_hours: float
    evictions: int
    lost_gpu_hours: float
    span_s: float
    gpu_utilisation: float | None
    cpu_utilisation: float | None
    by_size: list[SizeClass]
    by_queue: list[QueueFigures]
    """Empty if no job is in a queue."""


class Baseline(Figures, kw_only=True):
    deadlock: Deadlock | None


class Misfit(Struct):
    job: str
    workers: int
    reason: str


class JobWaits(Struct):
    job: str
    is_gang: bool
    workers: int
    queue: str
    recorded_wait_s: float | None
    simulated_wait_s: float | None
    """Either is None if the job did not start."""
    starts_after_the_end: bool
    """In the simulation. Its wait then rests on when unfinished work is taken to end."""


class Compared(Struct):
    """Over the jobs that started both in the recording and in the simulation."""

    recorded: Waits
    simulated: Waits


class Recorded(Struct, kw_only=True):
    gangs: Compared
    ordinary_pods: Compared
    already_running: int
    not_ended: int
    never_started: int
    by_job: list[JobWaits]


class Results(Figures, kw_only=True):
    simulated: bool = True
    nodes: int
    gpus: int
    never_fit: list[Misfit]
    baseline: Baseline | None
    estimates: Accuracy | None
    recording: Recorded | None = None
    settings: Settings
    notes: Sequence[str]


class Outcome(NamedTuple):
    """Of one job, from a trace or a recording. All amounts are multiplied by seconds."""

    workers: int
    queue: str
    wait: float | None
    """None if it did not finish."""
    gpus: float = 0.0
    millicores: float = 0.0
    evictions: int = 0
    lost_gpus: float = 0.0
    idle_gpus: float = 0.0


def simulate(
    trace: Trace,
    settings: Settings,
    *,
    baseline: bool = False,
    timeline: Timeline | None = None,
    on_finish: Callable[[], None] = lambda: None,
) -> Results:
    run = WithExtender(trace, settings, on_finish, timeline)
    run.play()
    lives = run.lives.values()
    # The cluster is empty by now, so whatever the engine still refuses can never fit.
    refused = [life.job for life in lives if life.finished is None]
    # Pod by pod, one such job would block the cluster for good and spoil the comparison.
    possible = replace(trace, jobs=[life.job for life in lives if life.finished is not None])
    return Results(
        **asdict(_figures(possible, lives)),
        nodes=len(trace.machines),
        gpus=sum(machine.size.gpus for machine in trace.machines),
        never_fit=[Misfit(job.name, job.workers, run.refusal(job)) for job in refused],
        baseline=_baseline(possible, on_finish) if baseline else None,
        estimates=run.driver.estimates.accuracy(),
        settings=settings,
        notes=trace.notes,
    )


def _baseline(trace: Trace, on_finish: Callable[[], None]) -> Baseline:
    run = PodByPod(trace, on_finish)
    run.play()
    lives, deadlock = run.lives.values(), None
    if half_placed := [life for life in lives if life.bound]:
        last_binding = max(each.since for life in half_placed for each in life.bound)
        deadlock = Deadlock(
            since_s=round(last_binding - trace.jobs[0].submit, 1),
            stuck=sum(life.finished is None for life in lives),
            half_placed=len(half_placed),
            gpus_held=sum(each.need.size.gpus for life in half_placed for each in life.bound),
        )
    return Baseline(**asdict(_figures(trace, lives)), deadlock=deadlock)


def _figures(trace: Trace, lives: Collection[Life]) -> Figures:
    """`trace` has only the jobs that can fit."""
    done = [life for life in lives if life.finished is not None]
    # Jobs that are stuck keep the span open, or a deadlock would not lower the utilisation.
    times = [job.submit for job in trace.jobs] + [life.finished or 0.0 for life in done]
    end = max(times, default=0.0)
    span = end - min(times, default=0.0)
    outcomes = [_outcome(life, end) for life in lives]
    gpus = sum(each.size.gpus for each in trace.machines)
    millicores = sum(each.size.millicores for each in trace.machines)
    return figures(
        outcomes,
        span,
        share(sum(each.gpus for each in outcomes), gpus * span),
        share(sum(each.millicores for each in outcomes), millicores * span),
    )


def _outcome(life: Life, end: float) -> Outcome:
    job, idle = life.job, life.idle + life.idle_until(end)
    if life.finished is None:
        return Outcome(job.workers, job.team.queue, None, evictions=life.evictions, idle_gpus=idle)
    sizes = [need.size for need in job.needs]
    gpus, millicores = sum(each.gpus for each in sizes), sum(each.millicores for each in sizes)
    work = gpus * job.duration, millicores * job.duration
    return Outcome(
        job.workers, job.team.queue, life.wait, *work, life.evictions, gpus * life.lost, idle
    )


def share(used: float, whole: float) -> float | None:
    return round(used / whole, 4) if used and whole else None


def figures(
    jobs: Collection[Outcome], span: float, gpu_share: float | None, cpu_share: float | None
) -> Figures:
    return Figures(
        **asdict(waits([job.wait for job in jobs])),
        gpu_hours=_hours(job.gpus for job in jobs),
        idle_gpu_hours=_hours(job.idle_gpus for job in jobs),
        evictions=sum(job.evictions for job in jobs),
        lost_gpu_hours=_hours(job.lost_gpus for job in jobs),
        span_s=round(span, 1),
        gpu_utilisation=gpu_share,
        cpu_utilisation=cpu_share,
        by_size=_by_size(jobs),
        by_queue=_by_queue(jobs),
    )


def waits(of_jobs: Collection[float | None]) -> Waits:
    known = [wait for wait in of_jobs if wait is not None]
    return Waits(
        jobs=len(of_jobs),
        finished=len(known),
        mean_wait_s=round(statistics.fmean(known), 1) if known else None,
        median_wait_s=round(statistics.median(known), 1) if known else None,
        max_wait_s=round(max(known), 1) if known else None,
    )


def _hours(seconds: Iterable[float]) -> float:
    return round(sum(seconds) / _HOUR, 3)


def _by_queue(jobs: Collection[Outcome]) -> list[QueueFigures]:
    queues: dict[str, list[Outcome]] = {}
    for job in jobs:
        queues.setdefault(job.queue, []).append(job)
    return [
        QueueFigures(
            **asdict(waits([job.wait for job in queues[name]])),
            queue=name,
            gpu_hours=_hours(job.gpus for job in queues[name]),
            evictions=sum(job.evictions for job in queues[name]),
            lost_gpu_hours=_hours(job.lost_gpus for job in queues[name]),
        )
        for name in (sorted(queues, key=natural) if any(queues) else ())
    ]


def _by_size(jobs: Collection[Outcome]) -> list[SizeClass]:
    """1, 2, 3 to 4, 5 to 8 workers and so on."""
    classes: dict[int, list[float | None]] = {}
    for job in jobs:
        classes.setdefault(1 << (job.workers - 1).bit_length(), []).append(job.wait)
    return [
        SizeClass(**asdict(waits(classes[most])), min_workers=most // 2 + 1, max_workers=most)
        for most in sorted(classes)
    ]
