"""Tells what one event and its effects mean for each gang.

The members say whether a run waits or runs, so a story outlasts any one extender. The engine's
reports say why.
"""

from collections.abc import Iterable, Mapping, Sequence

from extender.core.api.effects import (
    Bind,
    Deallocate,
    DelayScaleUp,
    Effect,
    Evict,
    Filtered,
    Reply,
    Report,
    Step,
)
from extender.core.api.events import BindEnded, Event, EvictionFailed, FilterCall, Observed
from extender.core.api.records import GangQueue, Group, Pod, Ref
from extender.offline.timeline.register import Register
from extender.offline.timeline.story import Chapter, Eviction, Run, State
from extender.subjects import subject_of
from extender.words import amounts

LOOK_AGAIN_AFTER = 10.0
"""Seconds between looks at who holds the room, while the refusal stands. Each visits every pod."""

_VERDICTS: Mapping[Step, State] = {
    Step.WAITING: "waiting",
    Step.COMPLETE: "waiting",
    Step.PLANNED: "reserved",
    Step.RELEASED: "running",
    Step.TIMED_OUT: "waiting",
    Step.GAVE_UP: "waiting",
    Step.SET_ASIDE: "waiting",
}


def narrate(
    register: Register, event: Event, effects: Sequence[Effect], reply: Reply | None
) -> None:
    match event:
        case Observed():
            _tell_changes(register, event)
        case FilterCall(pod) if cached := register.cached(pod):
            register.meet(cached)
        case BindEnded(uid, error):
            register.end_binding(uid, error)
        case EvictionFailed(_, spared, error):
            _tell_spared(register, spared, error)
    if not isinstance(event, Observed):  # Once for a burst of pods, as the engine counts them.
        register.divide_grown()
    register.update()
    for effect in effects:
        _tell_effect(register, effect)
    register.update()
    if isinstance(event, FilterCall) and isinstance(reply, Filtered) and not reply.nodes:
        for run in register.having(event.pod.uid):
            _tell_refusal(register, run, reply.refusal or reply.error)


def explain(register: Register, run: Run, chapter: Chapter) -> str:
    """Give the chapter the holders of this moment, and return the reason."""
    run.looked_at = register.now
    found = register.view.explain(run.gang, register.now) if run.is_listed else None
    if found is None:
        return ""
    chapter.holders, chapter.more_holders = found.holders, found.more_holders
    return _plain(run, found.reason)


def tell_queue(register: Register, run: Run, has_changed: bool = False) -> None:
    """Its team's queue, if that is another by now or has other terms."""
    pod = None if run.is_over else next(register.pods(run, run.roll.refs), None)
    if pod is None or ((key := register.view.queue_of(pod)) == run.queue and not has_changed):
        return
    queue = next((each for each in register.view.records(GangQueue) if each.key == key), None)
    terms = _terms_of(queue) if queue else "in no queue"
    if terms != run.terms:
        run.tell(Chapter(register.now, "Queue", terms))
    run.queue, run.terms = key, terms


def _tell_changes(register: Register, changes: Observed) -> None:
    for record in changes.gone:
        if isinstance(record, Pod | Group):
            register.lose(record.uid)
    pods = [pod for e in changes.put if isinstance(e, Pod) and (pod := register.cached(e))]
    for pod in pods:  # First, since a run that ends here takes no new member.
        for run in register.having(pod.uid):
            register.see(run, pod)
    for group in (each for each in changes.put if isinstance(each, Group)):
        register.meet(group)
    for pod in pods:
        register.meet(pod)
    if keys := {e.key for e in (*changes.gone, *changes.put) if isinstance(e, GangQueue)}:
        for run in register.runs:
            tell_queue(register, run, has_changed=run.queue in keys)


def _tell_effect(register: Register, effect: Effect) -> None:
    match effect:
        case Report(gang) if register.runs.of(gang):
            if subject_of(effect, register.view) == "gang":
                _tell_report(register, effect)
        case Bind(pod, node):
            register.begin_binding(pod.uid, node)
        case Deallocate(gang, claim) if register.runs.of(gang):
            run = register.runs.concerned(gang, register.view)
            run.tell_of_pod(register.now, "Deallocated", claim.name)
        case DelayScaleUp(pod, is_delayed):
            for run in register.having(pod.uid):
                run.tell_of_pod(register.now, "NoScaleUp" if is_delayed else "ScaleUp", pod.name)
        case Evict(_, victims, message):
            _tell_eviction(register, victims, message)


def _tell_report(register: Register, report: Report) -> None:
    run = register.runs.concerned(report.gang, register.view, register.just_bound)
    run.verdict = _VERDICTS.get(report.step, run.verdict)
    if report.step is Step.ENDED:  # A pod that only a call had shown goes without an event.
        register.see_again(run, run.roll.refs)
    register.touch(run)
    tell_queue(register, run)
    chapter = run.tell(Chapter(register.now, report.step, _plain(run, report.message)))
    if report.step is Step.WAITING:
        explain(register, run, chapter)


def _tell_eviction(register: Register, victims: Iterable[Ref], message: str) -> None:
    for run, uids in register.by_run(each.uid for each in victims).items():
        tell_queue(register, run)
        run.tell(Chapter(register.now, "Evicted", message, run.roll.names(uids)))
        run.evictions.append(Eviction(register.now, set(uids)))
        register.see_again(run, uids)


def _tell_spared(register: Register, spared: Iterable[str], error: str) -> None:
    for run, uids in register.by_run(spared).items():
        message = f"the eviction stopped ({error})"
        run.tell(Chapter(register.now, "Spared", message, run.roll.names(uids)))
        run.spare(uids)
        register.see_again(run, uids)


def _tell_refusal(register: Register, run: Run, text: str) -> None:
    """The same refusal again only counts, unless the room has changed hands."""
    tell_queue(register, run)
    last, fresh = run.last, Chapter(register.now, "Refused", _plain(run, text))
    if last.message != fresh.message or register.now >= run.looked_at + LOOK_AGAIN_AFTER:
        explain(register, run, fresh)
        if _gist(last) != _gist(fresh):
            last = run.tell(fresh)
    last.refusals += 1
    last.until = register.now


def _gist(chapter: Chapter) -> object:
    return chapter.message, chapter.holders, chapter.more_holders


def _plain(run: Run, message: str) -> str:
    return message.removeprefix(f"gang {run.gang}: ")


def _terms_of(queue: GangQueue) -> str:
    terms = [f"in queue {queue.key}" + (f" under {queue.parent}" if queue.parent else "")]
    accounts = [("", queue.guarantee, queue.limit)]
    accounts += [(f" in pool {each.name}", each.guarantee, each.limit) for each in queue.pools]
    for where, guarantee, limit in accounts:
        stated = {"guarantee": guarantee, "limit": limit}
        terms += [f"{kind} {amounts(dict(each))}{where}" for kind, each in stated.items() if each]
    return "; ".join(terms)
