"""Placing members that bear on each other, in an order that kube-scheduler accepts.

It judges one pod at a time. A round is as many like members as pass in any order: one in each
domain of every label in which they affect each other.
"""

from collections.abc import Iterator, Sequence
from operator import lt
from typing import NamedTuple

import numpy as np

from extender.core.api.records import Shape
from extender.core.fit import rules
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.queries import Query
from extender.core.fit.rule import Tie
from extender.core.placement import exclusive
from extender.core.placement.demand import Demand, Ordered, Part
from extender.core.placement.domains import Domains
from extender.core.placement.packing import Effort
from extender.core.placement.strategy import Strategy

_MORE_CHOICE = 1.5
_STEPS_IN_VAIN = 10


def in_rounds(
    demand: Demand, free: Free, capacities: Sequence[Column], strategy: Strategy, effort: Effort
) -> Ordered:
    """As many members as fit this way. This takes their room from the view.

    Only tries that place nobody cost effort, so a gang that plainly fits never runs out.
    """
    work, limits = _Rounds(demand, free, capacities, strategy, effort), demand.reach(capacities)
    counts = demand.choose(limits)
    while any(map(lt, work.placed, counts)):
        order = demand.hardest_first(counts, capacities)
        while work.sweep([each for each in order if work.placed[each] < counts[each]], counts):
            pass
        if demand.is_met_by(work.placed) or effort.left < 0:
            break
        # Members beyond the minimum may do in place of those that are left.
        limits = [p if p < c else n for p, c, n in zip(work.placed, counts, limits, strict=True)]
        counts = demand.choose(limits)
    return demand.in_order(work.rounds)


class _Gate(NamedTuple):
    """It stays as it is until a member is placed whom one of its queries includes."""

    open: Mask
    queries: list[Query]
    stuck: set[int]
    """The pod sets that have found no room behind it."""


class _Rounds:
    def __init__(
        self,
        demand: Demand,
        free: Free,
        capacities: Sequence[Column],
        strategy: Strategy,
        effort: Effort,
    ) -> None:
        self.rounds: list[tuple[int, Column]] = []
        self.placed = [0] * len(capacities)
        self._demand, self._free, self._strategy, self._effort = demand, free, strategy, effort
        self._shapes = [each.shape for each in demand.pod_sets]
        self._scopes = [each > 0 for each in capacities]
        self._choice = [np.count_nonzero(each) for each in self._scopes]
        self._gated_by, self._gates = _gated_alike(demand), dict[int, _Gate]()
        self._are_rivals = bool(exclusive.rivals(demand))

    def sweep(self, order: Sequence[int], counts: Sequence[int]) -> bool:
        """Whether any was placed. Members with much more choice only unblock those with little."""
        before = len(self.rounds)
        for position, index in enumerate(order):
            if self._choice[index] <= _MORE_CHOICE * self._choice[order[0]]:
                while self._place(index, counts[index] - self.placed[index]):
                    pass
            elif len(self.rounds) > before:
                break
            elif not self._is_stuck(index):
                wanted = counts[index] - self.placed[index]
                elsewhere = ~self._domains_of(order[:position])
                if self._place(index, wanted, elsewhere) or self._place(index, wanted):
                    break
        return len(self.rounds) > before

    def _is_stuck(self, index: int) -> bool:
        gate = self._gates.get(self._gated_by[index])
        return self._effort.left < 0 or (gate is not None and index in gate.stuck)

    def _place(self, index: int, most: int, within: Mask | None = None) -> bool:
        free, shape, gated_by = self._free, self._shapes[index], self._gated_by[index]
        if not most or self._is_stuck(index):
            return False
        if is_new := gated_by not in self._gates:
            queries = [tie.query for tie in rules.ties(shape) if tie.has_order]
            self._gates[gated_by] = _Gate(free.open(shape), queries, set())
        gate, rows = self._gates[gated_by], np.empty(0, np.int64)
        usable = self._scopes[index] & gate.open
        usable = usable if within is None else usable & within
        if is_open := usable.any():
            capacity = free.capacity(shape) * usable
            if self._are_rivals:
                capacity = self._with_room_to_follow(index, most, capacity)
            rows = _round(shape, most, free, capacity, self._strategy)
        if not len(rows):
            if within is None:
                gate.stuck.add(index)
            if is_new or is_open:
                self._effort.spend(_STEPS_IN_VAIN)
            return False
        free.add(shape, rows)
        self._gates = {
            key: each
            for key, each in self._gates.items()
            if (each.stuck or each is gate)
            and not any(query.includes_member(shape) for query in each.queries)
        }
        self.rounds.append((index, rows))
        self.placed[index] += len(rows)
        return True

    def _with_room_to_follow(self, index: int, most: int, capacity: Column) -> Column:
        """No opening gathers rivals, so the first of each must choose a domain that holds all."""
        pod_sets = self._demand.pod_sets
        for tie in _setting_the_place(self._shapes[index], self._free):
            together = sum(pod_sets[i].count for i in exclusive.wanted(self._demand)[tie.query])
            of_row = self._free.nodes.by_label(tie.key).of_row
            room = np.bincount(of_row, capacity)
            if enough := next((n for n in (together, most) if n <= room.max()), 0):
                capacity = capacity * (room >= enough)[of_row]
        return capacity

    def _domains_of(self, indexes: Sequence[int]) -> Mask:
        """Where these pod sets will need their turns."""
        nodes = self._free.nodes
        theirs = np.logical_or.reduce([self._scopes[each] for each in indexes])
        mask = ~nodes.everywhere()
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
    if _setting_the_place(shape, free):
        most = 1
    apart = [free.nodes.domain_ids(key) for key in {t.key for t in own if not t.query.is_wanted}]
    apart += [pools.of_row for pools in free.shared_pools(shape).values()]
    if not apart:
        return strategy.fill(shape, most, free, capacity)
    rows = strategy.fill(shape, len(capacity), free, np.minimum(capacity, 1))
    for domains in sorted(apart, key=lambda each: each.tobytes()):
        rows = rows[np.sort(np.unique(domains[rows], return_index=True)[1])]
    return rows[:most]


def _setting_the_place(shape: Shape, free: Free) -> list[Tie]:
    """The ties by which this member would be the first, whom the others must follow."""
    return [
        tie
        for tie in rules.ties(shape)
        if tie.query.is_wanted
        and tie.query.includes_member(shape)
        and not ((free.present.count(tie.query) > 0) & free.nodes.labelled(tie.key)).any()
    ]


def _gatherings(demand: Demand) -> list[tuple[str, tuple[int, ...]]]:
    """Each label by which members are drawn to each other and could all share a domain."""
    drawn: dict[str, set[int]] = {}
    wishes: dict[Tie, list[int]] = {}
    for index, each in enumerate(demand.pod_sets):
        for tie in rules.ties(each.shape):
            if tie.query.is_wanted:
                wishes.setdefault(tie, []).append(index)
    for tie, wishing in wishes.items():
        if wanted := exclusive.wanted(demand)[tie.query]:
            drawn.setdefault(tie.key, set()).update(wishing, wanted)
    rivals = exclusive.rivals(demand) if demand.takes_all else {}
    return [
        (key, tuple(sorted(indexes)))
        for key, indexes in drawn.items()
        if len(indexes.intersection(rivals.get(key, ()))) < 2
    ]
