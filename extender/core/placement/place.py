"""A node for every member that a gang needs, or nothing.

Like members are placed exactly. Unlike ones go most constrained first, and if that fails, to a
bounded search. Members that bear on each other go in rounds instead. The view that is passed in is
never changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from extender.core.api.records import Amounts
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.placement import orders, rounds
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.domains import Domains, scopes
from extender.core.placement.packing import Effort, search
from extender.core.placement.strategy import PACK, Strategy

_SEARCH_STEPS = 30_000
_STEPS_A_FAILURE = 50
_OPENINGS_COMPARED = 8


def place(demand: Demand, free: Free, strategy: Strategy = PACK) -> Layout | None:
    capacities = demand.capacities(free)
    if not demand.is_met_by(demand.reach(capacities)):
        return None
    attempt = _Attempt(demand, free, strategy, Effort(_SEARCH_STEPS + 8 * demand.minimum))
    for scope in scopes(demand, free, capacities):
        layout = attempt.together(scope)
        if layout is not None and not unmet_resources(demand, free, layout):
            return layout
        if not attempt.effort.spend(_STEPS_A_FAILURE):
            break
    return None


def unmet_resources(demand: Demand, free: Free, layout: Layout) -> Amounts:
    """By how much `minResources` exceeds the members' own room and what is free beside it."""
    unused, node_set = demand.unused(layout, free)
    return demand.added(layout, free).lacking(node_set.nodes(free), unused) if unused else ()


def greedy(demand: Demand, free: Free, capacities: Sequence[Column], strategy: Strategy) -> Layout:
    """As many members as fit, one pod set after another. This takes their room from the view."""
    if demand.is_entangled(free):
        openings = islice(rounds.openings(demand, free, capacities), _OPENINGS_COMPARED)
        layouts = (rounds.in_rounds(demand, free.trial(), each, strategy) for each in openings)
        fullest = max(layouts, key=lambda each: sum(map(len, each)))
        for each, rows in zip(demand.pod_sets, fullest, strict=True):
            free.add(each.shape, rows)
        return fullest
    counts = demand.choose(demand.reach(capacities))
    layout = [np.empty(0, np.int64)] * len(counts)
    for turn, index in enumerate(demand.hardest_first(counts, capacities)):
        shape, capacity = demand.pod_sets[index].shape, capacities[index]
        if turn:
            capacity = np.minimum(capacity, free.space(shape))
        layout[index] = strategy.fill(shape, counts[index], free, capacity)
        free.add(shape, layout[index])
    return layout


@dataclass
class _Attempt:
    demand: Demand
    free: Free
    strategy: Strategy
    effort: Effort

    def together(self, capacities: Sequence[Column]) -> Layout | None:
        """In as few of the gang's preferred domains as can be found."""
        root = self.demand.root
        if not root.level.preferred:
            return self._anywhere(capacities)
        domains = Domains(root.level.preferred, self.demand, root, self.free, capacities)
        # The preference gets effort of its own, so that it cannot cost the gang its place.
        picky = _Attempt(self.demand, self.free, self.strategy, Effort(self.effort.left // 4))
        layout = domains.fewest(lambda nodes: picky._anywhere([c * nodes for c in capacities]))
        return layout or self._anywhere(capacities)

    def _anywhere(self, capacities: Sequence[Column]) -> Layout | None:
        demand = self.demand
        if not demand.is_met_by(demand.reach(capacities)):
            return None
        if demand.is_entangled(self.free):
            return self._in_order(capacities)
        layout = greedy(demand, self.free.trial(), capacities, self.strategy)
        if demand.is_met_by([len(rows) for rows in layout]):
            return layout
        if len(demand.pod_sets) == 1:
            return None
        found = search(demand, self.free, capacities, self.effort)
        return found if found is not None and self._is_within_allowances(found) else None

    def _in_order(self, capacities: Sequence[Column]) -> Layout | None:
        demand, free = self.demand, self.free
        for opening in rounds.openings(demand, free, capacities):
            if demand.is_met_by(demand.reach(opening)):
                layout = rounds.in_rounds(demand, free.trial(), opening, self.strategy)
                if demand.is_met_by([len(rows) for rows in layout]):
                    return layout
                if not self.effort.spend(_STEPS_A_FAILURE):
                    return None
        if rounds.are_exact(demand, free):
            return None
        return orders.search(demand, free, capacities, self.effort)

    def _is_within_allowances(self, layout: Layout) -> bool:
        trial = self.free.trial()
        for each, rows in zip(self.demand.pod_sets, layout, strict=True):
            if any(nodes[rows].sum() > limit for nodes, limit in trial.allowances(each.shape)):
                return False
            trial.add(each.shape, rows)
        return True
