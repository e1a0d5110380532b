"""The list of gangs, and one gang explained."""

from collections.abc import Iterable, Iterator

from msgspec.structs import asdict, replace

from extender.core.api.records import Pod
from extender.core.explain import budgets
from extender.core.explain.advice import suggestions
from extender.core.explain.holders import Holders, holders
from extender.core.explain.pictures import Explanation, GangState, GangView, MemberView
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang, Summary
from extender.core.gangs.members import Members, Standing, standings
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.sub_groups import sub_group_of
from extender.core.holds import competition
from extender.core.placement.totals import most_taken
from extender.core.plans import direct
from extender.core.queues.queue import Entry
from extender.core.reconcile import resource_quotas
from extender.core.reconcile.waiting import diagnose, limit_in_the_way, why_not
from extender.core.reservations.precedence import PLANS, Purpose
from extender.core.state.faults import is_unreadable
from extender.core.state.state import State
from extender.words import amount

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


def listed(state: State, now: float) -> list[GangView]:
    order = {each: index for index, each in enumerate(GangState)}
    found = [_view(state, gang, now) for gang in state.gangs.values() if gang.summary.is_ours]
    return sorted(found, key=lambda v: (v.place is None, v.place or order[v.state], v.name))


def recounted(state: State, key: str, now: float) -> GangView | None:
    gang, entry = state.gangs.get(key), state.queue.get(key)
    view = _view(state, gang, now) if gang else None
    return replace(view, reason=why_not(state, entry).text) if view and entry else view


def oldest_wait(state: State, now: float) -> float:
    gangs = (gang for gang in state.gangs.values() if gang.summary.is_ours)
    return now - min((now, *filter(None, (gang.lifecycle.quorum_at for gang in gangs))))


def promised(state: State) -> list[tuple[Pod, str]]:
    found = []
    for held in state.reservations.made_for(*PLANS):
        waiting = state.members(held.holder).waiting_by_uid
        found += [(waiting[u], each.node) for u, each in held.assignments.items() if u in waiting]
    for held in state.reservations.made_for(Purpose.TURN):
        if pod := state.cluster.find(state.waiting_pods[held.holder].pod):
            found.append((pod, held.assignments[pod.uid].node))
    return found


def count_by_state(gangs: Iterable[Gang]) -> dict[GangState, int]:
    counts = dict.fromkeys(GangState, 0)
    for gang in gangs:
        counts[_state_of(gang)] += gang.summary.is_ours
    return counts


def explain(state: State, key: str, now: float) -> Explanation | None:
    if is_unreadable(state, key):
        return Explanation(**asdict(_view(state, state.gangs[key], now)))
    members = state.members(key)
    if not (members.pods or members.groups):
        return None
    gang = state.gangs.get(key) or Gang(key, Summary().following(members))
    assignments = state.planned(gang.plan).assignments if gang.plan else {}
    planned = {uid: each.node for uid, each in assignments.items()}
    standing = standings(members.pods, state.settings.scheduler_names)
    entry = state.queue.get(key)
    lack = diagnose(state, entry).lack if entry else None
    view = _view(state, gang, now)
    guard = budgets.objection(state, entry) if entry else None
    held = holders(state, entry, lack) if entry and lack else Holders([], 0)
    ahead = [each.key for each in competition.ahead_of(state, entry)] if entry else []
    advice = [guard.remedy] if guard else _raise_limit(state, entry)
    reasons = [
        why_not(state, entry).text if entry else view.reason,
        guard.reason if guard else "",
        *_remarks(state, gang, members),
    ]
    foreign = [pod for pod in members.placed if not members.is_of_ours(pod)]
    standing.update(dict.fromkeys((pod.uid for pod in foreign), Standing.FOREIGN))
    if (foreign or members.foreign) and not members.is_ours:
        view = replace(view, state=GangState.INCOMPLETE)
    is_direct, objection = _way(state, gang, members)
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
        ahead=ahead[:_MOST_AHEAD][::-1],
        more_ahead=len(ahead[_MOST_AHEAD:]),
        holders=held.largest,
        more_holders=held.more,
        suggestions=advice or suggestions(state, members, entry, lack),
        binding=None if is_direct is None else "direct" if is_direct else "barrier",
        barrier_because=objection or "",
        closest_domain=str(lack.domain or "") if lack else "",
    )


def _raise_limit(state: State, entry: Entry | None) -> list[str]:
    """No other advice is of use until then."""
    cap = limit_in_the_way(state, entry) if entry else None
    if entry is None or cap is None:
        return []
    caps = state.limits_for(entry, state.requester(entry)) or ()
    left = next(left for each, left in caps if each[:3] == cap[:3])
    size = cap.size - left + dict(most_taken(entry.demand))[cap.resource]
    pool = f" in pool {cap.pool}" if cap.pool else ""
    room = "" if diagnose(state, entry).lack.fits else ", and room"
    limit = f"{amount(cap.resource, size)} {cap.resource}{pool}"
    return [f"a limit of {limit} for queue {cap.payer.key}{room}"]


def _way(state: State, gang: Gang, members: Members) -> tuple[bool | None, str | None]:
    if not members.waiting:
        return gang.run.was_direct, None
    if not state.settings.direct_bind:
        return False, None
    objection = direct.objection(state, gang.key)
    if objection is None and gang.plan is not None:
        objection = "it did not qualify for direct binding when its plan was made"
    return objection is None, objection


def _remarks(state: State, gang: Gang, members: Members) -> Iterator[str]:
    """What is wrong beyond what its members are told."""
    strays = [pod for pod in (*members.foreign, *members.placed) if not members.is_of_ours(pod)]
    told = gang.standing.refusal
    if strays and not (told and any(each.topic == "scheduler" for each in told.points)):
        why = refusals.other_scheduler(gang.key, strays[0]).text.partition(": ")[2]
        yield f"pod {strays[0].name} is not gang-scheduled: {why}"
    if members.is_joining and (found := sub_group_of(members.policies, members.waiting[0])):
        yield f"the gang has its minimum, and it is sub-group {found[1]} that waits"
    if gang.losses.unreachable:
        yield f"node {refusals.listed(gang.losses.unreachable)} is unreachable"
    if gang.phase is GangPhase.QUEUED and gang.search.too_young_until > state.now:
        yield "some of the work that it could reclaim has not had its queue's minRuntime yet"
    if gang.grant.asked_at is not None:
        yield "what was added to its minResources is not free yet"
    if (
        members.missing(members.placed + members.pending + members.succeeded)
        and gang.phase is not GangPhase.QUEUED
    ):
        for quota, short in resource_quotas.in_the_way(state, members):
            yield f"ResourceQuota {quota.name} is short of {refusals.listed(short)}"


def _view(state: State, gang: Gang, now: float) -> GangView:
    entry = state.queue.get(gang.key)
    pod = next(iter(state.cluster.pods_of(gang.key)), None) if state.books.are_kept else None
    plan, quorum_at, refusal = gang.plan, gang.lifecycle.quorum_at, gang.standing.refusal
    reason = refusal.text if refusal else ""
    if plan and plan.stragglers.wake_error:
        reason = f"gang {gang.key}: a wake failed: {plan.stragglers.wake_error}"
    return GangView(
        gang.key,
        _state_of(gang),
        _minimum(state, gang),
        gang.summary.placed,
        gang.summary.pending,
        waited=None if quorum_at is None else max(now - quorum_at, 0.0),
        place=state.queue.place(entry) if entry else None,
        priority=entry.priority if entry else plan.requester.priority if plan else None,
        reason=reason,
        queue=state.books.tree.of(pod).key if pod else "",
    )


def _minimum(state: State, gang: Gang) -> int:
    """Its sub-groups may need more than `minMember`."""
    policies = (each for group in state.cluster.groups(gang.key) for each in group.sub_groups)
    return max(gang.summary.minimum, sum(each.size * each.minimum for each in policies))


def _state_of(gang: Gang) -> GangState:
    if gang.losses.split_since is not None:
        return GangState.SPLIT
    if gang.phase is GangPhase.UNDECIDED and not gang.summary.pending:
        return GangState.RUNNING if gang.summary.placed else GangState.IDLE
    return _SHOWN_AS[gang.phase]
