"""Holding room for a gang that has been overtaken.

That is one which has waited `reserve_after` and would fit but for pods that came after it and may
not displace it. Holding for a gang that older work blocks anyway would only leave nodes idle.
"""

from math import inf

import numpy as np

from extender.core.api.effects import Step
from extender.core.api.records import Pod
from extender.core.fit.free import Free
from extender.core.fit.room import Room
from extender.core.fit.shortage import Lack
from extender.core.gangs.gang import Gang
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.place import place
from extender.core.placement.strategy import least_blocked
from extender.core.plans import planning
from extender.core.queues.queue import Entry
from extender.core.reservations.displacement import Overtakers, Rank, may_displace
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.state.state import State

_MAX_HOLDS = 32
_SECONDS_A_POD = 1 / 50_000


def hold(state: State, gang: Gang, entry: Entry, classes_ahead: int) -> bool:
    """Reserve the room that later pods will leave, if that is enough."""
    before = state.reservations.get(gang.key, Purpose.OVERTAKEN)
    if before is None and classes_ahead >= _MAX_HOLDS and not _has_its_turn(state, gang):
        return False
    if place(entry.demand, state.room.empty()) is None:
        return False
    requester, later = state.requester(entry), Overtakers(Rank.of(entry), entry.age)
    own_and_later = [
        each
        for each in state.reservations
        if each.holder == gang.key
        or (each.age > entry.age and not may_displace(each.class_, entry))
    ]
    now = state.reservations.free(lambda class_: class_.keeps_out(requester), own_and_later)
    then = state.room.without(later, now).without(state.terminating_pods(gang.key))
    if state.members(gang.key).placed:
        then.put_back(filter(later.includes, state.members(gang.key).placed))
    layout = place(entry.demand, then, least_blocked(entry.demand, now, then))
    if layout is None:
        return False

    due = _could_start(state.room, entry.demand, layout, now, later)
    if before is not None and before.class_.due > state.now:
        due = min(due, before.class_.due)  # Or each borrower would put the start off for the next.
    class_ = ReservationClass(Purpose.OVERTAKEN, entry.priority, entry.age, due)
    planning.reserve(state, gang, class_, entry, layout)
    if before is None:
        message = f"gang {gang.key}: overtaken by later pods; holding room as they leave"
        state.report(gang.key, Step.HOLDING, message)
    return True


def _has_its_turn(state: State, gang: Gang) -> bool:
    """The first look for a gang visits every pod, so those far back get theirs in turn."""
    if sum(1 for _ in state.reservations.made_for(Purpose.OVERTAKEN)) >= _MAX_HOLDS:
        return False
    turn = gang.search.hold_turn
    if turn is None:
        turn = state.activity.next_hold_turn(state.now, len(state.cluster.pods) * _SECONDS_A_POD)
        gang.search.await_turn(turn)
    if not state.has_come(gang.key, turn):
        return False
    gang.search.take_turn()
    return True


def _could_start(room: Room, demand: Demand, layout: Layout, now: Free, later: Overtakers) -> float:
    """The latest deadline among the pods that it has to wait for; 0 if none has one."""
    overbooked, shapes = demand.added(layout, now), [each.shape for each in demand.pod_sets]
    due = 0.0
    for row in np.unique(np.concatenate(layout)).tolist():
        pods = room.pods_on(room.nodes.names[row]).values()
        if not any(pod.lifetime for pod in pods):
            continue
        lack = Lack.of_those_in(shapes, overbooked, row)
        for pod in sorted(filter(later.includes, pods), key=lambda pod: (_end(pod), pod.uid)):
            if lack.is_eased_by(pod):
                lack = lack.without([pod])
                due = max(due, _end(pod)) if pod.lifetime else due
    return due


def _end(pod: Pod) -> float:
    return float((pod.started or pod.created) + pod.lifetime) if pod.lifetime else inf
