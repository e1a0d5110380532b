"""Choosing victims for a whole gang. Nothing is evicted here.

Pods that can go alone come first. Whole gangs are added only if those are not enough, the fewest
pods first. Every choice is checked by placing the gang, and has no victim to spare.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.rules import needs
from extender.core.placement.demand import Demand
from extender.core.placement.domains import Domains
from extender.core.placement.place import place
from extender.core.preemption.candidates import Prey, Tally, expendability
from extender.core.preemption.node_victims import clear

Unit: TypeAlias = tuple[Pod, ...]
"""Pods that go together."""

_GANG_SETS_TRIED = 256
_GANG_SETS_COMPLETED = 16
_DOMAINS_COMPARED = 16


def choose_victims(demand: Demand, free: Free, best_case: Free, prey: Prey) -> list[Pod] | None:
    """`best_case` is the view with every outranked pod gone."""
    choice = _Choice(demand, free, best_case, prey)
    options: list[list[Pod]] = []
    fewest = 0
    for gangs in islice(choice.gang_sets(), _GANG_SETS_COMPLETED):
        if options and len(_pods(gangs)) > fewest:
            break
        if victims := choice.complete(gangs):
            options.append(victims)
            fewest = len(_pods(gangs))
    return min(options, key=_cost) if options else choice.complete(choice.all_gangs())


class _Choice:
    def __init__(self, demand: Demand, free: Free, best_case: Free, prey: Prey) -> None:
        self.demand, self.free, self.prey = demand, free, prey
        self.singles: dict[int, list[Pod]] = {}
        """By node row, the pods that could go alone."""
        gangs: dict[str, Unit] = {}
        untouched = Tally(prey)
        for row, pods in self._in_the_way(best_case):
            self.singles[row] = [pod for pod in pods if untouched.allows([pod])]
            gangs.update((key, prey.whole(key)) for pod in pods for key in gang_keys(pod))
        self.gangs = sorted(filter(None, gangs.values()), key=_cost)
        singles = _pods(self.singles.values())
        self._single_uids = {pod.uid for pod in singles}
        self._without_singles = free.without(singles)

    def gang_sets(self) -> Iterator[list[Unit]]:
        """Sets of whole gangs that might be enough along with the singles, the smaller first."""
        small_sets = islice(_subsets_by_size(self.gangs), _GANG_SETS_TRIED)
        yield from filter(self._might_do, small_sets)
        if 2 ** len(self.gangs) > _GANG_SETS_TRIED:
            yield from self._large_gang_sets()

    def _large_gang_sets(self) -> list[list[Unit]]:
        """Where there are too many sets to try: the smallest gang that is enough, or many small."""
        one = islice(filter(self._might_do, ([unit] for unit in self.gangs)), 1)
        many = self._needed(self.all_gangs(), self._without_singles, self._single_uids)
        return sorted(chain(one, filter(None, [many])), key=lambda each: len(_pods(each)))

    def all_gangs(self) -> list[Unit]:
        """As many as the budgets allow together."""
        tally, allowed = Tally(self.prey), []
        for unit in self.gangs:
            if tally.allows(unit, alone=False):
                tally.draw(unit, alone=False)
                allowed.append(unit)
        return allowed

    def complete(self, gangs: list[Unit]) -> list[Pod] | None:
        """These gangs and the singles that it takes beside them, less any that can be spared."""
        tally, whole = Tally(self.prey), _pods(gangs)
        tally.draw(whole, alone=False)
        gone = {pod.uid for pod in whole}
        singles = {
            row: [p for p in pods if p.uid not in gone] for row, pods in self.singles.items()
        }
        free = self.free.without(whole)
        best_case = free.without(_pods(singles.values()))
        capacities = [kind.capacity(best_case) for kind in self.demand.kinds]
        options = []
        for nodes in self._scopes(free, capacities):
            cleared = clear(
                self.demand, free, [each * nodes for each in capacities], singles, tally
            )
            options.append(self._needed([*((pod,) for pod in cleared), *gangs], self.free))
        if not any(options):  # Unlike members, or minResources, can defeat clearing by node.
            options = [self._needed([*_within(tally, singles.values()), *gangs], self.free)]
        return min((_pods(units) for units in options if units), key=_cost, default=None)

    def _might_do(self, gangs: list[Unit]) -> bool:
        pods = _pods(gangs)
        free = self._without_singles.without(p for p in pods if p.uid not in self._single_uids)
        return Tally(self.prey).allows(pods, alone=False) and bool(place(self.demand, free))

    def _needed(
        self, units: list[Unit], free: Free, gone: frozenset[str] | set[str] = frozenset()
    ) -> list[Unit] | None:
        """Those of the units that the gang cannot do without, sparing the later ones first."""

        def rest(units: Iterable[Unit]) -> list[Pod]:
            return [pod for pod in _pods(units) if pod.uid not in gone]

        def suffices(count: int) -> bool:
            return place(self.demand, free.without(rest(units[:count]))) is not None

        count = bisect_left(range(len(units) + 1), True, key=suffices)
        if count > len(units):
            return None
        trial, needed = free.without(rest(units[:count])), []
        for unit in reversed(units[:count]):
            trial.vacate(rest([unit]), -1)
            if place(self.demand, trial) is None:
                trial.vacate(rest([unit]))
                needed.append(unit)
        return needed[::-1]

    def _scopes(self, free: Free, best_capacities: Sequence[Column]) -> list[Mask]:
        """With a required topology, the domains that could take the gang and lack the least."""
        demand, nodes, key = self.demand, free.nodes, self.demand.topology.required
        if not key:
            return [nodes.everywhere()]
        then = Domains(key, nodes, demand, best_capacities)
        now = Domains(key, nodes, demand, [kind.capacity(free) for kind in demand.kinds])
        nearest = sorted(then.required(), key=lambda domain: -now.holds[domain])
        return [then.nodes(domain) for domain in nearest[:_DOMAINS_COMPARED]]

    def _in_the_way(self, best_case: Free) -> Iterator[tuple[int, list[Pod]]]:
        """By row, the outranked pods that take something which the gang lacks there."""
        demand, free = self.demand, self.free
        wanted: dict[str, np.ndarray] = {}
        for kind in demand.kinds:
            members = np.minimum(kind.capacity(best_case), kind.count).astype(np.float64)
            for name, amount in needs(kind.shape):
                wanted[name] = wanted.get(name, 0) + members * amount
        scarce = {name: (each > 0) & (each > free[name]) for name, each in wanted.items()}
        pooled = (name for debt in free.debts for name in debt.amounts if name in wanted)
        for name in chain(pooled, dict(demand.resources)):
            scarce[name] = free.nodes.everywhere()
        takes_any = cache(_takes_any)
        for row in np.flatnonzero(np.any(list(scarce.values()), axis=0)).tolist():
            names = frozenset(name for name, nodes in scarce.items() if nodes[row])
            yield row, self.prey.on(free.nodes.names[row], takes_any(names))


def _takes_any(resources: frozenset[str]) -> Callable[[Shape], bool]:
    return cache(lambda shape: any(name in resources for name, _ in needs(shape)))


def _within(tally: Tally, tenants: Iterable[Sequence[Pod]]) -> list[Unit]:
    """As many as the quotas allow, the most expendable first."""
    tally, allowed = tally.copy(), list[Unit]()
    for pod in sorted(_pods(tenants), key=expendability):
        if tally.allows([pod]):
            tally.draw([pod])
            allowed.append((pod,))
    return allowed


def _subsets_by_size(units: Sequence[Unit]) -> Iterator[list[Unit]]:
    """Every subset of units that are sorted by size, those of the fewest pods first."""
    heap: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    while heap:
        _, chosen = heappop(heap)
        yield [units[index] for index in chosen]
        following = chosen[-1] + 1 if chosen else 0
        if following < len(units):
            for more in {(*chosen, following), (*chosen[:-1], following)}:
                heappush(heap, (sum(len(units[index]) for index in more), more))


def _pods(units: Iterable[Sequence[Pod]]) -> list[Pod]:
    # A pod that names two gangs is in two units.
    return list({pod.uid: pod for unit in units for pod in unit}.values())


def _cost(pods: Sequence[Pod]) -> tuple[int, tuple[int, int, str]]:
    return len(pods), max(map(expendability, pods))
