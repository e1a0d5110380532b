"""What a simulation has found. These are the fields of `--json`."""

import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from msgspec import Struct
from msgspec.structs import asdict

from extender.core.api.settings import Settings
from extender.offline.simulate.baseline import PodByPod
from extender.offline.simulate.extended import WithExtender
from extender.offline.simulate.run import Life
from extender.offline.simulate.trace import Trace
from extender.offline.timeline.history import Timeline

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


class Baseline(Figures, kw_only=True):
    deadlock: Deadlock | None


class Misfit(Struct):
    job: str
    workers: int
    reason: str


class Results(Figures, kw_only=True):
    simulated: bool = True
    nodes: int
    gpus: int
    never_fit: list[Misfit]
    baseline: Baseline | None
    settings: Settings
    notes: Sequence[str]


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
        settings=settings,
        notes=trace.notes,
    )


def _baseline(trace: Trace, on_finish: Callable[[], None]) -> Baseline:
    run = PodByPod(trace, on_finish)
    run.play()
    lives, deadlock = run.lives.values(), None
    if half_placed := [life for life in lives if life.bound]:
        last_binding = max(since for life in half_placed for _, since in life.bound)
        deadlock = Deadlock(
            since_s=round(last_binding - trace.jobs[0].submit, 1),
            stuck=sum(life.finished is None for life in lives),
            half_placed=len(half_placed),
            gpus_held=sum(len(life.bound) * life.job.size.gpus for life in half_placed),
        )
    return Baseline(**asdict(_figures(trace, lives)), deadlock=deadlock)


def _figures(trace: Trace, lives: Collection[Life]) -> Figures:
    """`trace` has only the jobs that can fit."""
    done = [life for life in lives if life.finished is not None]
    # Jobs that are stuck keep the span open, or a deadlock would not lower the utilisation.
    times = [job.submit for job in trace.jobs] + [life.finished or 0.0 for life in done]
    end = max(times, default=0.0)
    span = end - min(times, default=0.0)

    def share(used: float, size: int) -> float | None:
        return round(used / (size * span), 4) if used and span else None

    def idle(life: Life) -> float:
        return life.idle + sum(end - since for _, since in life.bound)

    work = [(life.job.size, life.job.workers * life.job.duration) for life in done]
    gpu_seconds = sum(size.gpus * seconds for size, seconds in work)
    cpu_seconds = sum(size.millicores * seconds for size, seconds in work)
    lost = sum(life.lost * life.job.workers * life.job.size.gpus for life in done)
    return Figures(
        **asdict(_waits(lives)),
        gpu_hours=round(gpu_seconds / _HOUR, 3),
        idle_gpu_hours=round(sum(idle(life) * life.job.size.gpus for life in lives) / _HOUR, 3),
        evictions=sum(life.evictions for life in lives),
        lost_gpu_hours=round(lost / _HOUR, 3),
        span_s=round(span, 1),
        gpu_utilisation=share(gpu_seconds, sum(each.size.gpus for each in trace.machines)),
        cpu_utilisation=share(cpu_seconds, sum(each.size.millicores for each in trace.machines)),
        by_size=_by_size(lives),
    )


def _by_size(lives: Collection[Life]) -> list[SizeClass]:
    """1, 2, 3 to 4, 5 to 8 workers and so on."""
    classes: dict[int, list[Life]] = {}
    for life in lives:
        classes.setdefault(1 << (life.job.workers - 1).bit_length(), []).append(life)
    return [
        SizeClass(**asdict(_waits(classes[most])), min_workers=most // 2 + 1, max_workers=most)
        for most in sorted(classes)
    ]


def _waits(lives: Collection[Life]) -> Waits:
    waits = [life.wait for life in lives if life.finished is not None]
    return Waits(
        jobs=len(lives),
        finished=len(waits),
        mean_wait_s=round(statistics.fmean(waits), 1) if waits else None,
        median_wait_s=round(statistics.median(waits), 1) if waits else None,
        max_wait_s=round(max(waits), 1) if waits else None,
    )
