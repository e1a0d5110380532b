"""Which nodes like members go to when there is a choice."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from extender.core.api.records import Shape
from extender.core.fit.free import FULL, Free
from extender.core.fit.ledger import Column
from extender.core.fit.shortage import still_taken
from extender.core.placement.demand import Demand


@dataclass(frozen=True)
class Strategy:
    """The default packs: the fullest nodes go first."""

    spread: bool = False
    cost: Column | None = None
    """If given, the cheapest nodes go first."""

    def fill(self, shape: Shape, count: int, free: Free, capacity: Column) -> Column:
        """Rows for up to `count` like members."""
        rows = np.flatnonzero(capacity)
        rows = rows[np.argsort(self._rank(shape, free, capacity)[rows], kind="stable")]
        room = capacity[rows]
        for nodes, limit in free.allowances(shape):
            limited = nodes[rows]
            room[limited] = self._up_to(limit, room[limited])
        return np.repeat(rows, self._up_to(count, room))

    def _rank(self, shape: Shape, free: Free, capacity: Column) -> np.ndarray:
        """Lower is better."""
        if self.cost is not None:
            return self.cost
        # Among equally full nodes, the smaller. As int16 because numpy then sorts by radix.
        tightness = (FULL - free.fullness(shape)) * 32 + np.minimum(capacity, 31)
        return (-tightness if self.spread else tightness).astype(np.int16)

    def _up_to(self, total: int, room: Column) -> Column:
        """How many go on each node: filling them in turn or, to spread, one each in rounds."""
        if not self.spread:
            return np.minimum(room, np.maximum(total - (np.cumsum(room) - room), 0))
        if room.sum() <= total:
            return room
        # Whole rounds at once, since an allowance can be as large as a node says it is.
        rounds = bisect_right(range(total + 1), total, key=lambda n: np.minimum(room, n).sum()) - 1
        counts = np.minimum(room, rounds)
        counts[np.flatnonzero(counts < room)[: total - counts.sum()]] += 1
        return counts


PACK = Strategy()
SPREAD = Strategy(spread=True)


def least_blocked(demand: Demand, now: Free, then: Free) -> Strategy:
    """For room that is yet to come free: first the nodes where the least of it is still taken."""
    blocked = np.zeros(len(now.nodes))
    for each in demand.pod_sets:
        members = np.clip(then.space(each.shape), 1, each.count)
        np.maximum(blocked, still_taken(each.shape, members, now), out=blocked)
        if not each.shape.is_plain:  # Somebody else must go first, perhaps from another node.
            np.maximum(blocked, ~now.permitted(each.shape) / 2, out=blocked)
    return Strategy(cost=(np.minimum(blocked, 1) * FULL).astype(np.int64))
