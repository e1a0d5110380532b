"""For a gang that waits: what is taken, and where, that it could use if it came free."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import permutations

import numpy as np

from extender.core.api.records import Amounts, Pod, Shape
from extender.core.fit.caps import Cap, Caps
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.pod_columns import PodAmounts
from extender.core.fit.rules import is_device, takes, ties
from extender.core.fit.shortage import Contested, far_blockers, part_taken
from extender.core.placement import rounding
from extender.core.placement.domains import Domains, possible_scope
from extender.core.placement.node_set import counted_on
from extender.core.placement.place import fits
from extender.core.placement.shortfall import Shortfall
from extender.core.placement.strategy import blocked
from extender.core.placement.totals import most_taken
from extender.core.preemption.grounds import Floats
from extender.core.queues.queue import Entry
from extender.core.reconcile.waiting import limit_in_the_way
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State

_RESOURCES_COMPARED = 4
_HUGE = 2.0**100


class Blockage:
    """Of a gang that lacks room."""

    def __init__(self, state: State, entry: Entry, lack: Shortfall) -> None:
        self._demand = demand = rounding.up(entry.demand)
        self._lack, self._room = lack, state.room
        self.short = dict(lack.short)
        """What the holders are ranked by."""
        requester, others = state.requester(entry), state.reservations
        self._free = others.free_for(requester)
        self.reservations = [
            each for each in others if each.holder != entry.key and each.class_.keeps_out(requester)
        ]
        """Those that keep it out."""
        self._cleared = state.room.empty()
        self._cleared.put_back(state.members(entry.key).placed)
        then = demand.capacities(self._cleared)
        scope = possible_scope(demand, self._cleared, then)
        self._then = demand.confined(then, demand.main, scope)
        self._scope = scope
        for part in demand.root.walk():
            if part.level.required and part is not demand.main:  # A slice or a sub-group.
                domains = Domains(part.level.required, demand, part, self._cleared, self._then)
                large = domains.nodes(*domains.large_enough())
                self._then = demand.confined(self._then, part, large)

    @cached_property
    def scarce(self) -> dict[str, Mask]:
        """By resource, the nodes on which more of it would help."""
        demand, lack = self._demand, self._lack
        if lack.of_min_resources:
            counted = counted_on(demand.constraints, demand.resources, None, self._cleared)
            nodes = counted.nodes(self._cleared) & self._scope
            return {name: nodes & (self._cleared.size(name) > 0) for name, _ in lack.short}
        # In another domain than the closest, any number of its members may be missing.
        missing = demand.minimum if lack.domain else sum(lack.left_over)
        scarce: dict[str, Mask] = {}
        for more in {1, missing} if self._stuck else ():
            for name, nodes in self._scarce_for(more).items():
                scarce[name] = nodes | scarce.get(name, False)
        return {name: nodes for name, nodes in scarce.items() if nodes.any()}

    @cached_property
    def nodes(self) -> Mask:
        mask: Mask = np.logical_or.reduce([~self._free.nodes.everywhere(), *self.scarce.values()])
        return mask

    def part_of(self, shape: Shape, row: int) -> Amounts:
        """What a pod on that node has of it."""
        return tuple(each for each in part_taken(shape, self.scarce) if self.scarce[each[0]][row])

    def includes(self, pod: Pod) -> bool:
        """Whether what it has is of any use to the gang."""
        return True

    def kept_anywhere(self, reservation: Reservation) -> Amounts:
        """What it has on no node in particular."""
        return reservation.unused

    def pods(self) -> PodAmounts:
        """The bound ones that it `includes`, with what they take of what is scarce."""
        return self._room.columns().amounts(self.scarce)

    def nearest_first(self, rows: Column) -> Column:
        """Those that come nearest to having room."""
        taken = blocked(self._demand, self._free, self._cleared)[rows]
        return rows[np.lexsort((taken, taken == 0))]

    def repellers(self) -> Iterator[Pod]:
        """Those whose anti-affinity, or the members' to them, closes nodes that it could use."""
        for index in self._stuck:
            shape = self._demand.pod_sets[index].shape
            if any(not tie.has_order for tie in ties(shape)):
                closed = (self._then[index] > 0) & ~self._free.permitted(shape)
                yield from far_blockers(shape, self._free, closed.nonzero()[0])

    @cached_property
    def _now(self) -> Sequence[Column]:
        return self._demand.capacities(self._free)

    @cached_property
    def _stuck(self) -> list[int]:
        """The pod sets that are left over, and those that have no room but what these want."""
        left = [index for index, count in enumerate(self._lack.left_over) if count]
        if not left:
            return []
        apart = sum(self._now[index] for index in left) == 0
        return [
            index
            for index, each in enumerate(self._demand.pod_sets)
            if index in left or self._now[index][apart].sum() < each.count
        ]

    def _scarce_for(self, more: int) -> dict[str, Mask]:
        """For so many more members on each node that could take them."""
        wanted = [
            (each.shape, np.minimum(self._then[i], np.minimum(self._now[i] + more, each.count)))
            for i, each in enumerate(self._demand.pod_sets)
            if i in self._stuck
        ]
        usable = np.logical_or.reduce([members > 0 for _, members in wanted])
        on_each_node = self._free.trial()
        on_each_node.keep_free(())
        contested = Contested(wanted, (), (), on_each_node)
        scarce = {name: nodes & usable for name, nodes in contested.scarce.items()}
        lacks = {n: each - self._free[n] for n, each in contested.wanted.items() if scarce[n].any()}
        names = sorted(lacks, key=is_device)[-_RESOURCES_COMPARED:]
        takers = cache(lambda: self._takers(names))
        # The cpu of a node whose GPUs are taken is seldom worth naming: it comes free with them.
        for name, other in permutations(names, 2):
            freed = _freed_with(takers(), other, lacks[other] * scarce[other], name)
            scarce[name] &= (lacks[name] <= 0) | (freed < lacks[name])
        for name, nodes in self._kept_free():
            scarce[name] = (nodes & usable) | scarce.get(name, False)
        return scarce

    def _kept_free(self) -> Iterator[tuple[str, Mask]]:
        """Where others' unused `minResources` leaves too little in all."""
        for nodes, kept in self._free.unused:
            for name, amount in most_taken(self._demand):
                if kept.get(name) and self._free.slack(nodes, name) < amount:
                    yield name, nodes

    def _takers(self, resources: Sequence[str]) -> PodAmounts:
        """The bound pods, and those for which room is reserved."""
        bound, nodes = self._room.columns().amounts(resources), self._room.nodes
        placed = [a for each in self.reservations for a in each.assignments.values()]
        placed = [each for each in placed if nodes.row(each.node) is not None]
        amounts = [dict(takes(each.shape)) for each in placed]
        return PodAmounts(
            np.append(bound.rows, nodes.rows([each.node for each in placed])),
            np.append(bound.is_member, np.ones(len(placed), bool)),
            {n: np.append(bound.taken[n], [each.get(n, 0) for each in amounts]) for n in resources},
        )


class _AtLimit(Blockage):
    """Until the work that counts against the limit leaves, nobody else's leaving helps."""

    def __init__(self, state: State, entry: Entry, lack: Shortfall, cap: Cap) -> None:
        super().__init__(state, entry, lack)
        self._cap, is_charged = cap, state.requester(entry).is_charged
        self.short = {cap.resource: 1}
        self.reservations = [
            each
            for each in state.reservations
            if each.holder != entry.key and is_charged(each.class_)
            if cap.payer.key in each.class_.share.path
        ]

    @cached_property
    def scarce(self) -> dict[str, Mask]:
        cap = self._cap
        return {cap.resource: self._room.nodes.everywhere() if cap.nodes is None else cap.nodes}

    @cached_property
    def nodes(self) -> Mask:
        pool = self.scarce[self._cap.resource]
        return pool & (np.bincount(self.pods().rows, minlength=len(pool)) > 0)

    def includes(self, pod: Pod) -> bool:
        return self._cap.payer.includes(pod)

    def kept_anywhere(self, reservation: Reservation) -> Amounts:
        return reservation.unused or reservation.quota

    def pods(self) -> PodAmounts:
        resource = self._cap.resource
        pods, taken = self._room.columns().taking(resource)
        pays = self._cap.payer.among(pods)
        return PodAmounts(pods.rows[pays], pods.is_member[pays], {resource: taken[pays]})

    def repellers(self) -> Iterator[Pod]:
        return iter(())


def blockage_of(state: State, entry: Entry, lack: Shortfall) -> Blockage | None:
    """None if the gang could not start even with everybody else gone."""
    cap, cleared = limit_in_the_way(state, entry), state.room.empty()
    cleared.cap(Caps([(cap, cap.size)]) if cap else None)
    cleared.put_back(state.members(entry.key).placed)
    if not fits(entry.demand, cleared):
        return None
    return _AtLimit(state, entry, lack, cap) if cap else Blockage(state, entry, lack)


def _freed_with(pods: PodAmounts, resource: str, amounts: Floats, other: str) -> Floats:
    """On each node, the least of `other` that comes free with that much of the resource."""
    takes_it, size = pods.taken[resource] > 0, len(amounts)
    rows, beside = pods.rows[takes_it], pods.taken[other][takes_it]
    taken = pods.taken[resource][takes_it].astype(np.float64)
    ratios = beside / taken
    lowest, highest, smallest = np.full(size, _HUGE), np.zeros(size), np.full(size, _HUGE)
    np.minimum.at(lowest, rows, ratios)
    np.maximum.at(highest, rows, ratios)
    np.minimum.at(smallest, rows, taken)
    may_stay = np.bincount(rows, taken, size) - amounts
    by_those_that_go = lowest * np.maximum(amounts, smallest)
    by_those_that_stay = np.bincount(rows, beside, size) - highest * may_stay
    least = np.maximum(by_those_that_go, by_those_that_stay)
    return np.where((amounts > 0) & (may_stay >= 0), least, 0)
