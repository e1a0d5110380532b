"""Where run times are not known, room is held only for a gang that has been overtaken.

That is one which would fit but for pods that came after it and may not displace it. Holding for a
gang that older work blocks anyway would only leave nodes idle, for nobody knows how long.
"""

from functools import cache
from math import inf

import numpy as np

from extender.core.fit.free import FULL, Free
from extender.core.fit.ledger import Column
from extender.core.fit.room import Room
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.fit.shortage import Lack
from extender.core.holds.foresight import Foreseen
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.place import place
from extender.core.placement.strategy import Strategy, blocked
from extender.core.plans import planning
from extender.core.preemption.grounds import Reclaim, grounds_of
from extender.core.queues.queue import Entry
from extender.core.reservations.displacement import Overtakers, Rank, may_displace
from extender.core.reservations.precedence import Requester
from extender.core.state.state import State


def room_of_overtakers(state: State, entry: Entry, requester: Requester) -> Foreseen | None:
    """The room that later pods will leave, if that is enough, and when it may be there at best."""
    later = Overtakers(Rank.of(entry), entry.age, state.books.tree)
    own_and_later = [
        each
        for each in state.reservations
        if each.holder == entry.key
        or (each.age > entry.age and not may_displace(each.class_, entry))
    ]
    if not (own_and_later or state.room.terminating or state.room.has_pods_since(entry.age)):
        return None
    now = planning.view(state, entry.demand, requester, own_and_later)
    then = state.without_terminating(entry.key, state.room.without(later, now))
    if placed := entry.pod_of is None and state.members(entry.key).placed:
        then.put_back(filter(later.includes, placed))
    layout = _cleared_soonest(entry.demand, now, then)
    if layout is None:
        return None
    return Foreseen(_could_start(state.room, entry.demand, layout, now, later), layout)


def room_of_borrowers(state: State, entry: Entry, requester: Requester) -> Foreseen | None:
    """What it can reclaim once they have had their `minRuntime`. Each new one would get another."""
    grounds = next((e for e in grounds_of(state, entry) if isinstance(e, Reclaim)), None)
    if grounds is None:
        return None
    now = state.free_for(entry, requester)
    then = grounds.best_case(state.without_terminating(entry.key, now))
    layout = _cleared_soonest(entry.demand, now, then)
    return Foreseen(0.0, layout) if layout else None


def _cleared_soonest(demand: Demand, now: Free, then: Free) -> Layout | None:
    """With nothing else to go by, a node is cleared sooner the fewer pods have to leave it."""

    @cache
    def rank() -> Column:
        taken, pods = blocked(demand, now, then), then[POD_SLOTS] - now[POD_SLOTS]
        return np.where(taken, pods * (FULL + 1) + taken, 0)

    return place(demand, then, Strategy(rank=rank))


def _could_start(room: Room, demand: Demand, layout: Layout, now: Free, later: Overtakers) -> float:
    """The latest declared end among the pods that it has to wait for; 0 if none has one."""
    if not room.has_declared_ends:
        return 0.0
    overbooked, shapes = demand.added(layout, now), [each.shape for each in demand.pod_sets]
    due = 0.0
    for row in set(np.concatenate(layout).tolist()):
        pods = room.pods_on(room.nodes.names[row]).values()
        if not any(pod.ends_at for pod in pods):
            continue
        lack = Lack.of_those_in(shapes, overbooked, row)
        for pod in sorted(filter(later.includes, pods), key=lambda p: (p.ends_at or inf, p.uid)):
            if lack.is_eased_by(pod):
                lack = lack.without([pod])
                due = max(due, pod.ends_at)
    return due
