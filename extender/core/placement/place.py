"""A node for every member that a gang needs, or nothing.

Like members are placed exactly. Unlike ones go most constrained first, and if that fails, to a
bounded search. Members that bear on each other go in rounds, and parts with topologies of their own
one after another. The view that is passed in is never changed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from extender.core.api.records import Amounts
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.placement import exclusive, orders, parts, rounding, rounds
from extender.core.placement.compact import compactly
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.domains import easy_scopes, has_a_scope, scopes
from extender.core.placement.packing import Effort, search
from extender.core.placement.strategy import PACK, Strategy
from extender.core.placement.totals import add_up, lack_room, least_taken

_SEARCH_STEPS = 30_000
_STEPS_A_FAILURE = 50
_OPENINGS_COMPARED = 8


class GaveUp:
    """The search ran out of steps, so there may be a layout after all."""

    def __bool__(self) -> bool:
        return False


def place(
    demand: Demand,
    free: Free,
    strategy: Strategy = PACK,
    capacities: Sequence[Column] | None = None,
) -> Layout | None:
    """`capacities` may allow less than the view has room for."""
    found = try_to_place(demand, free, strategy, capacities)
    return None if isinstance(found, GaveUp) else found


def try_to_place(
    demand: Demand, free: Free, strategy: Strategy, capacities: Sequence[Column] | None = None
) -> Layout | GaveUp | None:
    if free.caps and any(free.caps.passed_by(least_taken(demand))):
        return None
    if exclusive.lack_domains(demand, free):
        return None
    if capacities is None and (rounded := rounding.of(demand)):
        if not _may_fit(rounded.down, free):
            return None
        if rounded.takes_all and (coarse := place(rounded.up, free, strategy)):
            return rounded.refine(coarse)
    capacities = demand.capacities(free) if capacities is None else capacities
    reach = demand.reach(capacities)
    if not demand.is_met_by(reach):
        return None
    if not demand.root.level and _are_alike(demand, free):
        rows = strategy.fill(demand.pod_sets[0].shape, demand.choose(reach)[0], free, capacities[0])
        return [rows] if demand.is_met_by([len(rows)]) else None
    if exclusive.lack_domains(demand, free, capacities):
        return None
    attempt = _Attempt(demand, free, strategy, _effort_for(demand))
    layout = attempt.in_any(scopes(demand, free, capacities))
    if layout is not None or attempt.effort.left >= 0:
        return layout
    if demand.root.level.required:
        # Tight domains have used up the effort, and a roomy one may need none.
        attempt = _Attempt(demand, free, strategy, Effort(_SEARCH_STEPS // 4))
        layout = attempt.in_any(easy_scopes(demand, free, capacities))
    return layout or GaveUp()


def fits(demand: Demand, free: Free) -> bool:
    if _are_alike(demand, free) and not free.has_allowances:
        return has_a_scope(demand, free)
    return not lack_room(demand, free) and place(demand, free) is not None


def _may_fit(demand: Demand, free: Free) -> bool:
    capacities = demand.capacities(free)
    is_in_reach = demand.is_met_by(demand.reach(capacities))
    return (
        is_in_reach
        and next(scopes(demand, free, capacities), None) is not None
        and bool(add_up(demand, demand.root, free, capacities).any())
    )


def _are_alike(demand: Demand, free: Free) -> bool:
    is_free_of_terms = not (demand.root.children or demand.resources)
    return len(demand.pod_sets) == 1 and is_free_of_terms and not demand.is_entangled(free)


def unmet_resources(demand: Demand, free: Free, layout: Layout) -> Amounts:
    """By how much `minResources` exceeds the members' own room and what is free beside it."""
    unused, node_set = demand.unused(layout, free)
    return demand.added(layout, free).lacking(node_set.nodes(free), unused) if unused else ()


def greedy(demand: Demand, free: Free, capacities: Sequence[Column], strategy: Strategy) -> Layout:
    """As many members as fit, one pod set after another. This takes their room from the view."""
    if demand.is_entangled(free):
        effort, layouts = _effort_for(demand), []
        for opening in islice(rounds.openings(demand, free, capacities), _OPENINGS_COMPARED):
            layouts.append(rounds.in_rounds(demand, free.trial(), opening, strategy, effort))
            if not effort.spend(_cost_of_failure(demand, free)):
                break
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


def _effort_for(demand: Demand) -> Effort:
    return Effort(_SEARCH_STEPS + 8 * demand.minimum)


def _cost_of_failure(demand: Demand, free: Free) -> int:
    """Of one try. Members that bear on each other are compared in pairs."""
    unlike = len({each.shape for each in demand.pod_sets} if demand.is_divided else demand.pod_sets)
    pairs = len(exclusive.wanted(demand)) + sum(map(len, exclusive.rivals(demand).values()))
    return _STEPS_A_FAILURE + (len(free.nodes) + 10 * pairs) * unlike // 20


@dataclass
class _Attempt:
    demand: Demand
    free: Free
    strategy: Strategy
    effort: Effort

    def in_any(self, scopes: Iterable[Sequence[Column]]) -> Layout | None:
        for scope in scopes:
            layout = self.together(scope)
            if layout is not None and not unmet_resources(self.demand, self.free, layout):
                return layout
            if not self.effort.spend(self._failure):
                break
        return None

    @property
    def _failure(self) -> int:
        return _cost_of_failure(self.demand, self.free)

    def together(self, capacities: Sequence[Column]) -> Layout | None:
        """In as few of the gang's preferred domains as can be found."""
        root = self.demand.root
        if not root.level.preferences:
            return self._anywhere(capacities)
        # The preference gets effort of its own, so that it cannot cost the gang its place.
        picky = _Attempt(self.demand, self.free, self.strategy, Effort(self.effort.left // 4))

        def place_within(nodes: Mask) -> Layout | None:
            return picky._anywhere(self.demand.confined(capacities, root, nodes))

        return compactly(self.demand, self.free, capacities, place_within) or self._anywhere(
            capacities
        )

    def _anywhere(self, capacities: Sequence[Column]) -> Layout | None:
        demand = self.demand
        if not demand.is_met_by(demand.reach(capacities)):
            return None
        if (
            len(demand.pod_sets) > 1
            and not add_up(demand, demand.root, self.free, capacities).any()
        ):
            return None
        return self._in_parts(capacities) if demand.is_divided else self._as_one(capacities)

    def _in_parts(self, capacities: Sequence[Column]) -> Layout | None:
        demand, free = self.demand, self.free
        layout, stuck = parts.one_by_one(demand, free.trial(), capacities, self.strategy, place)
        if stuck is None or parts.is_exact(demand):
            return None if stuck else layout
        for scope in parts.assignments(demand, free, capacities, self.effort):
            if found := self._as_one(scope):
                return found
            if not self.effort.spend(self._failure):
                break
        return None

    def _as_one(self, capacities: Sequence[Column]) -> Layout | None:
        demand = self.demand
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
                layout = rounds.in_rounds(demand, free.trial(), opening, self.strategy, self.effort)
                if demand.is_met_by([len(rows) for rows in layout]):
                    return layout
                if not self.effort.spend(self._failure):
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
