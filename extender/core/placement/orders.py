"""The search for an order of members that rounds have missed.

It tries every member on every node at every step. Only its bounds can make it miss a layout.
"""

from collections.abc import Sequence

import numpy as np

from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.placement.demand import Demand, Ordered
from extender.core.placement.packing import Effort

_MAX_MEMBERS = 32


def search(
    demand: Demand, free: Free, capacities: Sequence[Column], effort: Effort
) -> Ordered | None:
    if demand.minimum > _MAX_MEMBERS:
        return None
    free, scopes = free.trial(), [each > 0 for each in capacities]
    # Where there is much choice, a search is dear and will not get to the end anyway.
    cost = max(int(np.any(scopes, axis=0).sum()), 4) * len(scopes) // 2 + len(free.nodes) // 50
    path: list[tuple[int, int]] = []
    placed = [0] * len(scopes)
    seen: set[tuple[tuple[int, int], ...]] = set()

    def extend() -> bool:
        if len(path) == demand.minimum:
            return demand.is_met_by(placed)
        if not effort.spend(cost):
            return False
        left = [each.count - done for each, done in zip(demand.pod_sets, placed, strict=True)]
        room = {
            index: free.capacity(each.shape) * scopes[index]
            for index, each in enumerate(demand.pod_sets)
            if left[index]
        }
        reach = [
            n + min(left[i], int(room[i].sum())) if i in room else n for i, n in enumerate(placed)
        ]
        if not demand.is_met_by(reach):
            return False
        for index, capacity in room.items():
            shape = demand.pod_sets[index].shape
            usable = free.open(shape) & ~free.exhausted(shape)
            for row in np.flatnonzero(capacity * usable).tolist():
                state = tuple(sorted((*path, (index, row))))
                if state in seen or effort.left < 0:
                    continue
                seen.add(state)
                path.append((index, row))
                placed[index] += 1
                free.add(shape, np.array([row]))
                if extend():
                    return True
                free.add(shape, np.array([row]), -1)
                placed[index] -= 1
                path.pop()
        return False

    return demand.in_order([(index, np.array([row])) for index, row in path]) if extend() else None
