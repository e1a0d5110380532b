"""Placing a gang whose parts have topologies of their own: one part after another.

Each part is placed as a gang is. For like members in one layer of slices that is exact. Otherwise
an early choice may block a later part, and `assignments` then tries every choice of domains.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

import numpy as np

from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.placement.compact import first_of_each
from extender.core.placement.demand import Demand, Layout, Ordered, Part
from extender.core.placement.domains import scopes
from extender.core.placement.packing import Effort
from extender.core.placement.strategy import Strategy
from extender.core.placement.totals import add_up

Place: TypeAlias = Callable[[Demand, Free, Strategy, Sequence[Column]], Layout | None]

_MOST_SEARCHED = 24
_STEPS_A_CHOICE = 40


class Progress(NamedTuple):
    layout: Layout
    stuck: Part | None
    """The first that found no room."""


def one_by_one(
    demand: Demand, free: Free, capacities: Sequence[Column], strategy: Strategy, place: Place
) -> Progress:
    """This takes their room from the view."""
    work = _Work(demand, free, capacities, strategy, place)
    children = sorted(demand.root.children, key=_hardest_first(capacities))
    below = {index for each in children for index in each.pod_sets}
    if own := tuple(index for index in demand.root.pod_sets if index not in below):
        rest = Part(sum(demand.pod_sets[index].count for index in own), own)
        # Others may have to follow a launcher. If not, it can go anywhere that is left.
        children.insert(0 if demand.is_entangled(free) else len(children), rest)
    stuck = None
    for likeness, alike in groupby(children, work.likeness):
        parts = list(alike)
        done = work.place_alike(parts) if likeness and len(parts) > 1 else 0
        if stuck := next((each for each in parts[done:] if not work.place(each)), None):
            break
    return Progress(work.layout(), stuck)


def is_exact(demand: Demand) -> bool:
    """Whether `one_by_one` finds a layout if there is one."""
    children, sizes = demand.root.children, sorted(each.minimum for each in demand.root.children)
    is_one_layer = not any(each.children or each.level.anchors for each in children)
    are_alike = len({(each.shape, each.ruled_out) for each in demand.pod_sets}) == 1
    is_even = sizes[min(1, len(sizes) - 1)] == sizes[-1] and sum(sizes) == demand.minimum
    return (
        is_one_layer
        and are_alike
        and is_even
        and len({c.level for c in children}) == 1
        and not demand.has_ties
    )


def assignments(
    demand: Demand, free: Free, capacities: Sequence[Column], effort: Effort
) -> Iterator[Sequence[Column]]:
    """The capacities within each choice of a domain for every part that requires one."""
    parts = [part for child in demand.root.children for part in child.walk() if part.level.required]

    def confine(depth: int, so_far: Sequence[Column]) -> Iterator[Sequence[Column]]:
        if depth == len(parts):
            yield so_far
            return
        for scope in scopes(demand, free, so_far, parts[depth]):
            if not effort.spend(_STEPS_A_CHOICE + len(free.nodes) // 20):
                return
            if _have_room_together(demand, free, scope, parts[: depth + 1]):
                yield from confine(depth + 1, scope)

    if len(parts) > _MOST_SEARCHED:
        effort.spend(effort.left + 1)
        return iter(())
    return confine(0, capacities)


def _have_room_together(
    demand: Demand, free: Free, capacities: Sequence[Column], parts: Sequence[Part]
) -> bool:
    """Of the last part, and the members that are confined to no more than its nodes."""
    nodes = np.logical_or.reduce([capacities[index] > 0 for index in parts[-1].pod_sets])
    confined = {index for part in parts for index in part.pod_sets}
    inside = tuple(index for index in sorted(confined) if not capacities[index][~nodes].any())
    together = Part(sum(demand.pod_sets[index].count for index in inside), inside)
    return bool(add_up(demand, together, free, capacities).any())


def _hardest_first(capacities: Sequence[Column]) -> Callable[[Part], tuple[bool, bool, int, int]]:
    totals = {key: int(each.sum()) for key, each in {id(c): c for c in capacities}.items()}

    def hardness(part: Part) -> tuple[bool, bool, int, int]:
        choice = min((totals[id(capacities[index])] for index in part.pod_sets), default=0)
        return not part.level.anchors, not part.level.required, choice, -part.minimum

    return hardness


class _Work:
    def __init__(
        self,
        demand: Demand,
        free: Free,
        capacities: Sequence[Column],
        strategy: Strategy,
        place: Place,
    ) -> None:
        self._demand, self._free, self._capacities = demand, free, capacities
        self._strategy, self._place = strategy, place
        self._is_entangled = demand.is_entangled(free)
        self._rounds: list[tuple[int, Column]] = []

    def layout(self) -> Layout:
        if self._is_entangled:
            return self._demand.in_order(self._rounds)
        found = dict(self._rounds)
        return [found.get(each, np.empty(0, np.int64)) for each in range(len(self._capacities))]

    def likeness(self, part: Part) -> object:
        """Of parts that can be placed in one go; else None."""
        level, is_leaf = part.level, len(part.pod_sets) == 1 and not part.children
        if (
            self._is_entangled
            or level.preferred
            or level.anchors
            or not (is_leaf and level.required)
        ):
            return None
        return level, part.minimum, id(self._capacities[part.pod_sets[0]])

    def place(self, part: Part) -> bool:
        alone = self._demand.only(part)
        pairs = list(zip(part.pod_sets, alone.capacities(self._free), strict=True))
        unlike = {(id(self._capacities[index]), id(now)): (index, now) for index, now in pairs}
        least = {key: np.minimum(self._capacities[i], now) for key, (i, now) in unlike.items()}
        capacities = [least[id(self._capacities[index]), id(now)] for index, now in pairs]
        layout = self._place(alone, self._free, self._strategy, capacities)
        if layout is None:
            return False
        turns = layout.turns if isinstance(layout, Ordered) else [rows * 0 for rows in layout]
        for turn in sorted({each for of_rows in turns for each in of_rows.tolist()}):
            for index, rows, of_rows in zip(part.pod_sets, layout, turns, strict=True):
                if len(now := rows[of_rows == turn]):
                    self._free.add(self._demand.pod_sets[index].shape, now)
                    self._rounds.append((index, now))
        return True

    def place_alike(self, parts: Sequence[Part]) -> int:
        """How many of them. Neighbours get the same domain, or the next along the path."""
        free, index = self._free, parts[0].pod_sets[0]
        key, size, shape = (
            parts[0].level.required,
            parts[0].minimum,
            self._demand.pod_sets[index].shape,
        )
        if free.has_allowances:
            return 0
        capacity = np.minimum(self._capacities[index], free.space(shape)) * free.nodes.labelled(key)
        capacity = np.minimum(capacity, size * len(parts))
        grouping = free.nodes.by_label(key)
        slots = np.bincount(grouping.of_row, capacity).astype(np.int64) // size
        best = self._strategy.best_domains(grouping.of_row, capacity, slots)
        taken = np.zeros_like(slots)
        taken[best] = np.diff(np.minimum(slots[best].cumsum(), len(parts)), prepend=0)
        capacity *= taken[grouping.of_row] > 0
        rows = self._strategy.fill(shape, int(capacity.sum()), free, capacity)
        rows = rows[grouping.in_order()[grouping.of_row[rows]].argsort(kind="stable")]
        domains = grouping.of_row[rows]
        rows = rows[first_of_each(domains, np.ones_like(rows), taken * size) > 0]
        free.add(shape, rows)
        slices = rows.reshape(-1, size)
        self._rounds += (
            (part.pod_sets[0], each) for part, each in zip(parts, slices, strict=False)
        )
        return len(slices)
