"""Choosing victims for a whole gang. Nothing is evicted here.

Pods that can go alone come first. Whole gangs are added only if those are not enough, the fewest
pods first. Every choice is checked by placing the gang, and has no victim to spare.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from extender.core.api.records import Pod
from extender.core.fit.free import Free
from extender.core.fit.shortage import InTheWay, contested, far_blockers
from extender.core.placement.demand import Demand
from extender.core.placement.domains import nearest_scopes
from extender.core.placement.place import place
from extender.core.placement.strategy import least_blocked
from extender.core.preemption.candidates import Candidates, Tally, expendability
from extender.core.preemption.node_victims import victims_by_node

Unit: TypeAlias = tuple[Pod, ...]
"""Pods that go together."""

_GANG_SETS_TRIED = 256
_GANG_SETS_COMPLETED = 16
_DOMAINS_COMPARED = 16


def choose_victims(
    demand: Demand, free: Free, best_case: Free, candidates: Candidates
) -> list[Pod] | None:
    """`best_case` is the view with every displaceable pod gone."""
    choice = _Choice(demand, free, best_case, candidates)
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
    def __init__(self, demand: Demand, free: Free, best_case: Free, candidates: Candidates) -> None:
        self.demand, self.free, self.candidates = demand, free, candidates
        self.singles: dict[int, list[Pod]] = {}
        """By node row, the pods that could go alone."""
        gangs: dict[str, Unit] = {}
        untouched = Tally(candidates)
        for row, pods in self._in_the_way(best_case):
            self.singles[row] = [pod for pod in pods if untouched.allows([pod])]
            units = (unit for pod in pods for unit in candidates.groups_with(pod) if unit)
            gangs.update((unit[0].uid + unit[-1].uid, unit) for unit in units)
        self.gangs = sorted(gangs.values(), key=_cost)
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
        tally, allowed = Tally(self.candidates), []
        for unit in self.gangs:
            if tally.allows(unit, alone=False):
                tally.draw(unit, alone=False)
                allowed.append(unit)
        return allowed

    def complete(self, gangs: list[Unit]) -> list[Pod] | None:
        """These gangs and the singles that it takes beside them, less any that can be spared."""
        tally, whole = Tally(self.candidates), _pods(gangs)
        tally.draw(whole, alone=False)
        gone = {pod.uid for pod in whole}
        singles = {
            row: [p for p in pods if p.uid not in gone] for row, pods in self.singles.items()
        }
        free = self.free.without(whole)
        best_case = free.without(_pods(singles.values()))
        capacities = self.demand.capacities(best_case)
        options = []
        for nodes in islice(nearest_scopes(self.demand, free, capacities), _DOMAINS_COMPARED):
            alone = victims_by_node(
                self.demand, free, [each * nodes for each in capacities], singles, tally
            )
            options.append(self._needed([*((pod,) for pod in alone), *gangs], self.free))
        if not any(options) and not all(each.shape.is_plain for each in self.demand.pod_sets):
            around = self._around_a_layout(free, _pods(_within(tally, singles.values())))
            options = [self._needed([*_within(tally, [around]), *gangs], self.free)]
        if not any(options):  # Unlike members, or minResources, can defeat going by node.
            options = [self._needed([*_within(tally, singles.values()), *gangs], self.free)]
        return min((_pods(units) for units in options if units), key=_cost, default=None)

    def _around_a_layout(self, free: Free, singles: list[Pod]) -> list[Pod]:
        """Who is in the way of one layout, which spares the higher priorities if it can."""
        demand = self.demand
        for priority in sorted({pod.priority for pod in singles}):
            gone = [pod for pod in singles if expendability(pod)[0] <= priority]
            then = free.without(gone)
            layout = place(demand, then, least_blocked(demand, free, then))
            if layout is not None:
                nodes = {name for rows in layout for name in free.nodes.names_at(rows)}
                pairs = zip(demand.pod_sets, layout, strict=True)
                far = {p.uid for each, rows in pairs for p in far_blockers(each.shape, free, rows)}
                return [pod for pod in gone if pod.node in nodes or pod.uid in far]
        return []

    def _might_do(self, gangs: list[Unit]) -> bool:
        pods = _pods(gangs)
        free = self._without_singles.without(p for p in pods if p.uid not in self._single_uids)
        return Tally(self.candidates).allows(pods, alone=False) and bool(place(self.demand, free))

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
            trial.put_back(rest([unit]))
            if place(self.demand, trial) is None:
                trial.remove(rest([unit]))
                needed.append(unit)
        # Where a pod's staying can help, sparing one may have made another needless.
        if self.demand.has_ties and len(needed) < count:
            return self._needed(needed[::-1], free, gone)
        return needed[::-1]

    def _in_the_way(self, best_case: Free) -> Iterator[tuple[int, list[Pod]]]:
        """By row, the candidates that have something which the gang lacks there."""
        wanted = (
            (each.shape, np.minimum(each.capacity(best_case), each.count))
            for each in self.demand.pod_sets
        )
        nodes = self.free.nodes
        takers = dict(contested(wanted, self.demand.resources, self.free))
        far = [pod for each in self.demand.pod_sets for pod in far_blockers(each.shape, self.free)]
        uids = {pod.uid for pod in far}
        for row in sorted({*takers, *nodes.rows(pod.node for pod in far).tolist()}):
            in_the_way = _either(takers.get(row), uids) if uids else takers[row]
            yield row, self.candidates.on(nodes.names[row], in_the_way)


def _either(takes_it: InTheWay | None, blockers: set[str]) -> InTheWay:
    return lambda pod: pod.uid in blockers or (takes_it is not None and takes_it(pod))


def _within(tally: Tally, pods: Iterable[Sequence[Pod]]) -> list[Unit]:
    """As many as the allowances permit, the most expendable first."""
    tally, allowed = tally.copy(), list[Unit]()
    for pod in sorted(_pods(pods), key=expendability):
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
