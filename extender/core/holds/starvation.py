"""Holding room for a gang that has waited `reserve_after`, so that small work cannot starve it.

Held room idles, so of the gangs that compete for the same nodes only one holds at a time. If it is
its queue's limit that later work has taken, a gang may hold quota and no room. An ordinary pod
holds only within its queue's guarantee, which borrowers too young to be reclaimed would else keep.
"""

from heapq import nsmallest
from math import inf
from operator import attrgetter

from extender.core.api.effects import Step
from extender.core.gangs.gang import Gang
from extender.core.holds.competition import compete
from extender.core.holds.foresight import foresee
from extender.core.holds.overtaken import room_of_borrowers, room_of_overtakers
from extender.core.placement.node_set import NodeSet
from extender.core.placement.place import fits
from extender.core.placement.totals import least_taken
from extender.core.plans import planning
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, Requester, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.faults import Contained
from extender.core.state.state import Seeker, State
from extender.core.tenancy.tree import common_depth

_MAX_HOLDS, _RECALLED = 32, 4
_SECONDS_A_POD = 1 / 50_000
_REST = 3
"""Nothing can use room that is held with no end in sight, so such holds are this far apart."""
_DRIFT = 60.0
"""A pod starts a moment after it is bound, and so ends a moment later than was counted on."""


def is_due(state: State, entry: Entry) -> bool:
    """It has waited long enough, and none that it would have to let go first is holding."""
    after = state.settings.reserve_after
    if after is None or not state.has_come(entry.key, entry.quorum_at + after):
        return False
    if entry.pod_of is not None and not state.share_of(entry).guaranteed:
        return False
    if _goes_first(state, entry, _rivals(state, entry)):
        return True
    is_limited = entry.share.path and state.books.tree.at(entry.share.path).limited
    return bool(is_limited) and _is_over_limit(state, entry, state.requester(entry))


def hold(state: State, seeker: Seeker, entry: Entry, classes_ahead: int) -> bool:
    key, search = entry.key, seeker.search
    before = state.reservations.get(key, Purpose.OVERTAKEN)
    if before is None and classes_ahead >= _MAX_HOLDS and not _has_its_turn(state, seeker):
        return False
    requester = state.requester(entry)
    was_foreseen = before and before.class_.age < before.age
    foreseen = foresee(state, entry, requester, before if was_foreseen else None)
    if foreseen and state.now < search.too_young_until < foreseen.at:
        foreseen = None  # It can reclaim sooner, and backfill would bring ever younger borrowers.
    may_guess = not foreseen and (before is not None or _is_rested(state, entry))
    found = room_of_overtakers(state, entry, requester) if may_guess else foreseen
    if found is None and state.now < search.too_young_until:
        found = room_of_borrowers(state, entry, requester)
    if found is None:
        return False
    due, promised = found.at, before.class_.due if before else 0.0
    if state.now < promised < due and (not foreseen or due < promised + _DRIFT):
        due = promised  # Or each borrower would put the start off for the next.
    # Of those made in the same second, one that is ahead in the line takes a foreseen hold over.
    age = entry.age - bool(foreseen)
    class_ = ReservationClass(Purpose.OVERTAKEN, entry.priority, age, due, requester.share)

    only_quota = _is_over_limit(state, entry, requester)
    rivals = _quota_holders(state, entry) if only_quota else _rivals(state, entry)
    if not _goes_first(state, entry, rivals):
        return False
    if only_quota and before is None and _would_undo_a_preemption(state, class_):
        return False
    for each in rivals:
        state.cancel(each.holder, Purpose.OVERTAKEN)
    if only_quota:
        quota, on = least_taken(entry.demand), NodeSet(entry.demand.constraints)
        state.reserve(Reservation(key, seeker.title, class_, entry.age, unused_on=on, quota=quota))
    else:
        planning.reserve_for(state, seeker, class_, entry, found.layout)
    search.see_hold(None if foreseen or only_quota else state.now, is_new=before is None)
    if before is None and isinstance(seeker, Gang):
        why = "next in line; holding room as it comes free"
        why = why if foreseen else "overtaken by later pods; holding room as they leave"
        state.report(key, Step.HOLDING, f"gang {key}: {why}")
    return True


def recall(state: State) -> None:
    """After a restart, the lane that goes first would take the room that was held for another."""
    gangs = (each for each in state.queue.heads() if each.pod_of is None)
    for entry in nsmallest(_RECALLED, gangs, key=attrgetter("seniority")):
        with Contained(state, entry.key):
            gang, is_held = state.gangs[entry.key], state.holds_room(entry.key)
            is_blocked = is_due(state, entry) and not fits(entry.demand, state.free_for(entry))
            if is_blocked and hold(state, gang, entry, 0) and not is_held:
                state.enqueue(gang, entry)


def see_start(state: State, gang: Gang) -> None:
    """It is about to get its plan."""
    since = gang.search.blind_hold_since
    if since is not None and state.reservations.get(gang.key, Purpose.OVERTAKEN):
        state.activity.rest_from_holding(state.now + _REST * (state.now - since))


def _is_rested(state: State, entry: Entry) -> bool:
    """The first in line for its nodes never has to rest."""
    if state.now >= state.activity.holds_rest_until:
        return True
    gangs = (each for each in state.queue.heads() if each.pod_of is None)
    ahead = (each for each in gangs if each.seniority < entry.seniority)
    if not any(compete(state, entry, each) for each in ahead):
        return True
    return state.has_come(entry.key, state.activity.holds_rest_until)


def _is_over_limit(state: State, entry: Entry, requester: Requester) -> bool:
    caps = state.limits_for(entry, requester)
    on = NodeSet(entry.demand.constraints).nodes(state.room.empty()) if caps else None
    return bool(caps and any(caps.passed_by(least_taken(entry.demand), on)))


def _would_undo_a_preemption(state: State, hold: ReservationClass) -> bool:
    """Its victims are leaving already, and the quota that they give back is the preemptor's."""
    kept = state.reservations.made_for(Purpose.PREEMPTION)
    near = (each for each in kept if common_depth(each.class_.share.path, hold.share.path))
    preemptors = filter(None, (state.queue.get(each.holder) for each in near))
    return any(hold.keeps_out(state.requester(each)) for each in preemptors)


def _quota_holders(state: State, entry: Entry) -> list[Reservation]:
    holds = state.reservations.made_for(Purpose.OVERTAKEN)
    others = (each for each in holds if each.quota and each.holder != entry.key)
    return [each for each in others if each.class_.share.path == entry.share.path]


def _rivals(state: State, entry: Entry) -> list[Reservation]:
    """The holds of the gangs that could use some of the same nodes."""
    holds = state.reservations.made_for(Purpose.OVERTAKEN)
    others = ((each, state.queue.get(each.holder)) for each in holds if each.assignments)
    return [held for held, it in others if it and it.key != entry.key and compete(state, entry, it)]


def _goes_first(state: State, entry: Entry, holds: list[Reservation]) -> bool:
    return all(_goes_before(state, entry, each) for each in holds)


def _goes_before(state: State, entry: Entry, held: Reservation) -> bool:
    """By one order over all lanes, or the hold could pass round in a circle.

    The fair order changes with every pod, and a hold that followed it would be vain.
    """
    holder = state.queue.get(held.holder)
    if holder is None:
        return True
    mine, theirs = _entitlement(state, entry), _entitlement(state, holder)
    if mine != theirs:
        return mine < theirs
    heeds_priority = entry.share == holder.share or not (entry.share.path and holder.share.path)
    return entry.seniority < holder.seniority and (heeds_priority or entry.age <= holder.age)


def _entitlement(state: State, entry: Entry) -> tuple[bool, float]:
    """Less goes first: a split gang, then the guarantee that reaches furthest up the tree."""
    return not entry.underway, min(state.share_of(entry).guaranteed, default=inf)


def _has_its_turn(state: State, seeker: Seeker) -> bool:
    """The first look for a gang visits every pod, so those far back get theirs in turn."""
    if state.reservations.count(Purpose.OVERTAKEN) >= _MAX_HOLDS:
        return False
    turn = seeker.search.hold_turn
    if turn is None:
        turn = state.activity.next_hold_turn(state.now, len(state.cluster.pods) * _SECONDS_A_POD)
        seeker.search.await_turn(turn)
    if not state.has_come(seeker.key, turn):
        return False
    seeker.search.take_turn()
    return True
