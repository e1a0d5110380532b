"""What the members of a gang without a plan are told."""

from collections.abc import Sequence
from itertools import islice

from extender.core.api.effects import Step
from extender.core.api.events import Mode
from extender.core.api.records import Value
from extender.core.fit.caps import Cap
from extender.core.fit.nodes import label_of
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.refusal import Refusal
from extender.core.holds import competition, nominations, scale_up
from extender.core.placement.node_set import NodeSet
from extender.core.placement.place import fits
from extender.core.placement.shortfall import Shortfall, shortfall
from extender.core.placement.totals import least_taken
from extender.core.plans import barrier, claims, direct, unjudged
from extender.core.plans.wakes import wake_misinformed
from extender.core.preemption.preemptor import is_entitled
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, Requester
from extender.core.state.state import State

PHASES = frozenset({GangPhase.INCOMPLETE, GangPhase.BACKING_OFF, GangPhase.QUEUED})
"""In which members are refused."""

_STEPS_TO_TELL = 60
_PLACES_LOOKED_AT = 8
_HOLDING = {Purpose.PREEMPTION: refusals.VICTIMS_LEAVING, Purpose.OVERTAKEN: refusals.ROOM_HELD}


class Diagnosis(Value, frozen=True):
    lack: Shortfall
    holders: Sequence[str]
    """If only reservations are in the way, whose they are."""


def tell(state: State, gang: Gang) -> None:
    """Bring the members, and whoever reads the gang's Events, up to date."""
    members = state.members(gang.key)
    if members.waiting:
        state.meter.spend(_STEPS_TO_TELL + 2 * len(members.waiting))
        gang.standing.doubt()
        wake_misinformed(state, gang, members, refusal(state, gang))
        nominations.keep_true(state, gang, members)
        claims.give_back(state, gang, members)
        if state.books.are_kept or any(pod.rare.scale_up_delayed_by for pod in members.waiting):
            scale_up.keep_true(state, gang, members.waiting, members.needed)


def refusal(state: State, gang: Gang) -> Refusal:
    """The standing refusal of a gang that has waiting members and no plan."""
    standing, entry = gang.standing, state.queue.get(gang.key)
    now, nodes_changed_at = state.now, state.activity.nodes_changed_at
    # Of thousands that reclaim at once, each is told so once.
    is_told = entry and entry.is_asleep and standing.says(refusals.VICTIMS_LEAVING.point)
    if entry and not is_told and standing.is_due(now, nodes_changed_at):
        standing.renew(why_not(state, entry), now, nodes_changed_at)
    assert standing.refusal is not None
    if standing.take_news():
        state.report(gang.key, Step.WAITING, standing.refusal.text)
    return standing.refusal


def why_not(state: State, entry: Entry) -> Refusal:
    """Why a gang in the queue has no plan, as of now."""
    key, members = entry.key, state.members(entry.key)
    if state.activity.mode is Mode.STALE:
        return refusals.stale_cache(key)
    if entry.share.path and (cap := limit_in_the_way(state, entry)):
        return refusals.over_limit(key, cap)
    found = diagnose(state, entry)
    if found.lack.fits and (other := _though_it_fits(state, entry)):
        return other
    present = members.present
    total = max(present + entry.demand.minimum, members.minimum)
    return refusals.no_room(key, present, total, found.lack, *_notes(state, entry, found))


def _though_it_fits(state: State, entry: Entry) -> Refusal | None:
    key, kinds = entry.key, entry.demand.unjudged
    if not (direct.qualifies(state, key) or barrier.has_room(state, entry.demand.minimum)):
        return refusals.barrier_full(key)
    if kinds and (rival := unjudged.rival(state, entry.demand)):
        return refusals.one_at_a_time(key, kinds, rival.requester.holder)
    return refusals.not_reached(key) if state.work.is_put_off else None


def _notes(state: State, entry: Entry, found: Diagnosis) -> list[refusals.Clause]:
    """What else bears on a gang that has no room."""
    gang, root = state.gangs[entry.key], entry.demand.root
    held = state.reservations.by_holder.get(entry.key, ())
    notes = [note for purpose, note in _HOLDING.items() if purpose in held] if held else []
    kinds = entry.demand.unjudged
    if kinds and entry.preempts and is_entitled(state, entry) and Purpose.PREEMPTION not in held:
        notes.append(refusals.evicts_nobody(kinds))
    if gang.search.gave_up:
        notes.append(refusals.GAVE_UP)
    if root.children or root.level:
        levels = {part.level.required for part in root.walk()} - {""}
        absent = (each for each in sorted(levels) if not state.nodes.labelled(each).any())
        notes += [refusals.no_such_label(label_of(each)) for each in islice(absent, 1)]
    if found.holders:
        notes.append(refusals.reserved_for(found.holders))
    if gang.losses.blocked_by:
        notes.append(refusals.blocked_by(gang.losses.blocked_by))
    if ahead := next(competition.ahead_of(state, entry, _PLACES_LOOKED_AT), None):
        notes.append(refusals.behind(ahead.key))
    return notes


def limit_in_the_way(state: State, entry: Entry) -> Cap | None:
    """One that it would pass in any room, or that keeps it off the room that there is."""
    if not (entry.share.path and state.books.tree.at(entry.share.path).limited):
        return None
    requester, demand = _against_reservations(state, entry), entry.demand
    caps = state.limits_for(entry, requester)
    if caps is None or state.reservations.get(entry.key, Purpose.PREEMPTION):
        return None
    on = NodeSet(demand.constraints).nodes(state.room.empty()) if caps.has_pools else None
    for cap, _ in caps.passed_by(least_taken(demand), on):
        return cap
    if not diagnose(state, entry).lack.fits or fits(demand, state.free_for(entry, requester)):
        return None
    return next(cap for cap, _ in caps)


def _against_reservations(state: State, entry: Entry) -> Requester:
    """Without any, its guarantee need not be worked out."""
    if state.reservations:
        return state.requester(entry)
    return Requester(entry.key, entry.priority, entry.age, share=entry.share)


def diagnose(state: State, entry: Entry) -> Diagnosis:
    """Of the room alone."""
    demand, reservations = entry.demand, state.reservations
    is_unreserved = not reservations
    # Thousands may wait for their victims, and all are short of the same.
    if is_unreserved or entry.is_asleep:
        lack = state.worked_out(("short", demand), lambda: shortfall(demand, state.room.free()))
        if is_unreserved or not lack.fits:
            return Diagnosis(lack, [])
    requester = state.requester(entry)
    classes = reservations.classes(lambda class_: class_.keeps_out(requester))

    def work_out() -> Diagnosis:
        free = reservations.free_for(requester)
        lack = shortfall(demand, free)
        if lack.fits or not classes or not shortfall(demand, state.room.free()).fits:
            return Diagnosis(lack, [])
        usable = NodeSet(demand.constraints).nodes(free)
        return Diagnosis(lack, reservations.holders(requester, usable))

    own = entry.key if reservations.of(entry.key) else None
    return state.worked_out((demand, classes, own), work_out)
