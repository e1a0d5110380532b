"""Reclaiming member by member, each time where that loses the least work.

Nodes are looked at in the order of the least that they could cost, so few are. This settles nearly
every reclaim. What it cannot, such as a required topology, is left to `victims`.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from extender.core.api.records import Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.shortage import Lack, part_taken
from extender.core.placement.demand import Demand
from extender.core.placement.strategy import PACK
from extender.core.preemption.candidates import Candidates, Tally
from extender.core.preemption.grounds import Reclaim
from extender.core.preemption.victims import Unit, needed, pods_in

_MORE_NODES = 24
"""Looked at beyond two for each member."""
_WORTH_A_LOOK = 1.02
_STEPS_A_BID = 40


class _Offer(NamedTuple):
    """Evicting one pod, if need be with its gang."""

    cost: float
    unit: Unit
    is_alone: bool


class _Bid(NamedTuple):
    """What room for one more member on a node would cost."""

    cost: float
    freshness: int
    """Minus the members that had been placed. Of equal bids, one that still holds goes first."""
    row: int
    offers: list[_Offer]


def cheapest_victims(
    demand: Demand, free: Free, best_case: Free, candidates: Candidates, grounds: Reclaim
) -> list[Pod] | None:
    if demand.root.level.required or demand.is_divided or demand.has_ties:
        return None
    capacities = demand.capacities(best_case)
    if not demand.is_met_by(counts := demand.choose(demand.reach(capacities))):
        return None
    trial = _Trial(free.trial(), candidates, grounds, sum(counts))
    for index in demand.hardest_first(counts, capacities):
        if not trial.place(demand.pod_sets[index].shape, counts[index], capacities[index] > 0):
            return None
    units = sorted(trial.units, key=candidates.weight)
    is_shown = len(units) == 1 == demand.minimum == len(counts) and not demand.resources
    if not (is_shown and demand.pod_sets[0].shape.is_plain):
        units = needed(demand, units, free) or []
    victims = pods_in(units)
    return victims if victims and candidates.split_no_gang(victims) else None


class _Trial:
    def __init__(self, free: Free, candidates: Candidates, grounds: Reclaim, members: int) -> None:
        self.units: list[Unit] = []
        self._free, self._candidates, self._grounds = free, candidates, grounds
        self._room, self._tally = grounds.state.room, Tally(candidates)
        self._gone: set[str] = set()
        self._placed, self._members = 0, members

    def place(self, shape: Shape, count: int, usable: Mask) -> bool:
        if (capacity := self._free.capacity(shape) * usable).any():
            self._free.add(shape, rows := PACK.fill(shape, count, self._free, capacity))
            count -= len(rows)
        if not count:
            return True
        unseen, bids, looks = self._by_promise(shape, usable), list[_Bid](), 2 * count + _MORE_NODES
        least, row = next(unseen, (0.0, -1))
        while count:
            if row >= 0 and looks and (not bids or least * _WORTH_A_LOOK < bids[0].cost):
                self._push(bids, shape, count, row)
                (least, row), looks = next(unseen, (0.0, -1)), looks - 1
            elif not bids:
                return False
            elif (best := heappop(bids)).freshness != -self._placed:
                self._push(bids, shape, count, best.row)
            else:
                freed = self._accept(best, shape)
                count -= 1
                for each in freed if count else ():
                    if usable[each]:
                        heappush(bids, _Bid(0.0, 1, each, []))
        return True

    def _accept(self, bid: _Bid, shape: Shape) -> list[int]:
        """The nodes on which something has changed."""
        self.units += (each.unit for each in bid.offers)
        if self._placed + 1 == self._members:  # Nobody is left to need the view.
            return []
        pods = [
            pod for pod in pods_in(each.unit for each in bid.offers) if pod.uid not in self._gone
        ]
        for offer in bid.offers:
            self._tally.draw((p for p in offer.unit if p.uid not in self._gone), offer.is_alone)
            self._gone.update(pod.uid for pod in offer.unit)
        self._free.remove(pods)
        self._free.add(shape, np.array([bid.row]))
        self._placed += 1
        return sorted({bid.row, *self._free.nodes.rows(pod.node for pod in pods).tolist()})

    def _push(self, bids: list[_Bid], shape: Shape, count: int, row: int) -> None:
        free = self._free
        free.meter.spend(_STEPS_A_BID)
        if free.has_allowances and free.exhausted(shape)[row]:
            return
        if (offers := self._offers(shape, count, row)) is not None:
            cost = sum(each.cost for each in offers)
            heappush(bids, _Bid(cost, -self._placed, row, offers))

    def _offers(self, shape: Shape, count: int, row: int) -> list[_Offer] | None:
        lack, node = Lack.for_more(shape, 1, self._free, row), self._free.nodes.names[row]
        there = self._room.pods_on(node).values() if lack else ()
        pods = [pod for pod in there if pod.uid not in self._gone and lack.is_eased_by(pod)]
        pods.sort(key=self._candidates.expendability)
        self._free.meter.spend(4 * len(there))

        def left(offers: list[_Offer]) -> Lack:
            return lack.without(p for p in pods_in(each.unit for each in offers) if p.node == node)

        offers, tally = list[_Offer](), self._tally.copy()
        while rest := left(offers):
            for last in offers[-1:]:
                tally.draw((pod for pod in last.unit if pod.uid not in self._gone), last.is_alone)
            taken = {pod.uid for each in offers for pod in each.unit}
            useful = (pod for pod in pods if pod.uid not in taken and rest.is_eased_by(pod))
            if (best := self._best(useful, tally, shape, count)) is None:
                return None
            offers.append(best)
        for offer in sorted(offers, key=lambda each: -each.cost) if len(offers) > 1 else ():
            if not left(others := [each for each in offers if each is not offer]):
                offers = others
        return offers

    def _best(self, pods: Iterator[Pod], tally: Tally, shape: Shape, count: int) -> _Offer | None:
        """Of pods that come cheapest first. Counting a gang's members is dear, so few are."""
        best, candidates = None, self._candidates
        for pod in pods:
            if best is not None and best.cost <= candidates.weight([pod]):
                break
            if not candidates.may_choose(pod):
                continue
            options: list[tuple[Unit, bool]] = [((pod,), True)] if tally.allows([pod]) else []
            for unit, is_alone in options or [(u, False) for u in candidates.groups_with(pod) if u]:
                rest = [each for each in unit if each.uid not in self._gone]
                is_whole = is_alone or candidates.split_no_gang(unit, beside=self._gone)
                if is_whole and (is_alone or tally.allows(rest, alone=False)):
                    cost = candidates.weight(rest) / min(self._members_for(rest, shape), count)
                    if best is None or cost < best.cost:
                        best = _Offer(cost, unit, is_alone)
        return best

    def _members_for(self, pods: list[Pod], shape: Shape) -> int:
        """How many members, at most, share the cost of evicting these."""
        main = self._grounds.resources[:1]
        wanted = sum(amount for _, amount in part_taken(shape, main))
        freed = sum(amount for pod in pods for _, amount in part_taken(pod.shape, main))
        return max(freed // wanted, 1) if wanted else 1

    def _by_promise(self, shape: Shape, usable: Mask) -> Iterator[tuple[float, int]]:
        """Each node that could be cleared, with the least that this would cost."""
        resource, rows = self._grounds.resources[0], len(usable)
        pods, amounts = self._room.taking(resource)
        counts = self._grounds.among(pods) & usable[pods.rows]
        on, amounts = pods.rows[counts], amounts[counts]
        dearness = self._grounds.dearness(pods)[counts]
        lack = np.maximum(
            dict(part_taken(shape, [resource])).get(resource, 0) - self._free[resource], 0
        )
        cheapest, total = np.full(rows, np.inf), np.bincount(on, amounts, rows)
        np.minimum.at(cheapest, on, dearness)
        found = np.flatnonzero((total > 0) & (total >= lack))
        everybody = np.bincount(on, amounts * dearness, rows)[found]
        least = np.where(lack[found] == total[found], everybody, cheapest[found] * lack[found])
        for index in least.argsort(kind="stable"):
            yield float(least[index]), int(found[index])
