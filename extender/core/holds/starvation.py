"""Holding room for a gang that has been overtaken.

That is one which has waited `reserve_after` and would fit but for pods that came after it and do
not outrank it. Holding for a gang that older work blocks anyway would only leave nodes idle.
"""

from collections import Counter
from math import inf

import numpy as np

from extender.core.api.effects import Step
from extender.core.api.records import Pod
from extender.core.fit.free import Free
from extender.core.fit.room import Share
from extender.core.fit.rules import needs
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.place import least_blocked, place
from extender.core.plans import planning
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, Tier
from extender.core.state.memory import Gang
from extender.core.state.state import State

_MAX_HOLDS = 32
_SECONDS_A_POD = 1 / 50_000


def hold(state: State, gang: Gang, entry: Entry, lanes_ahead: int) -> bool:
    """Reserve the room that later pods will leave, if that is enough."""
    before = state.reservations.get(gang.key, Purpose.OVERTAKEN)
    if before is None and lanes_ahead >= _MAX_HOLDS and not _has_its_turn(state, gang):
        return False
    if place(entry.demand, state.room.empty()) is None:
        return False
    asker, later = state.asker(entry), Share(entry.priority, entry.age)
    passing = [
        each
        for each in state.reservations
        if each.holder == gang.key
        or (each.age > entry.age and each.tier.priority <= entry.priority)
    ]
    now = state.reservations.free(lambda tier: tier.keeps_out(asker), passing)
    then = now.plus(state.room.share(later)).without(state.leavers(gang.key))
    if entry.split:
        then.vacate(filter(later.includes, state.census(gang.key).placed), -1)
    layout = place(entry.demand, then, least_blocked(entry.demand, now, then))
    if layout is None:
        return False

    due = _could_start(state, entry.demand, layout, now, later)
    if before is not None and before.tier.due > state.now:
        due = min(due, before.tier.due)  # Or each borrower would put the start off for the next.
    tier = Tier(Purpose.OVERTAKEN, entry.priority, entry.age, due)
    state.reserve(planning.reservation(state, gang, tier, entry.age, layout))
    if before is None:
        message = f"gang {gang.key}: overtaken by later pods; holding room as they leave"
        state.report(gang.key, Step.HOLDING, message)
    return True


def _has_its_turn(state: State, gang: Gang) -> bool:
    """The first look for a gang visits every pod, so those far back in line get theirs in turn."""
    if sum(1 for _ in state.reservations.made_for(Purpose.OVERTAKEN)) >= _MAX_HOLDS:
        return False
    if gang.hold_turn is None:
        pause = len(state.cluster.pods) * _SECONDS_A_POD
        gang.hold_turn = max(state.memory.last_hold_turn, state.now) + pause
        state.memory.last_hold_turn = gang.hold_turn
    if not state.has_come(gang.key, gang.hold_turn):
        return False
    gang.hold_turn = None
    return True


def _could_start(state: State, demand: Demand, layout: Layout, now: Free, later: Share) -> float:
    """The latest deadline among the pods that it has to wait for; 0 if none has one."""
    short = demand.seated(layout, now)
    resources = {name for kind in demand.kinds for name, _ in needs(kind.shape)}
    due = 0.0
    for row in np.unique(np.concatenate(layout)).tolist():
        tenants = state.room.tenants(state.nodes.names[row]).values()
        if not any(pod.lifetime for pod in tenants):
            continue
        lacking = +Counter({name: -int(short[name][row]) for name in resources})
        awaited = (pod for pod in tenants if later.includes(pod))
        for pod in sorted(awaited, key=lambda pod: (_end(pod), pod.uid)):
            freed = Counter(dict(needs(pod.shape)))
            if lacking & freed:
                lacking -= freed
                due = max(due, _end(pod)) if pod.lifetime else due
    return due


def _end(pod: Pod) -> float:
    return float((pod.started or pod.created) + pod.lifetime) if pod.lifetime else inf
