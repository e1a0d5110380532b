"""Victims on a node: making room with pods that can be evicted alone, as few as can be found."""

from collections.abc import Mapping, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice
from typing import NamedTuple

import numpy as np

from extender.core.api.records import Amounts, Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.rules import takes
from extender.core.fit.shortage import Lack
from extender.core.placement.demand import Demand
from extender.core.placement.strategy import PACK
from extender.core.preemption.candidates import Tally, expendability

# Like kube-scheduler, compare a good number of nodes and not every one.
_NODES_COMPARED = 128
_STEPS_A_BID = 12


class _Bid(NamedTuple):
    """What placing some members on one node would cost."""

    cost_a_member: float
    dearest: tuple[int, int, str]
    row: int
    members: int
    victims: list[Pod]


def victims_on_node(lack: Lack, candidates: Sequence[Pod], tally: Tally) -> list[Pod] | None:
    """Which of these pods make up for what their node lacks, with none to spare."""
    chosen: list[Pod] = []
    rest = list(candidates)
    while left := lack.without(chosen):
        rest = [pod for pod in rest if left.is_eased_by(pod) and tally.allows([*chosen, pod])]
        if not rest:
            return None
        chosen.append(max(rest, key=left.relief))
        rest.remove(chosen[-1])
    for pod in sorted(chosen, key=expendability, reverse=True):
        if not lack.without(each for each in chosen if each is not pod):
            chosen.remove(pod)
    return chosen


def victims_by_node(
    demand: Demand,
    free: Free,
    best_capacities: Sequence[Column],
    candidates: Mapping[int, Sequence[Pod]],
    tally: Tally,
) -> list[Pod]:
    """Victims among the candidates of each row, cheapest node first. They may not be enough."""
    trial = _Trial(free.trial(), candidates, tally.copy())
    counts = demand.choose(demand.reach(best_capacities))
    alike: dict[tuple[Shape, int], list[int]] = {}  # As slices are. Each would ask every node anew.
    for index in demand.hardest_first(counts, best_capacities):
        likeness = demand.pod_sets[index].shape, id(best_capacities[index])
        alike.setdefault(likeness, []).append(index)
    for (shape, _), indexes in alike.items():
        trial.place(shape, sum(counts[each] for each in indexes), best_capacities[indexes[0]])
    return list(trial.victims.values())


class _Trial:
    def __init__(self, free: Free, candidates: Mapping[int, Sequence[Pod]], tally: Tally) -> None:
        self.free, self.candidates, self.tally = free, candidates, tally
        self.victims: dict[str, Pod] = {}
        self._bids: dict[int, dict[tuple[Amounts, int], _Bid | None]] = {}
        """By row, until it changes. Unlike pod sets often ask for the same room."""

    def place(self, shape: Shape, count: int, best_capacity: Column) -> None:
        free = self.free
        rows = PACK.fill(shape, count, free, np.minimum(best_capacity, free.capacity(shape)))
        free.add(shape, rows)
        count -= len(rows)
        for row in rows.tolist():
            self._bids.pop(row, None)
        left = best_capacity - np.bincount(rows, minlength=len(best_capacity))

        def bid(row: int) -> _Bid | None:
            sizes = {1, min(count, int(left[row]))} if count and left[row] else ()
            return min(filter(None, (self._bid(shape, each, row) for each in sizes)), default=None)

        if not count:
            return
        emptiest_first = sorted(self.candidates, key=free.fullness(shape).item)
        bids = list(islice(filter(None, map(bid, emptiest_first)), _NODES_COMPARED + 2 * count))
        heapify(bids)
        while count and bids:
            best = heappop(bids)
            del self._bids[best.row]
            if best.members <= count and self.tally.allows(best.victims):
                self.tally.draw(best.victims)
                self.victims.update((pod.uid, pod) for pod in best.victims)
                free.remove(best.victims)
                free.add(shape, np.full(best.members, best.row))
                count -= best.members
                left[best.row] -= best.members
            if again := bid(best.row):
                heappush(bids, again)

    def _bid(self, shape: Shape, members: int, row: int) -> _Bid | None:
        known, asked = self._bids.setdefault(row, {}), (takes(shape), members)
        if asked not in known:
            known[asked] = self._work_out(shape, members, row)
        return known[asked]

    def _work_out(self, shape: Shape, members: int, row: int) -> _Bid | None:
        left = [pod for pod in self.candidates[row] if pod.uid not in self.victims]
        self.free.meter.spend(_STEPS_A_BID * (1 + len(left)))
        victims = victims_on_node(Lack.for_more(shape, members, self.free, row), left, self.tally)
        if victims is None:
            return None
        dearest = max(map(expendability, victims), default=(0, 0, ""))
        return _Bid(self.tally.weight(victims) / members, dearest, row, members, victims)
