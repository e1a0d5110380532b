"""Choosing victims for a whole gang. Nothing is evicted here.

Pods that can go alone come first. Whole gangs are added only if those are not enough, the cheapest
first. Every choice is checked by placing the gang, and has no victim to spare.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain, islice
from typing import TypeAlias

from extender.core.api.records import Pod
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.shortage import Contested, InTheWay, far_blockers
from extender.core.placement.demand import Demand
from extender.core.placement.domains import nearest_scopes
from extender.core.placement.place import fits, place
from extender.core.placement.strategy import least_blocked
from extender.core.preemption.candidates import Candidates, Tally, expendability
from extender.core.preemption.grounds import Reclaim
from extender.core.preemption.node_victims import victims_by_node

Unit: TypeAlias = tuple[Pod, ...]
"""Pods that go together."""

_GANG_SETS_TRIED = 256
_NODES_TRIED = 50_000
"""Each try looks at every node, so a large cluster gets fewer."""
_GANG_SETS_COMPLETED = 16
_DOMAINS_COMPARED = 16


def choose_victims(
    demand: Demand, free: Free, candidates: Candidates, contested: Contested, nodes: Mask
) -> list[Pod] | None:
    """Among the pods on these nodes, their gangs, and those that repel a member."""
    choice = _Choice(
        demand, free, candidates, _in_the_way(demand, free, candidates, contested, nodes)
    )
    options: list[list[Pod]] = []
    fewest = 0
    for gangs in islice(choice.gang_sets(), _GANG_SETS_COMPLETED):
        if options and choice.weight(gangs) > fewest:
            break
        if victims := choice.complete(gangs):
            options.append(victims)
            # A reclaim goes by the work that is lost. By priority, a gang goes only if it must.
            by_work = isinstance(candidates.grounds, Reclaim)
            fewest = min(map(candidates.weight, options)) if by_work else choice.weight(gangs)
    return min(options, key=choice.cost) if options else choice.complete(choice.all_gangs())


class _Choice:
    def __init__(
        self,
        demand: Demand,
        free: Free,
        candidates: Candidates,
        by_row: Iterable[tuple[int, list[Pod]]],
    ) -> None:
        self.demand, self.free, self.candidates = demand, free, candidates
        self.singles: dict[int, list[Pod]] = {}
        """By node row, the pods that could go alone."""
        gangs: dict[str, Unit] = {}
        untouched = Tally(candidates)
        for row, pods in by_row:
            self.singles[row] = [pod for pod in pods if untouched.allows([pod])]
            units = (unit for pod in pods for unit in candidates.groups_with(pod) if unit)
            gangs.update((f"{unit[0].uid} {unit[-1].uid} {len(unit)}", unit) for unit in units)
        self.gangs = sorted(gangs.values(), key=self.cost)
        singles = pods_in(self.singles.values())
        self._single_uids = {pod.uid for pod in singles}
        self._without_singles = free.without(singles)

    def weight(self, units: Iterable[Unit]) -> int:
        return self.candidates.weight(pods_in(units))

    def cost(self, pods: Sequence[Pod]) -> tuple[int, tuple[int, int, str]]:
        return self.candidates.weight(pods), max(map(expendability, pods))

    def gang_sets(self) -> Iterator[list[Unit]]:
        """Sets of whole gangs that might be enough along with the singles, the smaller first."""
        tries = min(max(_NODES_TRIED // len(self.free.nodes), 8), _GANG_SETS_TRIED)
        small_sets = islice(
            _subsets_by_weight(self.gangs, [self.weight([each]) for each in self.gangs]), tries
        )
        yield from filter(self._might_do, small_sets)
        if 2 ** len(self.gangs) > tries:
            yield from self._large_gang_sets()

    def _large_gang_sets(self) -> list[list[Unit]]:
        """Where there are too many sets to try: the smallest gang that is enough, or many small."""
        one = islice(filter(self._might_do, ([unit] for unit in self.gangs)), 1)
        many = needed(self.demand, self.all_gangs(), self._without_singles, self._single_uids)
        return sorted(chain(one, filter(None, [many])), key=self.weight)

    def all_gangs(self) -> list[Unit]:
        """As many as the budgets allow together."""
        tally, allowed, gone = Tally(self.candidates), [], set[str]()
        for unit in self.gangs:
            rest = [pod for pod in unit if pod.uid not in gone]
            is_allowed = tally.allows(rest, alone=False)
            if is_allowed and self.candidates.split_no_gang(unit, beside=gone):
                tally.draw(rest, alone=False)
                gone.update(pod.uid for pod in unit)
                allowed.append(unit)
        return allowed

    def complete(self, gangs: list[Unit]) -> list[Pod] | None:
        """These gangs and the singles that it takes beside them, less any that can be spared."""
        tally, whole = Tally(self.candidates), pods_in(gangs)
        tally.draw(whole, alone=False)
        gone = {pod.uid for pod in whole}
        singles = {
            row: [p for p in pods if p.uid not in gone] for row, pods in self.singles.items()
        }
        free = self.free.without(whole)
        best_case = free.without(pods_in(singles.values()))
        capacities = self.demand.capacities(best_case)
        options = []
        nearest = islice(nearest_scopes(self.demand, free, capacities), _DOMAINS_COMPARED)
        for nodes in chain(self._compact_scopes(free, best_case), nearest):
            alone = victims_by_node(
                self.demand,
                free,
                self.demand.confined(capacities, self.demand.main, nodes),
                singles,
                tally,
            )
            options.append(needed(self.demand, [*((pod,) for pod in alone), *gangs], self.free))
        is_plain = all(each.shape.is_plain for each in self.demand.pod_sets)
        if not any(options) and (self.demand.is_divided or not is_plain):
            around = self._around_a_layout(free, pods_in(_within(tally, singles.values())))
            options = [needed(self.demand, [*_within(tally, [around]), *gangs], self.free)]
        if not any(options):  # Unlike members, or minResources, can defeat going by node.
            options = [needed(self.demand, [*_within(tally, singles.values()), *gangs], self.free)]
        found = (pods_in(units) for units in options if units)
        return min(filter(self.candidates.split_no_gang, found), key=self._demerit, default=None)

    def _compact_scopes(self, free: Free, best_case: Free) -> Iterator[Mask]:
        """The preferred domains that the gang would take if every single were gone."""
        demand, level = self.demand, self.demand.root.level
        strategy = least_blocked(demand, free, best_case)
        if level.preferences and (layout := place(demand, best_case, strategy)):
            used = free.nodes.named(n for rows in layout for n in free.nodes.names_at(rows))
            yield free.nodes.sharing_a_domain(level.preferred, used)

    def _demerit(self, pods: Sequence[Pod]) -> tuple[int, tuple[int | str, ...]]:
        """The victims' age counts for less than a preference, whose scope is tried first."""
        weight, dearest = self.cost(pods)
        return weight, dearest[:1] if self.demand.root.level.preferences else dearest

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
        pods = pods_in(gangs)
        free = self._without_singles.without(p for p in pods if p.uid not in self._single_uids)
        is_allowed = Tally(self.candidates).allows(pods, alone=False)
        return is_allowed and self.candidates.split_no_gang(pods) and fits(self.demand, free)


def needed(
    demand: Demand, units: list[Unit], free: Free, gone: frozenset[str] | set[str] = frozenset()
) -> list[Unit] | None:
    """Those of the units that the gang cannot do without, sparing the later ones first."""

    def rest(units: Iterable[Unit]) -> list[Pod]:
        return [pod for pod in pods_in(units) if pod.uid not in gone]

    def suffices(count: int) -> bool:
        return fits(demand, free.without(rest(units[:count])))

    count = bisect_left(range(len(units) + 1), True, key=suffices)
    if count > len(units):
        return None
    trial, kept = free.without(rest(units[:count])), []
    units = _widest(units[:count])
    count = len(units)
    for unit in reversed(units):
        trial.put_back(rest([unit]))
        if not fits(demand, trial):
            trial.remove(rest([unit]))
            kept.append(unit)
    # Where a pod's staying can help, sparing one may have made another needless.
    if demand.has_ties and len(kept) < count:
        return needed(demand, kept[::-1], free, gone)
    return kept[::-1]


def _widest(units: Sequence[Unit]) -> list[Unit]:
    """Without a sub-group or a spare member whose whole gang is among them."""
    largest = {pod.uid: unit for unit in sorted(units, key=len) for pod in unit}
    return [unit for unit in units if any(largest[pod.uid] is unit for pod in unit)]


def _in_the_way(
    demand: Demand, free: Free, candidates: Candidates, contested: Contested, nodes: Mask
) -> Iterator[tuple[int, list[Pod]]]:
    """By row, the candidates that have something which the gang lacks there."""
    far = [pod for each in demand.pod_sets for pod in far_blockers(each.shape, free)]
    uids = {pod.uid for pod in far}
    for row in (
        ((nodes & contested.nodes) | free.nodes.named(p.node for p in far)).nonzero()[0].tolist()
    ):
        takes_it = contested.in_the_way(row)
        yield (
            row,
            candidates.on(free.nodes.names[row], _either(takes_it, uids) if uids else takes_it),
        )


def _either(takes_it: InTheWay, blockers: set[str]) -> InTheWay:
    return lambda pod: pod.uid in blockers or takes_it(pod)


def _within(tally: Tally, pods: Iterable[Sequence[Pod]]) -> list[Unit]:
    """As many as the allowances permit, the most expendable first."""
    tally, allowed = tally.copy(), list[Unit]()
    for pod in sorted(pods_in(pods), key=lambda pod: (tally.weight([pod]), expendability(pod))):
        if tally.allows([pod]):
            tally.draw([pod])
            allowed.append((pod,))
    return allowed


def _subsets_by_weight(units: Sequence[Unit], weights: Sequence[int]) -> Iterator[list[Unit]]:
    """Every subset of units that are sorted by weight, the lightest first."""
    heap: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    while heap:
        _, chosen = heappop(heap)
        yield [units[index] for index in chosen]
        following = chosen[-1] + 1 if chosen else 0
        if following < len(units):
            for more in {(*chosen, following), (*chosen[:-1], following)}:
                heappush(heap, (sum(weights[index] for index in more), more))


def pods_in(units: Iterable[Sequence[Pod]]) -> list[Pod]:
    # A pod that names two gangs is in two units.
    return list({pod.uid: pod for unit in units for pod in unit}.values())
