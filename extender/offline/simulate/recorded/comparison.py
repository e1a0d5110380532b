"""The figures of a recording that was run again, with the recorded waits beside them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf

from msgspec.structs import asdict

from extender.core.api.records import Amounts, Node
from extender.offline.errors import InputError
from extender.offline.queues import fault_notes
from extender.offline.simulate.recorded.past import Past
from extender.offline.simulate.recorded.rerun import Attempt, Life, Rerun
from extender.offline.simulate.results import (
    Compared,
    JobWaits,
    Misfit,
    Outcome,
    Recorded,
    Results,
    figures,
    share,
    waits,
)
from extender.offline.timeline.history import Timeline
from extender.offline.timestamps import timestamp

_Measure = Callable[[Amounts], int]


def simulate_past(
    past: Past,
    *,
    follows_habits: bool = True,
    timeline: Timeline | None = None,
    on_finish: Callable[[], None] = lambda: None,
) -> Results:
    run = Rerun(past, timeline, on_finish, follows_habits)
    try:
        run.play()
    except Exception as error:
        # Damage can leave a line well formed, with content that no server would send.
        cause = f"the engine cannot take what the recording holds by {timestamp(run.now)}"
        raise InputError(f"{cause}: {error!r}") from error
    everyone = [life for life in run.lives.values() if not life.work.stays[0].pod.is_node_agent]
    lives = [life for life in everyone if not life.work.is_placed_already]
    attempts = [each for life in run.lives.values() for each in life.attempts]
    outcomes = [_outcome(life) for life in lives]
    shares = (_utilisation(past, attempts, each) for each in (_gpus, _millicores))
    nodes = list(_sizes_over_time(past))
    rows = [_row(life, past) for life in lives]
    faults = fault_notes(run.driver.engine.view.queues(run.driver.now))
    return Results(
        **asdict(figures(outcomes, past.end - past.start, *shares)),
        nodes=max(number for number, _ in nodes),
        gpus=max(gpus for _, gpus in nodes),
        never_fit=[Misfit(e.work.name, len(e.work.stays), e.refusal) for e in lives if e.refusal],
        baseline=None,
        estimates=run.driver.estimates.accuracy(),
        recording=Recorded(
            gangs=_compared(row for row in rows if row.is_gang),
            ordinary_pods=_compared(row for row in rows if not row.is_gang),
            already_running=len(everyone) - len(lives),
            not_ended=sum(_has_not_ended(life) for life in everyone),
            never_started=sum(row.recorded_wait_s is None for row in rows),
            by_job=rows,
        ),
        settings=past.settings,
        notes=[*past.notes, *faults],
    )


def _gpus(amounts: Amounts) -> int:
    """Of any maker."""
    return sum(amount for name, amount in amounts if name.endswith("/gpu"))


def _millicores(amounts: Amounts) -> int:
    return dict(amounts).get("cpu", 0)


def _work(attempts: Iterable[Attempt], measure: _Measure, until: float = inf) -> float:
    return sum(
        measure(each.pod.shape.requests) * max(min(each.stopped or inf, until) - each.bound, 0.0)
        for each in attempts
        if each.bound is not None and (each.stopped or until < inf)
    )


def _outcome(life: Life) -> Outcome:
    lost = [each for each in life.attempts if each.is_lost]
    kept = [each for each in life.attempts if not each.is_lost]
    return Outcome(
        len(life.work.stays),
        life.queue,
        life.wait,
        _work(kept, _gpus),
        _work(kept, _millicores),
        len({each.stopped for each in lost}),
        _work(lost, _gpus),
    )


def _utilisation(past: Past, attempts: Sequence[Attempt], measure: _Measure) -> float | None:
    """Within the recorded time: after it nothing more comes, so the cluster would seem idle."""
    sizes: dict[str, int] = {}
    whole = 0.0
    for at, node, is_gone in past.changes:
        if isinstance(node, Node):
            size = 0 if is_gone else measure(node.allocatable)
            whole += (size - sizes.get(node.name, 0)) * (past.end - at)
            sizes[node.name] = size
    return share(_work((e for e in attempts if not e.is_lost), measure, past.end), whole)


def _sizes_over_time(past: Past) -> Iterator[tuple[int, int]]:
    """The nodes and the GPUs after each change."""
    sizes: dict[str, int] = {}
    gpus = 0
    for _, node, is_gone in past.changes:
        if isinstance(node, Node):
            gpus -= sizes.pop(node.name, 0)
            if not is_gone:
                sizes[node.name] = _gpus(node.allocatable)
                gpus += sizes[node.name]
            yield len(sizes), gpus


def _has_not_ended(life: Life) -> bool:
    return any(each.bound is not None and not each.has_run_its_course for each in life.work.stays)


def _row(life: Life, past: Past) -> JobWaits:
    work = life.work
    recorded, simulated = (None if w is None else round(w, 3) for w in (work.wait, life.wait))
    is_late = life.started is not None and life.started >= past.end
    return JobWaits(
        work.name, bool(work.gang), len(work.stays), life.queue, recorded, simulated, is_late
    )


def _compared(rows: Iterable[JobWaits]) -> Compared:
    pairs = [(row.recorded_wait_s, row.simulated_wait_s) for row in rows]
    both = [(None, None) if None in pair else pair for pair in pairs]
    return Compared(waits([each for each, _ in both]), waits([each for _, each in both]))
