"""What the engine would do with each gang, if it started on the cluster in some files."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain, repeat, takewhile
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.effects import Evict
from extender.core.api.events import Event, Mode, ModeChanged, Observed, Tick
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import GangQueue, Group, Job, Node, Pod, Record, RunTime
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.core.explain.pictures import Explanation, GangState, QueueView
from extender.core.explain.view import Members, View
from extender.core.forecast import Forecast, forecast
from extender.objects.queues import QUEUE_APIS
from extender.offline.check.scope import Scope
from extender.offline.check.turns import Sight, as_bound, holding_up_others, look_at
from extender.offline.manifests import Loaded, Outlook
from extender.offline.queues import fault_notes, is_read, unread, unread_notes
from extender.subjects import subject_of
from extender.words import count, natural, some

_ENDED_PHASES = ("Finished", "Completed", "Failed")
_MOST_NAMED = 3


class Outcome(StrEnum):
    FITS = "fits"
    WAITS = "waits"
    EVICTED = "evicted"
    """It is running, and would lose members to another gang or to an ordinary pod."""
    RUNNING = "running"
    ENDED = "ended"


class Holder(Struct):
    name: str
    amounts: Mapping[str, int]


class Verdict(Struct, kw_only=True):
    """One gang of `--json`, whose fields are public."""

    name: str
    outcome: Outcome
    reason: str
    minimum: int
    placed: int
    pending: int
    plan: dict[str, str]
    """The node of each member that would be bound."""
    short: Mapping[str, int]
    holders: list[Holder]
    more_holders: int
    suggestions: list[str]
    evicts: list[str]
    unjudged: list[str]
    queue: str
    reclaims: bool
    """Those that it evicts have borrowed its queue's guarantee."""
    closest_domain: str
    starts_in: float | None
    """From the latest time in the files."""
    undeclared: list[str]


class Findings(Struct):
    fits: bool
    """No gang would wait."""
    gangs: list[Verdict]
    skipped: Mapping[str, int]
    notes: list[str]
    queues: list[QueueView] = []


def outlook(overrides: Mapping[str, Any], gang: str | None = None) -> Outlook:
    """With which to load the files for `check`."""
    schedulers = tuple(overrides.get("scheduler_names", ()))
    return Outlook(schedulers, bool(overrides.get("gang_jobs")), gang)


def check(loaded: Loaded, overrides: Mapping[str, Any], gang: str | None = None) -> Findings:
    """`overrides` are the fields of `Settings` that the user set. `gang` is the one to report."""
    scope = Scope(loaded, gang)
    records = scope.records()
    pods = [record for record in records if isinstance(record, Pod)]
    groups = [record for record in records if isinstance(record, Group)]
    members = filter(outlook(overrides).is_member, pods)
    schedulers = tuple(sorted({pod.scheduler for pod in members}))
    settings = replace(Settings(scheduler_names=schedulers), **overrides)
    engine = Engine(replace(settings, evict_broken_after=None, direct_bind=False))

    # The files' own latest time, so that the answer is the same on any day.
    now = float(max([0, *(pod.created for pod in pods), *(group.created for group in groups)]))
    is_timed = any(map(_declares_a_run_time, records))
    if is_timed or any(isinstance(r, GangQueue) and is_read(r, settings) for r in records):
        now = max([now, *(pod.bound_at for pod in pods)])  # Run times count from there.
    evictions: dict[str, list[Evict]] = {}
    """By "gang namespace/name" or "pod namespace/name"."""

    def send(*events: Event) -> None:
        for event in chain(events, takewhile(lambda _: engine.is_busy, repeat(Tick()))):
            for effect in engine.handle(event, now)[1]:
                if isinstance(effect, Evict):
                    title = f"{subject_of(effect, engine.view)} {effect.gang}"
                    evictions.setdefault(title, []).append(effect)

    send(Observed(put=records), ModeChanged(Mode.ACTIVE), Tick())
    pods = engine.view.records(Pod)  # The cache has put Jobs' pods in their gangs.
    seen: dict[str, Sight] = {}
    while starting := holding_up_others(engine.view, now, seen):
        seen |= starting
        send(Observed(put=[pod for each in starting.values() for pod in as_bound(each)]), Tick())

    keys = {key for pod in pods for key in gang_keys(pod)}
    keys |= {gang_key(group.namespace, group.name) for group in groups}
    chosen, of_workloads = scope.select(keys, pods, "scheduler_names" in overrides)
    evicted_for = {
        victim.uid: title + (f" of queue {each.reclaimed_by}" if each.reclaimed_by else "")
        for title, orders in evictions.items()
        for each in orders
        for victim in each.victims
    }
    starts = forecast(engine, now) if is_timed else Forecast({}, {})
    verdicts = [
        _verdict(
            starts.added_to(sight.explanation, now),
            sight.members,
            evictions.get(f"gang {key}", ()),
            evicted_for,
            loaded,
        )
        for key in chosen
        if (sight := seen.get(key) or look_at(engine.view, key, now))
    ]
    fits = all(verdict.outcome is not Outcome.WAITS for verdict in verdicts)
    queues, others = engine.view.queues(now), unread(records, settings)
    skipped = {**loaded.skipped, **{QUEUE_APIS[each].kind: n for each, n in others.items()}}
    notes = [*loaded.notes, *of_workloads, *_notes(engine, pods)]
    notes += [*unread_notes(others), *fault_notes(queues)]
    return Findings(fits, verdicts, dict(sorted(skipped.items())), notes, queues)


def _declares_a_run_time(record: Record) -> bool:
    if isinstance(record, Job):
        return bool(record.deadline or record.run_time.for_kueue)
    if isinstance(record, Group):
        return bool(record.run_time.stated)
    return isinstance(record, Pod) and bool(record.run_time)


def _verdict(
    view: Explanation,
    members: Members,
    evictions: Sequence[Evict],
    evicted_for: Mapping[str, str],
    loaded: Loaded,
) -> Verdict:
    left_out = {kind.value for pod in members.pending for kind in loaded.unjudged.get(pod.uid, ())}
    outcome, reason = _outcome(view, members, evicted_for)
    victims = [victim for each in evictions for victim in each.victims]
    return Verdict(
        name=view.name,
        outcome=outcome,
        reason=reason.removeprefix(f"gang {view.name}: "),
        minimum=view.minimum,
        placed=view.placed,
        pending=view.pending,
        plan={member.name: member.planned for member in view.members if member.planned},
        short=view.short,
        holders=[Holder(each.name, each.amounts) for each in view.holders],
        more_holders=view.more_holders,
        suggestions=view.suggestions,
        evicts=sorted(f"{victim.namespace}/{victim.name}" for victim in victims),
        unjudged=sorted(left_out.union(view.unjudged)),
        queue=view.queue,
        reclaims=any(each.reclaimed_by for each in evictions),
        closest_domain=view.closest_domain,
        starts_in=view.starts_in,
        undeclared=view.undeclared,
    )


def _outcome(
    view: Explanation, members: Members, evicted_for: Mapping[str, str]
) -> tuple[Outcome, str]:
    if lost := [evicted_for[each.uid] for each in view.members if each.uid in evicted_for]:
        winners = ", ".join(sorted(set(lost)))
        return Outcome.EVICTED, f"would lose {count(len(lost), 'member')} to {winners}"
    if any(member.planned for member in view.members):
        return Outcome.FITS, ""
    # The engine tells these nothing, because no member of theirs asks it.
    is_held_back = not members.started and (members.gated or members.foreign)
    if (view.state is GangState.RUNNING and not is_held_back) or _has_its_minimum(members):
        return Outcome.RUNNING, ""
    if view.state is GangState.IDLE and not is_held_back and _has_run(members):
        return Outcome.ENDED, ""
    refusal = members.refusal()
    return Outcome.WAITS, view.reason or (refusal.text if refusal else "")


def _has_its_minimum(members: Members) -> bool:
    """Only a sub-group beyond it waits."""
    return members.is_joining and members.started


def _has_run(members: Members) -> bool:
    return bool(members.pods) or all(each.status.phase in _ENDED_PHASES for each in members.groups)


def _notes(engine: Engine, pods: Sequence[Pod]) -> Iterator[str]:
    if not engine.view.count(Node):
        yield "the files hold no Node; add the output of `kubectl get nodes -o yaml`"
    others = [pod for pod in pods if pod.pending and not pod.memberships]
    warned: dict[str, list[str]] = {}
    for pod in others:
        if pod.rare.warning:
            warned.setdefault(pod.rare.warning, []).append(f"{pod.namespace}/{pod.name}")
    for warning, names in sorted(warned.items()):
        yield f"pod {some(sorted(names, key=natural), _MOST_NAMED)}: {warning}"
    yield from _bad_run_times(engine.view, pods)
    if native := sum(pod.native_gang for pod in others):
        yield f"left to Kubernetes' own gang scheduling: {count(native, 'pending pod')}"
    if ordinary := len(others) - native:
        yield f"in no gang, and so not placed: {count(ordinary, 'pending pod')}"


def _bad_run_times(view: View, pods: Sequence[Pod]) -> Iterator[str]:
    declared: list[tuple[str, Pod | Group | Job, RunTime]] = [
        *(("pod", each, each.rare.run_time) for each in pods),
        *(("PodGroup", each, each.run_time) for each in view.records(Group)),
        *(("Job", each, each.run_time) for each in view.records(Job)),
    ]
    warned: dict[tuple[str, str], list[str]] = {}
    for kind, each, run_time in declared:
        if run_time.warning:
            warned.setdefault((kind, run_time.warning), []).append(f"{each.namespace}/{each.name}")
    for (kind, warning), names in sorted(warned.items()):
        yield f"{kind} {some(sorted(names, key=natural), _MOST_NAMED)}: {warning}"
