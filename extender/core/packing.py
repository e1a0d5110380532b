"""The search for a packing of unlike members that greedy placement has missed.

It goes node by node and tries every load that leaves no room for another member. That is
exhaustive, so only `Effort` running out can make it miss a packing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import add, mul
from typing import TypeAlias

import numpy as np

from extender.core.demand import Demand, Layout
from extender.core.fit import needs
from extender.core.free import Free
from extender.core.ledger import Column

Counts: TypeAlias = tuple[int, ...]
"""Members of each kind."""
Vector: TypeAlias = tuple[int, ...]
"""An amount of each resource."""

_MAX_LOADS = 512


@dataclass
class Effort:
    """Steps left for one placement. They are counted, not timed, so that replay agrees."""

    left: int

    def spend(self, steps: int) -> bool:
        self.left -= steps
        return self.left >= 0


def search(
    demand: Demand, free: Free, capacities: Sequence[Column], effort: Effort
) -> Layout | None:
    loads = _Search(demand, free, capacities, effort).run()
    if loads is None:
        return None
    rows = np.array(list(loads), np.int64)
    by_kind = np.array(list(loads.values()), np.int64).T
    counts = demand.choose(by_kind.sum(axis=1).tolist())
    return [np.repeat(rows, each)[:count] for each, count in zip(by_kind, counts, strict=True)]


class _Search:
    def __init__(
        self, demand: Demand, free: Free, capacities: Sequence[Column], effort: Effort
    ) -> None:
        self.demand, self.effort = demand, effort
        self.counts = tuple(kind.count for kind in demand.kinds)
        wants = [dict(needs(kind.shape)) for kind in demand.kinds]
        resources = sorted({resource for want in wants for resource in want})
        self.needs = [tuple(want.get(resource, 0) for resource in resources) for want in wants]

        capacity = np.minimum(np.array(capacities).T, self.counts)
        usable = np.flatnonzero(capacity.any(axis=1))
        # Roomy nodes first: they end the search soonest.
        self.rows = usable[np.argsort(-capacity[usable].sum(axis=1), kind="stable")]
        self.capacity = capacity[self.rows]
        self.room = np.maximum(np.array([free[each][self.rows] for each in resources]).T, 0)
        self.capacity_from = _sums_from(self.capacity)
        self.room_from = _sums_from(self.room.astype(np.float64))
        self._loads: dict[tuple[Vector, Counts], list[Counts]] = {}

    def run(self) -> dict[int, Counts] | None:
        """The load of each node row that is used."""
        start = (0,) * len(self.counts)
        if not self._within_reach(0, start):
            return None
        seen: set[tuple[int, Counts]] = set()
        path: list[Counts] = []
        stack = [(start, self._choices(0, start))]
        while stack and self.effort.spend(len(start)):
            before, choices = stack[-1]
            del path[len(stack) - 1 :]
            load = next(choices, None)
            if load is None:
                stack.pop()
                continue
            path.append(load)
            depth, placed = len(path), tuple(map(add, before, load))
            if self.demand.met_by(placed):
                return dict(zip(self.rows.tolist(), path, strict=False))
            if (depth, placed) not in seen and self._within_reach(depth, placed):
                seen.add((depth, placed))
                stack.append((placed, self._choices(depth, placed)))
        return None

    def _within_reach(self, depth: int, placed: Counts) -> bool:
        """Whether the nodes from here on could be enough, if members did not compete for them."""
        reach = list(map(min, self.counts, map(add, placed, self.capacity_from[depth].tolist())))
        if not self.demand.met_by(reach):
            return False
        missing = self.demand.need - sum(placed)
        left = [most - done for most, done in zip(reach, placed, strict=True)]
        return all(
            _least_total(amounts, left, missing) <= room * (1 + 1e-9)
            for amounts, room in zip(
                zip(*self.needs, strict=True), self.room_from[depth].tolist(), strict=True
            )
        )

    def _choices(self, depth: int, placed: Counts) -> Iterator[Counts]:
        left = (count - done for count, done in zip(self.counts, placed, strict=True))
        key = (
            tuple(self.room[depth].tolist()),
            tuple(map(min, left, self.capacity[depth].tolist())),
        )
        if key not in self._loads:
            self._loads[key] = self._full_loads(*key)
        return iter(self._loads[key])

    def _full_loads(self, room: Vector, limits: Counts) -> list[Counts]:
        """Every load that leaves no room for another member, the least wasteful first."""
        loads: list[tuple[Counts, Vector]] = [((), room)]
        for index, (need, limit) in enumerate(zip(self.needs, limits, strict=True)):
            is_last = index == len(limits) - 1
            grown: list[tuple[Counts, Vector]] = []
            for load, left in loads:
                most = min(limit, _times(need, left))
                for count in [most] if is_last else range(most, -1, -1):
                    rest = tuple(have - count * each for have, each in zip(left, need, strict=True))
                    grown.append(((*load, count), rest))
                if len(grown) >= _MAX_LOADS:
                    break
            loads = grown if self.effort.spend(len(grown)) else []
        weights = [1 / max(amount, 1) for amount in room]
        full = [
            (sum(map(mul, left, weights)), load)
            for load, left in loads
            if not any(
                count < limit and _times(need, left)
                for count, limit, need in zip(load, limits, self.needs, strict=True)
            )
        ]
        # Rounded, because Python versions differ in the last digit of a sum of floats.
        return [load for _, load in sorted(full, key=lambda pair: round(pair[0], 9))]


def _times(need: Vector, room: Vector) -> int:
    return min(have // each for have, each in zip(room, need, strict=True) if each)


def _least_total(amounts: Sequence[int], available: Sequence[int], members: int) -> int:
    """The least of one resource that this many of the available members take."""
    total = 0
    for amount, count in sorted(zip(amounts, available, strict=True)):
        chosen = max(min(count, members), 0)
        total += amount * chosen
        members -= chosen
    return total


def _sums_from(table: np.ndarray) -> np.ndarray:
    """For each row and one past the last, the sum of that row and those after it."""
    padded = np.vstack([table, np.zeros((1, table.shape[1]), table.dtype)])
    return np.cumsum(padded[::-1], axis=0)[::-1]
