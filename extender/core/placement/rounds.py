"""Placing members that bear on each other, in an order that kube-scheduler accepts.

It judges one pod at a time. A round is as many like members as pass in any order: one in each
domain of every label in which they affect each other.
"""

from collections.abc import Iterator, Sequence
from operator import lt

import numpy as np

from extender.core.api.records import Shape
from extender.core.fit import rules
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.rule import Tie
from extender.core.placement.demand import Demand, Ordered, Part
from extender.core.placement.domains import Domains
from extender.core.placement.strategy import Strategy

_MORE_CHOICE = 1.5


def in_rounds(
    demand: Demand, free: Free, capacities: Sequence[Column], strategy: Strategy
) -> Ordered:
    """As many members as fit this way. This takes their room from the view."""
    work, limits = _Rounds(demand, free, capacities, strategy), demand.reach(capacities)
    counts = demand.choose(limits)
    while any(map(lt, work.placed, counts)):
        order = demand.hardest_first(counts, capacities)
        while work.sweep([each for each in order if work.placed[each] < counts[each]], counts):
            pass
        if demand.is_met_by(work.placed):
            break
        # Members beyond the minimum may do in place of those that are left.
        limits = [p if p < c else n for p, c, n in zip(work.placed, counts, limits, strict=True)]
        counts = demand.choose(limits)
    return demand.in_order(work.rounds)


class _Rounds:
    def __init__(
        self, demand: Demand, free: Free, capacities: Sequence[Column], strategy: Strategy
    ) -> None:
        self.rounds: list[tuple[int, Column]] = []
        self.placed = [0] * len(capacities)
        self._free, self._strategy = free, strategy
        self._shapes = [each.shape for each in demand.pod_sets]
        self._scopes = [np.flatnonzero(each) for each in capacities]
        self._gated_by, self._gates = _gated_alike(demand), dict[int, Mask]()

    def sweep(self, order: Sequence[int], counts: Sequence[int]) -> bool:
        """Whether any was placed. Members with much more choice only unblock those with little."""
        before = len(self.rounds)
        for position, index in enumerate(order):
            if len(self._scopes[index]) <= _MORE_CHOICE * len(self._scopes[order[0]]):
                while self._place(index, counts[index] - self.placed[index]):
                    pass
            elif len(self.rounds) > before:
                break
            else:
                wanted = counts[index] - self.placed[index]
                elsewhere = ~self._domains_of(order[:position])
                if self._place(index, wanted, elsewhere) or self._place(index, wanted):
                    break
        return len(self.rounds) > before

    def _place(self, index: int, most: int, within: Mask | None = None) -> bool:
        free, shape, rows = self._free, self._shapes[index], self._scopes[index]
        if not most:
            return False
        if (gated_by := self._gated_by[index]) not in self._gates:
            self._gates[gated_by] = free.open(shape)
        rows = rows[self._gates[gated_by][rows]]
        rows = rows if within is None else rows[within[rows]]
        if len(rows):
            capacity = np.zeros(len(free.nodes), np.int64)
            capacity[rows] = free.capacity(shape)[rows]
            rows = _round(shape, most, free, capacity, self._strategy)
        if len(rows):
            free.add(shape, rows)
            self._gates.clear()
            self.rounds.append((index, rows))
            self.placed[index] += len(rows)
        return bool(len(rows))

    def _domains_of(self, indexes: Sequence[int]) -> Mask:
        """Where these pod sets will need their turns."""
        nodes = self._free.nodes
        theirs, mask = ~nodes.everywhere(), ~nodes.everywhere()
        theirs[np.concatenate([self._scopes[each] for each in indexes])] = True
        for key in {tie.key for each in indexes for tie in rules.ties(self._shapes[each])}:
            mask |= nodes.sharing_a_domain(key, theirs)
        return mask


def openings(
    demand: Demand, free: Free, capacities: Sequence[Column]
) -> Iterator[Sequence[Column]]:
    """The capacities to try: anywhere, and then each domain that members could gather in."""
    yield capacities
    counts = demand.choose(demand.reach(capacities))
    for key, drawn in _gatherings(demand):
        part = Part(sum(counts[index] for index in drawn), drawn)
        domains = Domains(key, demand, part, free, capacities)
        for nodes in map(domains.nodes, domains.large_enough()):
            yield [each * nodes if i in drawn else each for i, each in enumerate(capacities)]
        nodes = domains.largest()
        yield [each * nodes if i in drawn else each for i, each in enumerate(capacities)]


def are_exact(demand: Demand, free: Free) -> bool:
    """Whether rounds, tried in each opening, find a layout if there is one."""
    if len(demand.pod_sets) > 1:
        return False
    shape = demand.pod_sets[0].shape
    own = [tie for tie in rules.ties(shape) if tie.query.includes_member(shape)]
    # Anti-affinity between single nodes is only a capacity.
    wide = [tie for tie in own if tie.has_order or not free.nodes.are_singled_out_by(tie.key)]
    keys = {(tie.key, tie.query.is_wanted) for tie in wide}
    return len(keys) + len(free.shared_pools(shape)) <= 1


def _gated_alike(demand: Demand) -> list[int]:
    """A number for each pod set. Members that are pinned one by one still share their gates."""
    numbers: dict[object, int] = {}
    keys = (
        (each.relations, each.situation, each.constraints, each.all_unjudged, rules.ties(each))
        for each in (pod_set.shape for pod_set in demand.pod_sets)
    )
    return [numbers.setdefault(each, len(numbers)) for each in keys]


def _round(shape: Shape, most: int, free: Free, capacity: Column, strategy: Strategy) -> Column:
    own = [tie for tie in rules.ties(shape) if tie.query.includes_member(shape)]
    for tie in own:
        if tie.query.is_wanted:
            present = free.present.count(tie.query) > 0
            if not (present & free.nodes.labelled(tie.key)).any():  # The first sets the place.
                most = 1
    apart = [free.nodes.domain_ids(key) for key in {t.key for t in own if not t.query.is_wanted}]
    apart += [pools.of_row for pools in free.shared_pools(shape).values()]
    if not apart:
        return strategy.fill(shape, most, free, capacity)
    rows = strategy.fill(shape, len(capacity), free, np.minimum(capacity, 1))
    for domains in sorted(apart, key=lambda each: each.tobytes()):
        rows = rows[np.sort(np.unique(domains[rows], return_index=True)[1])]
    return rows[:most]


def _gatherings(demand: Demand) -> list[tuple[str, tuple[int, ...]]]:
    """Each label by which members are drawn to each other, and their pod sets."""
    drawn: dict[str, set[int]] = {}
    shapes = [each.shape for each in demand.pod_sets]
    wishes: dict[Tie, list[int]] = {}
    for index, shape in enumerate(shapes):
        for tie in rules.ties(shape):
            if tie.query.is_wanted:
                wishes.setdefault(tie, []).append(index)
    for tie, wishing in wishes.items():
        if wanted := [i for i, shape in enumerate(shapes) if tie.query.includes_member(shape)]:
            drawn.setdefault(tie.key, set()).update(wishing, wanted)
    return [(key, tuple(sorted(indexes))) for key, indexes in drawn.items()]
