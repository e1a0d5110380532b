"""Holding room for a gang that has been overtaken.

That is one which has waited `reserve_after` and would fit but for pods that came after it and do
not outrank it. Holding for a gang that older work blocks anyway would only leave nodes idle.
"""

from collections import Counter
from math import inf

import numpy as np

from extender.core import planning
from extender.core.demand import Demand, Layout
from extender.core.effects import Step
from extender.core.fit import needs
from extender.core.free import Free
from extender.core.memory import Gang
from extender.core.placement import least_blocked, place
from extender.core.queue import Entry
from extender.core.records import Pod
from extender.core.reservations import Purpose, Tier
from extender.core.room import Share
from extender.core.state import State


def is_entitled(state: State, entry: Entry) -> bool:
    after = state.settings.reserve_after
    if after is None:
        return False
    if state.now < entry.complete_at + after:
        state.timers.remind(entry.key, entry.complete_at + after)
        return False
    return True


def hold(state: State, gang: Gang, entry: Entry) -> bool:
    """Reserve the room that later pods will leave, if that is enough."""
    if not is_entitled(state, entry):
        return False
    gang.hopeless = place(entry.demand, state.room.empty()) is None
    if gang.hopeless:
        return False
    asker, later = state.asker(entry), Share(entry.priority, entry.age)
    passing = [
        each
        for each in state.reservations
        if each.holder == gang.key
        or (each.age > entry.age and each.tier.priority <= entry.priority)
    ]
    now = state.reservations.free(lambda tier: tier.keeps_out(asker), passing)
    then = now.plus(state.room.share(later))
    if entry.split:
        then.vacate(filter(later.includes, state.census(gang.key).placed), -1)
    layout = place(entry.demand, then, least_blocked(entry.demand, now, then))
    if layout is None:
        return False

    before = state.reservations.get(gang.key, Purpose.OVERTAKEN)
    due = _could_start(state, entry.demand, layout, now, later)
    if before is not None and before.tier.due > state.now:
        due = min(due, before.tier.due)  # Or each borrower would put the start off for the next.
    tier = Tier(Purpose.OVERTAKEN, entry.priority, entry.age, due)
    state.reserve(planning.reservation(state, gang, tier, entry.age, layout))
    if before is None:
        message = f"gang {gang.key}: overtaken by later pods; holding room as they leave"
        state.report(gang.key, Step.HOLDING, message)
    return True


def _could_start(state: State, demand: Demand, layout: Layout, now: Free, later: Share) -> float:
    """The latest deadline among the pods that it has to wait for; 0 if none has one."""
    short = now.trial()
    for kind, rows in zip(demand.kinds, layout, strict=True):
        short.take(kind.shape, rows)
    resources = {name for kind in demand.kinds for name, _ in needs(kind.shape)}
    due = 0.0
    for row in np.unique(np.concatenate(layout)).tolist():
        tenants = state.room.tenants(state.nodes.names[row]).values()
        if not any(pod.lifetime for pod in tenants):
            continue
        lacking = +Counter({name: -int(short[name][row]) for name in resources})
        for pod in sorted(filter(later.includes, tenants), key=lambda pod: (_end(pod), pod.uid)):
            freed = Counter(dict(needs(pod.shape)))
            if lacking & freed:
                lacking -= freed
                due = max(due, _end(pod)) if pod.lifetime else due
    return due


def _end(pod: Pod) -> float:
    return float((pod.started or pod.created) + pod.lifetime) if pod.lifetime else inf
