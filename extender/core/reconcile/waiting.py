"""What the members of a gang without a plan are told."""

from typing import NamedTuple

from extender.core.api.effects import Step
from extender.core.api.events import Mode
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.refusal import Refusal
from extender.core.holds import nominations
from extender.core.placement.node_set import NodeSet
from extender.core.placement.shortfall import Shortfall, shortfall
from extender.core.plans import barrier, claims, unjudged
from extender.core.plans.wakes import wake_misinformed
from extender.core.preemption.preemptor import is_entitled
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State

_HOLDING = {Purpose.PREEMPTION: refusals.VICTIMS_LEAVING, Purpose.OVERTAKEN: refusals.ROOM_HELD}


class Diagnosis(NamedTuple):
    lack: Shortfall
    holders: list[str]
    """If only reservations are in the way, whose they are."""


def tell(state: State, gang: Gang) -> None:
    """Bring the members, and whoever reads the gang's Events, up to date."""
    if gang.phase in (GangPhase.PLANNED, GangPhase.SET_ASIDE):
        return
    members = state.members(gang.key)
    if members.waiting:
        gang.standing.doubt()
        wake_misinformed(state, gang, members, refusal(state, gang))
        nominations.keep_true(state, gang, members)
        claims.give_back(state, gang, members)


def refusal(state: State, gang: Gang) -> Refusal:
    """The standing refusal of a gang that has waiting members and no plan."""
    standing, entry = gang.standing, state.queue.get(gang.key)
    times = state.now, state.activity.nodes_changed_at
    if entry and standing.is_due(*times):
        standing.renew(why_not(state, entry), *times)
    assert standing.refusal is not None
    if standing.take_news():
        state.report(gang.key, Step.WAITING, standing.refusal.text)
    return standing.refusal


def why_not(state: State, entry: Entry) -> Refusal:
    """Why a gang in the queue has no plan, as of now."""
    key, minimum = entry.key, entry.demand.minimum
    if state.activity.mode is Mode.STALE:
        return refusals.stale_cache(key)
    lack, holders = diagnose(state, entry)
    if lack.fits and not barrier.has_room(state, minimum):
        return refusals.barrier_full(key)
    notes = [note for purpose, note in _HOLDING.items() if state.reservations.get(key, purpose)]
    if kinds := entry.demand.unjudged:
        if lack.fits and (rival := unjudged.rival(state, entry.demand)):
            return refusals.one_at_a_time(key, kinds, rival.requester.holder)
        if is_entitled(state, entry) and not state.reservations.get(key, Purpose.PREEMPTION):
            notes.append(refusals.evicts_nobody(kinds))
    if holders:
        notes.append(refusals.reserved_for(holders))
    if blockers := state.gangs[key].losses.blocked_by:
        notes.append(refusals.blocked_by(blockers))
    notes += [refusals.behind(ahead.key) for ahead in state.queue.ahead_of(entry, 1)]
    members = state.members(key)
    total = max(members.present + minimum, members.minimum)
    return refusals.no_room(key, members.present, total, lack, *notes)


def diagnose(state: State, entry: Entry) -> Diagnosis:
    requester, demand, reservations = state.requester(entry), entry.demand, state.reservations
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
