"""Making room node by node with pods that can be evicted alone, as few as can be found."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice
from typing import NamedTuple

import numpy as np

from extender.core.api.records import Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.rules import needs
from extender.core.placement.demand import Demand, Kind
from extender.core.placement.place import PACK, fill, hardest_first, reach
from extender.core.preemption.candidates import Tally, expendability

# Like kube-scheduler, compare a good number of nodes and not every one.
_NODES_COMPARED = 128


class _Bid(NamedTuple):
    """What seating some members on one node would cost."""

    victims_a_member: float
    dearest: tuple[int, int, str]
    row: int
    members: int
    victims: list[Pod]


def clear_node(
    shape: Shape, members: int, free: Free, row: int, tenants: Sequence[Pod], tally: Tally
) -> list[Pod] | None:
    """Which of these tenants make room on their node for this many members, with none to spare."""
    lacking = +Counter({name: each * members - int(free[name][row]) for name, each in needs(shape)})
    frees = {pod.uid: Counter(dict(needs(pod.shape))) & lacking for pod in tenants}

    def still_lacking(gone: Iterable[Pod]) -> Counter[str]:
        return lacking - sum((frees[pod.uid] for pod in gone), Counter[str]())

    chosen: list[Pod] = []
    rest = list(tenants)
    while left := still_lacking(chosen):
        rest = [pod for pod in rest if frees[pod.uid] & left and tally.allows([*chosen, pod])]
        if not rest:
            return None
        chosen.append(max(rest, key=lambda pod: _coverage(frees[pod.uid], left)))
        rest.remove(chosen[-1])
    for pod in sorted(chosen, key=expendability, reverse=True):
        if not still_lacking(each for each in chosen if each is not pod):
            chosen.remove(pod)
    return chosen


def clear(
    demand: Demand,
    free: Free,
    best_capacities: Sequence[Column],
    tenants: Mapping[int, Sequence[Pod]],
    tally: Tally,
) -> list[Pod]:
    """Victims among the tenants of each row, cheapest node first. They may not be enough."""
    clearing = _Clearing(free.trial(), tenants, tally.copy())
    counts = demand.choose(reach(demand, best_capacities))
    for index in hardest_first(counts, best_capacities):
        clearing.seat(demand.kinds[index], counts[index], best_capacities[index])
    return list(clearing.victims.values())


class _Clearing:
    def __init__(self, free: Free, tenants: Mapping[int, Sequence[Pod]], tally: Tally) -> None:
        self.free, self.tenants, self.tally = free, tenants, tally
        self.victims: dict[str, Pod] = {}

    def seat(self, kind: Kind, count: int, best_capacity: Column) -> None:
        shape, free = kind.shape, self.free
        rows = fill(shape, count, free, np.minimum(best_capacity, free.space(shape)), PACK)
        free.take(shape, rows)
        count -= len(rows)
        left = best_capacity - np.bincount(rows, minlength=len(best_capacity))

        def bid(row: int) -> _Bid | None:
            sizes = {1, min(count, int(left[row]))} if count and left[row] else ()
            return min(filter(None, (self._bid(shape, each, row) for each in sizes)), default=None)

        emptiest_first = sorted(self.tenants, key=free.fullness(shape).tolist().__getitem__)
        bids = list(islice(filter(None, map(bid, emptiest_first)), _NODES_COMPARED + 2 * count))
        heapify(bids)
        while count and bids:
            best = heappop(bids)
            if best.members <= count and self.tally.allows(best.victims):
                self.tally.draw(best.victims)
                self.victims.update((pod.uid, pod) for pod in best.victims)
                free.vacate(best.victims)
                free.take(shape, np.full(best.members, best.row))
                count -= best.members
                left[best.row] -= best.members
            if again := bid(best.row):
                heappush(bids, again)

    def _bid(self, shape: Shape, members: int, row: int) -> _Bid | None:
        tenants = [pod for pod in self.tenants[row] if pod.uid not in self.victims]
        victims = clear_node(shape, members, self.free, row, tenants, self.tally)
        if victims is None:
            return None
        dearest = max(map(expendability, victims), default=(0, 0, ""))
        return _Bid(len(victims) / members, dearest, row, members, victims)


def _coverage(frees: Counter[str], lacking: Counter[str]) -> int:
    return sum(min(frees[name], amount) * 1000 // amount for name, amount in lacking.items())
