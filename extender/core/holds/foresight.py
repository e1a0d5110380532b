"""When a gang could start if running work kept its word, and on which nodes.

Work that has outrun its word by more than a little may run for ever, unless it can be evicted for
this very gang.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, partial
from math import inf
from typing import NamedTuple

import numpy as np

from extender.core.api.records import Pod, Value
from extender.core.fit.free import FULL, Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.presence import Gone, Pods
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.placement.demand import Layout
from extender.core.placement.place import fits, place
from extender.core.placement.strategy import Strategy, blocked
from extender.core.plans import planning
from extender.core.preemption.eviction import budgets
from extender.core.preemption.grounds import overstayers
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import PLANS, Purpose, Requester
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State

PATIENCE = 120.0
"""A pod that is stopped at its deadline keeps its room for its grace period."""
_HORIZON = 7 * 86_400.0
"""Nodes would idle for too long before a start that is further off."""


class Foreseen(NamedTuple):
    at: float
    """0 for any moment."""
    layout: Layout


class _Ending(Value, frozen=True):
    """The bound pods whose declared end is in this span."""

    after: float
    by: float

    def includes(self, pod: Pod) -> bool:
        return self.after < pod.ends_at <= self.by and not pod.terminating

    def among(self, pods: Pods) -> Mask:
        ends = pods.created + pods.lives
        mask: Mask = (pods.lives > 0) & (ends > self.after) & (ends <= self.by) & ~pods.terminating
        return mask


def foresee(
    state: State, entry: Entry, requester: Requester, before: Reservation | None
) -> Foreseen | None:
    """`before` is its hold, if that was foreseen."""
    if not (state.room.has_declared_ends or before):
        return None
    future, demand = _Future(state, entry, requester), entry.demand
    times = future.times()
    if not fits(demand, future.at(times[-1])):
        return None
    first = bisect_left(times, True, hi=len(times) - 1, key=lambda t: fits(demand, future.at(t)))
    if not state.has_come(entry.key, times[first] - _HORIZON):
        return None
    now, then = future.now, future.at(times[first])

    @cache
    def rank() -> Column:
        """It keeps to its nodes, where guests are marked, and else leaves free ones to others."""
        held = state.nodes.named(e.node for e in before.assignments.values()) if before else False
        return np.where(held, FULL, 2 * FULL + 1) - blocked(demand, now, then)

    layout = place(demand, then, Strategy(rank=rank))
    state.timers.remind(entry.key, future.next_doubt(times[first]))
    return Foreseen(times[first] if first else 0.0, layout) if layout else None


class _Future:
    def __init__(self, state: State, entry: Entry, requester: Requester) -> None:
        self._state, self._entry, self._requester = state, entry, requester
        self._overdue_before = state.now - PATIENCE
        self._taking = cache(state.room.taking)
        self._passing = list(_passing(state, entry.key, self._overdue_before))
        self._views: dict[int, Free] = {}
        self.now = self._view([])

    def times(self) -> list[float]:
        """At which room comes free, from now on."""
        ends = np.unique(self._ends()).tolist() + [end for end, _ in self._passing]
        now = self._state.now
        return [now, *sorted(float(end) for end in set(ends) if end > now)]

    def next_doubt(self, start: float) -> float:
        """When the first of those that it counts on will have outrun its word."""
        ends = self._ends()
        return float(ends.min()) + PATIENCE if len(ends) and ends.min() <= start else inf

    def at(self, time: float) -> Free:
        over = [held for end, held in self._passing if end <= time]
        if len(over) not in self._views:
            self._views[len(over)] = self._cleared(self._view(over) if over else self.now)
        ending = _Ending(self._overdue_before, time)
        free = self._views[len(over)].without_all(Gone(ending), partial(self._taken, ending))
        if free.caps:
            free.caps.give_back_all(ending, self._taking)
        return free

    def _ends(self) -> Column:
        pods, _ = self._taking(POD_SLOTS)
        ends: Column = (pods.created + pods.lives)[_Ending(self._overdue_before, inf).among(pods)]
        return ends

    def _view(self, over: list[Reservation]) -> Free:
        state, entry = self._state, self._entry
        holds = (e for e in state.reservations.made_for(Purpose.OVERTAKEN) if e.holder != entry.key)
        lifting = [*state.reservations.of(entry.key), *(e for e in holds if e.assignments), *over]
        return planning.view(state, entry.demand, self._requester, lifting)

    def _cleared(self, free: Free) -> Free:
        state, entry = self._state, self._entry
        guests = list(overstayers(state, entry).values()) if state.settings.preemption else []
        guests = [p for p in guests if p.ends_at <= self._overdue_before and not p.terminating]
        then = state.without_terminating(entry.key, free)
        then.remove(guests if guests and budgets(state).allow(guests) else ())
        return then

    def _taken(self, ending: _Ending, resource: str) -> Column:
        pods, amounts = self._taking(resource)
        self._state.meter.spend(10 + len(amounts) // 100)
        gone, column = ending.among(pods), np.zeros(len(self.now.nodes), np.int64)
        np.add.at(column, pods.rows[gone], amounts[gone])
        return column


def _passing(state: State, own: str, overdue_before: float) -> Iterator[tuple[float, Reservation]]:
    """The reservations of others whose work has a declared end."""
    for held in state.reservations.made_for(*PLANS):
        plan = state.gangs[held.holder].plan
        if plan and plan.requester.ends:
            yield plan.requester.ends, held
    for held in state.reservations.made_for(Purpose.MIN_RESOURCES, Purpose.REPLACEMENT):
        ends = [pod.ends_at for pod in state.cluster.pods_of(held.holder) if pod.placed]
        state.meter.spend(len(ends))
        if held.holder == own:
            continue
        if min(ends, default=0) > overdue_before:
            yield float(max(ends)), held
        elif not ends and (crashed_at := state.gangs[held.holder].losses.crashed_at):
            yield crashed_at + state.timeout_of(held.holder), held
