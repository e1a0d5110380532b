"""The search for a packing of unlike members that greedy placement has missed.

It goes node by node and tries every load that leaves no room for another member. Only its bounds,
on steps and on the loads of one node, can make it miss a packing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import fsum  # Unlike sum, it gives the same result in every Python version.
from operator import add, mul
from typing import TypeAlias

import numpy as np

from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.shortage import Vector, as_vectors
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.totals import least_total

Counts: TypeAlias = tuple[int, ...]
"""Members of each pod set."""
Bin: TypeAlias = tuple[Vector, Counts]
"""A node: its room, and how many of each pod set it could take if that were the only one."""

_MAX_LOADS = 512
_FEW_NODES = 64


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
    capacity = np.minimum(np.array(capacities).T, [each.count for each in demand.pod_sets])
    usable = np.flatnonzero(capacity.any(axis=1))
    # Roomy nodes first: they end the search soonest.
    rows = usable[np.argsort(-capacity[usable].sum(axis=1), kind="stable")]
    if len(rows) > _FEW_NODES:
        # Of any so many nodes that could take a member, one is left when the others are placed.
        fitting = capacity[rows] > 0
        rows = rows[(fitting & (fitting.cumsum(axis=0) <= demand.minimum)).any(axis=1)]
    vectors, room = as_vectors([each.shape for each in demand.pod_sets], free, rows)
    # Room that no load could use is left out, so that a change in it is no new question.
    room = np.clip(room, 0, capacity[rows] @ np.array(vectors, np.float64)).astype(np.int64)
    bins = tuple(zip(map(tuple, room.tolist()), map(tuple, capacity[rows].tolist()), strict=True))

    loads, left = _solve(demand, vectors, bins, effort.left)
    free.meter.spend(2 * (effort.left - left) + 4 * len(bins) * len(vectors))
    effort.spend(effort.left - left)
    if loads is None:
        return None
    by_pod_set = np.array(loads, np.int64).T
    counts = demand.choose(by_pod_set.sum(axis=1).tolist())
    used = rows[: len(loads)]
    return [np.repeat(used, each)[:count] for each, count in zip(by_pod_set, counts, strict=True)]


@lru_cache(maxsize=16)
def _solve(
    demand: Demand, vectors: tuple[Vector, ...], bins: tuple[Bin, ...], steps: int
) -> tuple[Sequence[Counts] | None, int]:
    """The load of each of the first bins, and the steps that are left."""
    for evenly in (True, False):
        effort = Effort(steps // 2 if evenly else steps)
        steps -= effort.left
        loads = _Search(demand, vectors, bins, effort, evenly).run()
        steps += effort.left
        if loads is not None or effort.left >= 0:
            break
    return loads, steps


class _Search:
    """Prefers loads that waste little or, `evenly`, that use up every pod set at the same pace."""

    def __init__(
        self,
        demand: Demand,
        vectors: Sequence[Vector],
        bins: Sequence[Bin],
        effort: Effort,
        evenly: bool,
    ) -> None:
        self.demand, self.vectors, self.bins = demand, vectors, bins
        self.effort, self.evenly = effort, evenly
        self.counts = tuple(each.count for each in demand.pod_sets)
        self.room_from = _sums_from([room for room, _ in bins], len(vectors[0]))
        self.capacity_from = _sums_from([capacity for _, capacity in bins], len(vectors))
        self._loads: dict[Bin, list[Counts]] = {}

    def run(self) -> list[Counts] | None:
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
            if self.demand.is_met_by(placed):
                return path
            if (depth, placed) not in seen and self._within_reach(depth, placed):
                seen.add((depth, placed))
                stack.append((placed, self._choices(depth, placed)))
        return None

    def _within_reach(self, depth: int, placed: Counts) -> bool:
        """Whether the nodes from here on could be enough, if members did not compete for them."""
        reach = list(map(min, self.counts, map(add, placed, self.capacity_from[depth])))
        if not self.demand.is_met_by(reach):
            return False
        missing = self.demand.minimum - sum(placed)
        left = [most - done for most, done in zip(reach, placed, strict=True)]
        by_resource = zip(zip(*self.vectors, strict=True), self.room_from[depth], strict=True)
        return all(least_total(amounts, left, missing) <= room for amounts, room in by_resource)

    def _choices(self, depth: int, placed: Counts) -> Iterator[Counts]:
        room, capacity = self.bins[depth]
        left = [count - done for count, done in zip(self.counts, placed, strict=True)]
        key = (room, tuple(map(min, left, capacity)))
        if key not in self._loads:
            self._loads[key] = self._full_loads(*key)
        if not self.evenly:
            return iter(self._loads[key])
        # This node's part of each pod set is in proportion to its capacity for it.
        from_here = zip(left, capacity, self.capacity_from[depth], strict=True)
        parts = [count * here / max(total, 1) for count, here, total in from_here]

        def shortfall(load: Counts) -> float:
            return fsum(max(s - n, 0) / s for s, n in zip(parts, load, strict=True) if s)

        return iter(sorted(self._loads[key], key=shortfall))

    def _full_loads(self, room: Vector, limits: Counts) -> list[Counts]:
        """Every load that leaves no room for another member, the least wasteful first."""
        loads: list[tuple[Counts, Vector]] = [((), room)]
        for index, (need, limit) in enumerate(zip(self.vectors, limits, strict=True)):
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
            (fsum(map(mul, left, weights)), load)
            for load, left in loads
            if not any(
                count < limit and _times(need, left)
                for count, limit, need in zip(load, limits, self.vectors, strict=True)
            )
        ]
        return [load for _, load in sorted(full, key=lambda pair: pair[0])]


def _times(need: Vector, room: Vector) -> int:
    return min(have // each for have, each in zip(room, need, strict=True) if each)


def _sums_from(rows: Sequence[Vector], width: int) -> list[Vector]:
    """For each row and one past the last, the sum of that row and those after it."""
    sums = [(0,) * width]
    for row in reversed(rows):
        sums.append(tuple(map(add, sums[-1], row)))
    return sums[::-1]
