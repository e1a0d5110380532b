"""Which nodes like members go to when there is a choice."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from extender.core.api.records import Shape
from extender.core.fit.free import FULL, Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.shortage import still_taken
from extender.core.placement.demand import Demand


@dataclass(frozen=True)
class Strategy:
    """The default packs: the fullest nodes go first."""

    spread: bool = False
    rank: Callable[[], Column] | None = None
    """If given, the nodes that it ranks lowest go first. It is asked only if there is a choice."""
    last: Mask | None = None
    """Nodes that are filled only after all others."""

    def fill(self, shape: Shape, count: int, free: Free, capacity: Column) -> Column:
        """Rows for up to `count` like members."""
        rows = capacity.nonzero()[0]
        if not len(rows):
            return rows
        free.meter.spend_on_columns(16, len(rows) + len(capacity) // 2)
        if len(rows) > 1:
            rows = rows[self._rank(shape, free, capacity)[rows].argsort(kind="stable")]
        if self.last is not None:
            rows = rows[self.last[rows].argsort(kind="stable")]
        room = capacity[rows]
        for nodes, limit in free.allowances(shape) if free.has_allowances else ():
            limited = nodes[rows]
            room[limited] = self._up_to(limit, room[limited])
        return rows.repeat(self._up_to(count, room))

    def best_domains(self, of_row: Column, capacity: Column, slots: Column) -> Column:
        """Those with a slot for a slice: the tightest first, unless the nodes have a rank."""
        found = slots.nonzero()[0]
        merit = -slots[found] if self.spread else slots[found]
        if self.rank is None:
            return found[merit.argsort(kind="stable")]
        mean = (
            np.bincount(of_row, self.rank() * capacity)[found]
            / np.bincount(of_row, capacity)[found]
        )
        return found[np.lexsort((merit, mean))]

    def _rank(self, shape: Shape, free: Free, capacity: Column) -> np.ndarray:
        """Lower is better."""
        if self.rank is not None:
            return self.rank()
        # Among equally full nodes, the smaller. As int16 because numpy then sorts by radix.
        tightness = (FULL - free.fullness(shape)) * 32 + np.minimum(capacity, 31)
        return (-tightness if self.spread else tightness).astype(np.int16)

    def _up_to(self, total: int, room: Column) -> Column:
        """How many go on each node: filling them in turn or, to spread, one each in rounds."""
        if not self.spread:
            filled: Column = np.minimum(room.cumsum(), total)
            filled[1:] -= filled[:-1].copy()
            return filled
        if room.sum() <= total:
            return room
        # Whole rounds at once, since an allowance can be as large as a node says it is.
        rounds = bisect_right(range(total + 1), total, key=lambda n: np.minimum(room, n).sum()) - 1
        counts = np.minimum(room, rounds)
        counts[np.flatnonzero(counts < room)[: total - counts.sum()]] += 1
        return counts


PACK = Strategy()
SPREAD = Strategy(spread=True)


def in_any_order(free: Free) -> Strategy:
    """For members that will take all the room there is."""
    return Strategy(rank=lambda: free.nodes.filled(0))


def least_blocked(demand: Demand, now: Free, then: Free) -> Strategy:
    """For room that is yet to come free: first the nodes where the least of it is still taken."""
    known: list[Column] = []

    def rank() -> Column:
        if not known:
            known.append(blocked(demand, now, then))
        return known[0]

    return Strategy(rank=rank)


def blocked(demand: Demand, now: Free, then: Free) -> Column:
    """0 to FULL for each node: how much of the room for members is still taken."""
    taken = np.zeros(len(now.nodes))
    for each in demand.pod_sets:
        members = np.minimum(np.maximum(then.space(each.shape), 1), each.count)
        np.maximum(taken, still_taken(each.shape, members, now), out=taken)
        if not each.shape.is_plain:  # Somebody else must go first, perhaps from another node.
            np.maximum(taken, ~now.permitted(each.shape) / 2, out=taken)
    return (np.minimum(taken, 1) * FULL).astype(np.int64)
