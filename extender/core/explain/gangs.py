"""The list of gangs, and one gang explained."""

from collections.abc import Iterable, Iterator

from msgspec.structs import asdict, replace

from extender.core.explain.advice import suggestions
from extender.core.explain.holders import holders
from extender.core.explain.pictures import Explanation, GangState, GangView, MemberView
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang, Summary
from extender.core.gangs.members import Members, Standing, standings
from extender.core.gangs.phase import GangPhase
from extender.core.queues.queue import Entry, Queue
from extender.core.reconcile import resource_quotas
from extender.core.reconcile.waiting import diagnose, why_not
from extender.core.state.faults import is_unreadable
from extender.core.state.state import State

_MOST_AHEAD = 5
_SHOWN_AS = {
    GangPhase.UNDECIDED: GangState.WAITING,
    GangPhase.IDLE: GangState.IDLE,
    GangPhase.INCOMPLETE: GangState.INCOMPLETE,
    GangPhase.BACKING_OFF: GangState.BACKING_OFF,
    GangPhase.QUEUED: GangState.WAITING,
    GangPhase.PLANNED: GangState.PLANNED,
    GangPhase.RUNNING: GangState.RUNNING,
    GangPhase.SET_ASIDE: GangState.INCOMPLETE,
}


def listed(gangs: Iterable[Gang], queue: Queue, now: float) -> list[GangView]:
    order = {each: index for index, each in enumerate(GangState)}
    places = {entry.key: place for place, entry in enumerate(queue, 1)}
    ours = (gang for gang in gangs if gang.summary.is_ours)
    found = [_view(gang, queue.get(gang.key), places.get(gang.key), now) for gang in ours]
    return sorted(found, key=lambda v: (v.place is None, v.place or order[v.state], v.name))


def count_by_state(gangs: Iterable[Gang]) -> dict[GangState, int]:
    counts = dict.fromkeys(GangState, 0)
    for gang in gangs:
        counts[_state_of(gang)] += gang.summary.is_ours
    return counts


def explain(state: State, key: str, now: float) -> Explanation | None:
    if is_unreadable(state, key):
        return Explanation(**asdict(_view(state.gangs[key], None, None, now)))
    members = state.members(key)
    if not (members.pods or members.groups):
        return None
    gang = state.gangs.get(key) or Gang(key, Summary().following(members))
    assignments = state.planned(gang.plan).assignments if gang.plan else {}
    planned = {uid: each.node for uid, each in assignments.items()}
    standing = standings(members.pods, state.settings.scheduler_names)
    entry = state.queue.get(key)
    lack = diagnose(state, entry).lack if entry else None
    view = _view(gang, entry, state.queue.position(entry) + 1 if entry else None, now)
    reasons = [
        why_not(state, entry).text if entry else view.reason,
        *_remarks(state, gang, members),
    ]
    foreign = [pod for pod in members.placed if not members.is_of_ours(pod)]
    standing.update(dict.fromkeys((pod.uid for pod in foreign), Standing.FOREIGN))
    if (foreign or members.foreign) and not members.is_ours:
        view = replace(view, state=GangState.INCOMPLETE)
    return Explanation(
        **asdict(replace(view, reason="; ".join(filter(None, reasons)))),
        members=[
            MemberView(pod.name, pod.uid, standing[pod.uid], pod.node, planned.get(pod.uid, ""))
            for pod in sorted(members.pods, key=lambda pod: pod.name)
        ],
        fit=members.present + lack.fit if lack else None,
        short=dict(lack.short) if lack else {},
        ruled_out=dict(lack.ruled_out) if lack else {},
        unjudged=sorted({kind.value for pod in members.pending for kind in pod.shape.all_unjudged}),
        ahead=[each.key for each in state.queue.ahead_of(entry, _MOST_AHEAD)] if entry else [],
        holders=holders(state, entry, lack) if entry and lack else [],
        suggestions=suggestions(state, members, entry, lack),
    )


def _remarks(state: State, gang: Gang, members: Members) -> Iterator[str]:
    """What is wrong beyond what its members are told."""
    strays = [pod for pod in (*members.foreign, *members.placed) if not members.is_of_ours(pod)]
    told = gang.standing.refusal
    if strays and not (told and any(each.topic == "scheduler" for each in told.points)):
        why = refusals.other_scheduler(gang.key, strays[0]).text.partition(": ")[2]
        yield f"pod {strays[0].name} is not gang-scheduled: {why}"
    if gang.losses.unreachable:
        yield f"node {refusals.listed(gang.losses.unreachable)} is unreachable"
    if gang.grant.asked_at is not None:
        yield "what was added to its minResources is not free yet"
    if (
        members.missing(members.placed + members.pending + members.succeeded)
        and gang.phase is not GangPhase.QUEUED
    ):
        for quota, short in resource_quotas.in_the_way(state, members):
            yield f"ResourceQuota {quota.name} is short of {refusals.listed(short)}"


def _view(gang: Gang, entry: Entry | None, place: int | None, now: float) -> GangView:
    plan, quorum_at, refusal = gang.plan, gang.lifecycle.quorum_at, gang.standing.refusal
    reason = refusal.text if refusal else ""
    if plan and plan.stragglers.wake_error:
        reason = f"gang {gang.key}: a wake failed: {plan.stragglers.wake_error}"
    return GangView(
        gang.key,
        _state_of(gang),
        gang.summary.minimum,
        gang.summary.placed,
        gang.summary.pending,
        waited=None if quorum_at is None else max(now - quorum_at, 0.0),
        place=place,
        priority=entry.priority if entry else plan.requester.priority if plan else None,
        reason=reason,
    )


def _state_of(gang: Gang) -> GangState:
    if gang.losses.split_since is not None:
        return GangState.SPLIT
    if gang.phase is GangPhase.UNDECIDED and not gang.summary.pending:
        return GangState.RUNNING if gang.summary.placed else GangState.IDLE
    return _SHOWN_AS[gang.phase]
