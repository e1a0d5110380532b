"""Which domains to try for a demand, best first."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.placement.demand import Demand, Layout, Part
from extender.core.placement.totals import add_up

_SINGLE_DOMAIN_TRIES = 16


def scopes(
    demand: Demand, free: Free, capacities: Sequence[Column], part: Part | None = None
) -> Iterator[Sequence[Column]]:
    """The capacities within each domain that the gang, or this part of it, could have."""
    part = part or demand.root
    if not part.level.required:
        yield capacities
        return
    domains = Domains(part.level.required, demand, part, free, capacities)
    large = np.array(domains.large_enough(), np.int64)
    if len(part.pod_sets) > 1 and len(large):
        of_row = free.nodes.by_label(part.level.required).of_row
        large = large[add_up(demand, part, free, capacities, of_row)[large]]
    for domain in large.tolist():
        yield demand.confined(capacities, part, domains.nodes(domain))


def has_a_scope(demand: Demand, free: Free) -> bool:
    """For like members, whether they fit."""
    capacities = demand.capacities(free)
    if not demand.is_met_by(demand.reach(capacities)):
        return False
    return not demand.root.level.required or bool(
        _required(demand, free, capacities).large_enough()
    )


def easy_scopes(
    demand: Demand, free: Free, capacities: Sequence[Column]
) -> Iterator[Sequence[Column]]:
    """Those of the gang's required domains in which members fit if each takes the first room.

    All domains are tried at once, which costs about as much as trying one.
    """
    domains = _required(demand, free, capacities)
    of_row = free.nodes.by_label(demand.root.level.required).of_row
    order = of_row.argsort(kind="stable")
    firsts = np.searchsorted(of_row[order], of_row[order])
    trial, counts = free.trial(), demand.choose(demand.reach(capacities))
    is_easy = np.ones(len(domains.holds), bool)
    for index in demand.hardest_first(counts, capacities):
        shape, count = demand.pod_sets[index].shape, counts[index]
        room = np.minimum(np.minimum(capacities[index], trial.space(shape)), count)[order]
        before = room.cumsum() - room
        taken = np.clip(count - (before - before[firsts]), 0, room)
        is_easy &= np.bincount(of_row[order], taken, len(is_easy)) >= count
        trial.lift(shape, order.repeat(taken * is_easy[of_row[order]]), -1)
    for domain in filter(is_easy.item, domains.large_enough()):
        yield from scopes(
            demand, free, demand.confined(capacities, demand.root, domains.nodes(domain))
        )


def nearness(demand: Demand, free: Free, best_capacities: Sequence[Column]) -> Column:
    """For each node, the place of its domain among the `nearest_scopes`."""
    if not demand.main.level.required:
        return free.nodes.filled(0)
    then, nearest = _nearest(demand, free, best_capacities)
    places = np.full(len(then.holds), len(nearest))
    places[nearest] = np.arange(len(nearest))
    return places[free.nodes.by_label(demand.main.level.required).of_row]


def best_scope(demand: Demand, free: Free, capacities: Sequence[Column]) -> Mask:
    """The nodes on which the gang comes nearest to fitting, if possible where it ever could."""
    if not demand.main.level.required:
        return free.nodes.everywhere()
    empty = free.emptied()
    possible = _required(demand, empty, demand.capacities(empty)).large_enough()
    return _required(demand, free, capacities).largest(among=possible)


def possible_scope(demand: Demand, free: Free, capacities: Sequence[Column]) -> Mask:
    """The nodes of every domain that could take the gang; failing that, of the nearest to it."""
    if not demand.main.level.required:
        return free.nodes.everywhere()
    domains = _required(demand, free, capacities)
    large = domains.large_enough()
    return domains.nodes(*large) if large else domains.largest()


def nearest_scopes(demand: Demand, free: Free, best_capacities: Sequence[Column]) -> Iterator[Mask]:
    """The nodes of each domain that could take the gang at best; the nearest to it now first."""
    if not demand.main.level.required:
        return iter([free.nodes.everywhere()])
    then, nearest = _nearest(demand, free, best_capacities)
    return map(then.nodes, nearest)


def _nearest(demand: Demand, free: Free, best: Sequence[Column]) -> tuple["Domains", list[int]]:
    then, now = _required(demand, free, best), _required(demand, free, demand.capacities(free))
    return then, sorted(then.large_enough(), key=(-now.holds).item)


def _required(demand: Demand, free: Free, capacities: Sequence[Column]) -> "Domains":
    return Domains(demand.main.level.required, demand, demand.main, free, capacities)


class Domains:
    """The domains of one label, as far as one part of a demand can use them."""

    def __init__(
        self, key: str, demand: Demand, part: Part, free: Free, capacities: Sequence[Column]
    ) -> None:
        grouping, merged = free.nodes.by_label(key), demand.merged(part, capacities)
        pod_sets = [each for each, _ in merged]
        self._of_row = grouping.of_row
        self._minimum = part.minimum
        free.meter.spend_on_columns(16 + 3 * len(pod_sets), len(free.nodes))
        size = len(grouping.codes)
        room = np.array([np.bincount(self._of_row, each, size) for _, each in merged])
        self._unlabelled = grouping.codes.get(None)
        if self._unlabelled is not None:
            room[:, self._unlabelled] = 0
        counts = np.array([[each.count] for each in pod_sets])
        self.holds: Column = np.minimum(room, counts).sum(axis=0).astype(np.int64)
        """At most this many members; exact if they are alike."""
        self._roominess = (room / np.maximum(counts, 1)).min(axis=0)
        self._free, self._constraints = free, {each.shape.constraints for each in pod_sets}
        near = (
            self._of_row[part.level.around_anchors(key, free.nodes)] if part.level.anchors else ()
        )
        self._anchored: list[int] = sorted(set(map(int, near)))

    def nodes(self, *domains: int) -> Mask:
        chosen = np.zeros(len(self.holds), bool)
        chosen[list(domains)] = True
        return chosen[self._of_row]

    def largest(self, among: Sequence[int] = ()) -> Mask:
        """The domain that holds the most members, of those that they may use."""
        allowed = np.logical_or.reduce([self._free.allowed(each) for each in self._constraints])
        usable = self._anchored or among or np.bincount(self._of_row, allowed).nonzero()[0].tolist()
        choices = [domain for domain in usable if domain != self._unlabelled]
        return self.nodes(max(choices, key=self.holds.item)) if choices else self.nodes()

    def large_enough(self) -> list[int]:
        """Each domain that might take the minimum: where members already are, if anywhere."""
        large = self._tightest_first(self._minimum)
        return [domain for domain in large if domain in self._anchored] if self._anchored else large

    def fewest(self, place_within: Callable[[Mask], Layout | None]) -> Layout | None:
        """A layout in as few domains as can be found, counting those that members are in."""
        by_size = np.argsort(-self.holds, kind="stable").tolist()
        others = [each for each in by_size if self.holds[each] and each not in self._anchored]

        def with_largest(count: int, *more: int) -> Layout | None:
            return place_within(self.nodes(*self._anchored, *others[:count], *more))

        count = bisect_left(range(len(others) + 1), True, key=lambda n: bool(with_largest(n)))
        if not 0 < count <= len(others):
            return None if count else with_largest(0)
        # The last domain need not be the largest that is left: take the tightest that will do.
        taken = {*self._anchored, *others[: count - 1]}
        missing = self._minimum - int(self.holds[list(taken)].sum())
        last = [each for each in self._tightest_first(missing) if each not in taken]
        layouts = (with_largest(count - 1, each) for each in last[:_SINGLE_DOMAIN_TRIES])
        return next(filter(None, layouts), None) or with_largest(count)

    def _tightest_first(self, members: int) -> list[int]:
        """The domains that may hold this many members."""
        large = np.flatnonzero(self.holds >= max(members, 1))
        return list(large[np.argsort(self._roominess[large], kind="stable")].tolist())
