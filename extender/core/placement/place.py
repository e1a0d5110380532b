"""A node for every member that a gang needs, or nothing.

Like members are placed exactly. Unlike ones go most constrained first, and if that fails, to a
bounded search. The view that is passed in is never changed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from extender.core.api.records import Amounts, Shape
from extender.core.fit.free import FULL, Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.rules import needs
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.domains import Domains
from extender.core.placement.packing import Effort, search

_SEARCH_STEPS = 30_000
_STEPS_A_FAILURE = 50


@dataclass(frozen=True)
class Taste:
    """Which nodes to use when there is a choice. The default packs: the fullest go first."""

    spread: bool = False
    cost: Column | None = None
    """If given, the cheapest nodes go first."""


PACK = Taste()
SPREAD = Taste(spread=True)


def least_blocked(demand: Demand, now: Free, then: Free) -> Taste:
    """For room that is yet to come free: first the nodes where the least of it is still taken."""
    blocked = np.zeros(len(now.nodes))
    for kind in demand.kinds:
        members = np.clip(then.space(kind.shape), 1, kind.count)
        for resource, amount in needs(kind.shape):
            np.maximum(blocked, 1 - now[resource] / (members * float(amount)), out=blocked)
    return Taste(cost=(np.minimum(blocked, 1) * FULL).astype(np.int64))


def place(demand: Demand, free: Free, taste: Taste = PACK) -> Layout | None:
    capacities = [kind.capacity(free) for kind in demand.kinds]
    if not demand.met_by(reach(demand, capacities)):
        return None
    attempt = _Attempt(demand, free, taste, Effort(_SEARCH_STEPS + 8 * demand.need))
    for scope in _scopes(demand, free, capacities):
        layout = attempt.together(scope)
        if layout is not None and not unmet_resources(demand, free, layout):
            return layout
        if not attempt.effort.spend(_STEPS_A_FAILURE):
            break
    return None


def _scopes(demand: Demand, free: Free, capacities: Sequence[Column]) -> Iterator[list[Column]]:
    """The capacities within each set of nodes that the whole gang may use."""
    if not demand.topology.required:
        yield list(capacities)
        return
    domains = Domains(demand.topology.required, free.nodes, demand, capacities)
    for domain in domains.required():
        yield _within(domains.nodes(domain), capacities)


def unmet_resources(demand: Demand, free: Free, layout: Layout) -> Amounts:
    """By how much `minResources` exceeds the members' own room and what is free beside it."""
    rest, pool = demand.rest(layout, free)
    return demand.seated(layout, free).lacking(pool.nodes(free), rest) if rest else ()


def hardest_first(counts: Sequence[int], capacities: Sequence[Column]) -> list[int]:
    """The kinds that are to be placed, those with the least choice of room first."""
    wanted = [index for index, count in enumerate(counts) if count]
    return sorted(wanted, key=lambda index: (int(capacities[index].sum()), -counts[index]))


def greedy(demand: Demand, free: Free, capacities: Sequence[Column], taste: Taste) -> Layout:
    """As many members as fit, one kind after another. This takes their room from the view."""
    counts = demand.choose(reach(demand, capacities))
    layout = [np.empty(0, np.int64)] * len(counts)
    for turn, index in enumerate(hardest_first(counts, capacities)):
        shape, capacity = demand.kinds[index].shape, capacities[index]
        if turn:
            capacity = np.minimum(capacity, free.space(shape))
        layout[index] = fill(shape, counts[index], free, capacity, taste)
        free.take(shape, layout[index])
    return layout


def fill(shape: Shape, count: int, free: Free, capacity: Column, taste: Taste) -> Column:
    """Rows for up to `count` like members."""
    rows = np.flatnonzero(capacity)
    rows = rows[np.argsort(_rank(shape, free, capacity, taste)[rows], kind="stable")]
    room = capacity[rows]
    for nodes, limit in free.allowances(needs(shape)):
        indebted = nodes[rows]
        room[indebted] = _up_to(limit, room[indebted], taste)
    return np.repeat(rows, _up_to(count, room, taste))


@dataclass
class _Attempt:
    demand: Demand
    free: Free
    taste: Taste
    effort: Effort

    def together(self, capacities: Sequence[Column]) -> Layout | None:
        key = self.demand.topology.preferred
        if not key:
            return self._anywhere(capacities)
        domains = Domains(key, self.free.nodes, self.demand, capacities)
        # The preference gets effort of its own, so that it cannot cost the gang its place.
        picky = _Attempt(self.demand, self.free, self.taste, Effort(self.effort.left // 4))
        layout = domains.fewest(lambda nodes: picky._anywhere(_within(nodes, capacities)))
        return layout or self._anywhere(capacities)

    def _anywhere(self, capacities: Sequence[Column]) -> Layout | None:
        demand = self.demand
        if not demand.met_by(reach(demand, capacities)):
            return None
        layout = greedy(demand, self.free.trial(), capacities, self.taste)
        if demand.met_by([len(rows) for rows in layout]):
            return layout
        if len(demand.kinds) == 1:
            return None
        found = search(demand, self.free, capacities, self.effort)
        return found if found is not None and self._spares_debts(found) else None

    def _spares_debts(self, layout: Layout) -> bool:
        trial = self.free.trial()
        for kind, rows in zip(self.demand.kinds, layout, strict=True):
            allowances = trial.allowances(needs(kind.shape))
            if any(nodes[rows].sum() > limit for nodes, limit in allowances):
                return False
            trial.take(kind.shape, rows)
        return True


def reach(demand: Demand, capacities: Sequence[Column]) -> list[int]:
    """How many of each kind would fit if it had the room to itself."""
    pairs = zip(demand.kinds, capacities, strict=True)
    return [min(kind.count, int(capacity.sum())) for kind, capacity in pairs]


def _within(nodes: Mask, capacities: Sequence[Column]) -> list[Column]:
    return [capacity * nodes for capacity in capacities]


def _rank(shape: Shape, free: Free, capacity: Column, taste: Taste) -> np.ndarray:
    """Lower is better."""
    if taste.cost is not None:
        return taste.cost
    # Among equally full nodes, the smaller. As int16 because numpy then sorts by radix.
    tightness = (FULL - free.fullness(shape)) * 32 + np.minimum(capacity, 31)
    return (-tightness if taste.spread else tightness).astype(np.int16)


def _up_to(total: int, room: Column, taste: Taste) -> Column:
    """How many go on each node: filling them in turn or, to spread, one each in rounds."""
    if not taste.spread:
        return np.minimum(room, np.maximum(total - (np.cumsum(room) - room), 0))
    if room.sum() <= total:
        return room
    counts = np.zeros_like(room)
    while total:
        open_nodes = np.flatnonzero(counts < room)[:total]
        counts[open_nodes] += 1
        total -= len(open_nodes)
    return counts
