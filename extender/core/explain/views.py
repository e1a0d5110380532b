"""Read-only pictures of the engine for people: the gangs, one gang explained, the nodes.

Looking changes no decision, so none of it is recorded. It may be a tick behind the cache.
"""

from enum import StrEnum

from msgspec import Struct

from extender.core.engine import Engine
from extender.core.explain.advice import Holder, holders, suggestions
from extender.core.fit.rules import PORT_PREFIX
from extender.core.gangs.members import Standing, standings
from extender.core.gangs.refusals import Cause
from extender.core.reconcile.waiting import diagnose, why_not
from extender.core.reservations.precedence import Purpose
from extender.core.state.memory import Gang


class GangState(StrEnum):
    SPLIT = "split"
    """Below its minimum with members bound."""
    PLANNED = "planned"
    WAITING = "waiting"
    """In line for room."""
    BACKING_OFF = "backing-off"
    INCOMPLETE = "incomplete"
    """It lacks members or a PodGroup, or is invalid."""
    RUNNING = "running"
    IDLE = "idle"
    """No member is placed or pending."""


class GangView(Struct, frozen=True):
    name: str
    """namespace/name"""
    state: GangState
    minimum: int
    placed: int
    pending: int
    waited: float | None
    """Seconds since quorum, while it waits."""
    place: int | None
    """In line, from 1."""
    priority: int | None
    reason: str
    """What its members are told."""


class MemberView(Struct, frozen=True):
    name: str
    uid: str
    standing: Standing
    node: str
    planned: str
    """Its node in the gang's plan."""


class Explanation(GangView, frozen=True):
    members: list[MemberView]
    fit: int | None
    """While in line: how many members of the minimum fit, the placed ones included."""
    short: dict[str, int]
    """The least that the nodes would have to gain; cpu in millicores."""
    ruled_out: dict[str, int]
    """Constraints that keep a member off nodes with room for it, and off how many."""
    unjudged: list[str]
    ahead: list[str]
    """The nearest few gangs before it in line."""
    holders: list[Holder]
    """Who has the most of what is short, on the nodes that the gang may use."""
    suggestions: list[str]
    """Each of these alone would start it."""


class Usage(Struct, frozen=True):
    """By resource; cpu in millicores."""

    size: dict[str, int]
    used: dict[str, int]
    reserved: dict[str, int]


class NodeTable(Struct, frozen=True):
    """For each resource, one amount a node, in the order of `names`."""

    names: list[str]
    cordoned: list[bool]
    size: dict[str, list[int]]
    used: dict[str, list[int]]
    reserved: dict[str, list[int]]


def gangs(engine: Engine, now: float) -> list[GangView]:
    """The gangs that we schedule: those in line first, then by state and name."""
    order = {each: index for index, each in enumerate(GangState)}
    places = {entry.key: place for place, entry in enumerate(engine.state.line, 1)}
    ours = (gang for gang in engine.state.gangs.values() if gang.ours)
    found = [_view(gang, places.get(gang.key), now) for gang in ours]
    return sorted(found, key=lambda v: (v.place is None, v.place or order[v.state], v.name))


def count_by_state(engine: Engine) -> dict[GangState, int]:
    counts = dict.fromkeys(GangState, 0)
    for gang in engine.state.gangs.values():
        counts[_state_of(gang)] += gang.ours
    return counts


def explain(engine: Engine, key: str, now: float) -> Explanation | None:
    """None for a gang with neither pods nor a PodGroup."""
    state = engine.state
    census = state.census(key)
    if not (census.pods or census.groups):
        return None
    gang = state.gangs.get(key) or Gang(
        key, minimum=census.minimum, placed=len(census.placed), pending=len(census.pending)
    )
    held = gang.plan and state.reservations.get(key, gang.plan.purpose)
    planned = {uid: seat.node for uid, seat in held.seats.items()} if held else {}
    standing = standings(census.pods, state.settings.scheduler_names)
    entry = gang.entry
    lack = diagnose(state, entry)[0] if entry else None
    position = state.line.position(entry) if entry else 0
    view = _view(gang, position + 1 if entry else None, now)
    return Explanation(
        **{name: getattr(view, name) for name in view.__struct_fields__ if name != "reason"},
        reason=why_not(state, entry).text if entry else view.reason,
        members=[
            MemberView(pod.name, pod.uid, standing[pod.uid], pod.node, planned.get(pod.uid, ""))
            for pod in sorted(census.pods, key=lambda pod: pod.name)
        ],
        fit=len(census.present) + lack.fit if lack else None,
        short=dict(lack.short) if lack else {},
        ruled_out=dict(lack.ruled_out) if lack else {},
        unjudged=sorted({words for pod in census.pending for words in pod.shape.unjudged}),
        ahead=[each.key for each in list(state.line)[max(position - 5, 0) : position]],
        holders=holders(state, entry, lack) if entry and lack else [],
        suggestions=suggestions(state, census, entry, lack),
    )


def usage(engine: Engine) -> Usage:
    room, reserved = engine.state.room, dict[str, int]()
    for ledger in engine.state.reservations.ledgers(*Purpose):
        for resource, amount in ledger.totals.items():
            reserved[resource] = reserved.get(resource, 0) + amount
    return Usage(dict(room.size.totals), _without_ports(room.used.totals), _without_ports(reserved))


def nodes(engine: Engine) -> NodeTable:
    room = engine.state.room
    free, unreserved = room.free(), engine.state.reservations.free(lambda _: True)
    resources = sorted(room.size.columns)
    return NodeTable(
        list(room.nodes.names),
        [node.cordoned for node in room.nodes.records],
        size={each: free.size(each).tolist() for each in resources},
        used={each: (free.size(each) - free[each]).tolist() for each in resources},
        reserved={each: (free[each] - unreserved[each]).tolist() for each in resources},
    )


def _without_ports(amounts: dict[str, int]) -> dict[str, int]:
    return {name: each for name, each in amounts.items() if not name.startswith(PORT_PREFIX)}


def _view(gang: Gang, place: int | None, now: float) -> GangView:
    entry, plan = gang.entry, gang.plan
    return GangView(
        gang.key,
        _state_of(gang),
        gang.minimum,
        gang.placed,
        gang.pending,
        waited=None if gang.complete_at is None else max(now - gang.complete_at, 0.0),
        place=place,
        priority=entry.priority if entry else plan.asker.priority if plan else None,
        reason=gang.refusal.text if gang.refusal else "",
    )


def _state_of(gang: Gang) -> GangState:
    if gang.broken_at is not None:
        return GangState.SPLIT
    if gang.plan is not None:
        return GangState.PLANNED
    if gang.entry is not None:
        return GangState.WAITING
    if gang.refusal is not None:
        is_resting = gang.refusal.cause is Cause.BACKING_OFF
        return GangState.BACKING_OFF if is_resting else GangState.INCOMPLETE
    return GangState.RUNNING if gang.placed or gang.pending else GangState.IDLE
