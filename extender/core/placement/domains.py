"""Which domains to try for a demand, best first."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.placement.demand import Demand, Layout, Part

_SINGLE_DOMAIN_TRIES = 16


def scopes(demand: Demand, free: Free, capacities: Sequence[Column]) -> Iterator[Sequence[Column]]:
    """The capacities within each choice of a domain for every part that requires one."""

    def confine(parts: Sequence[Part], so_far: Sequence[Column]) -> Iterator[Sequence[Column]]:
        if not parts:
            yield so_far
            return
        part = parts[0]
        domains = Domains(part.level.required, demand, part, free, so_far)
        for domain in domains.large_enough():
            nodes = domains.nodes(domain)
            confined = [
                each * nodes if i in part.pod_sets else each for i, each in enumerate(so_far)
            ]
            yield from confine(parts[1:], confined)

    return confine([part for part in demand.root.walk() if part.level.required], capacities)


def best_scope(demand: Demand, free: Free) -> Mask:
    """The nodes on which the gang comes nearest to fitting."""
    if not demand.root.level.required:
        return free.nodes.everywhere()
    return _required(demand, free, demand.capacities(free)).largest()


def nearest_scopes(demand: Demand, free: Free, best_capacities: Sequence[Column]) -> Iterator[Mask]:
    """The nodes of each domain that could take the gang at best; the nearest to it now first."""
    if not demand.root.level.required:
        return iter([free.nodes.everywhere()])
    then = _required(demand, free, best_capacities)
    now = _required(demand, free, demand.capacities(free))
    return map(then.nodes, sorted(then.large_enough(), key=lambda domain: -now.holds[domain]))


def _required(demand: Demand, free: Free, capacities: Sequence[Column]) -> "Domains":
    return Domains(demand.root.level.required, demand, demand.root, free, capacities)


class Domains:
    """The domains of one label, as far as one part of a demand can use them."""

    def __init__(
        self, key: str, demand: Demand, part: Part, free: Free, capacities: Sequence[Column]
    ) -> None:
        grouping, pod_sets = free.nodes.by_label(key), [demand.pod_sets[i] for i in part.pod_sets]
        self._of_row = grouping.of_row
        self._minimum = part.minimum
        size = len(grouping.codes)
        room = np.array([np.bincount(self._of_row, capacities[i], size) for i in part.pod_sets])
        self._unlabelled = grouping.codes.get(None)
        if self._unlabelled is not None:
            room[:, self._unlabelled] = 0
        self._usable = np.zeros(size, bool)
        for constraints in {each.shape.constraints for each in pod_sets}:
            self._usable[self._of_row[free.allowed(constraints)]] = True
        counts = np.array([[each.count] for each in pod_sets])
        self.holds: Column = np.minimum(room, counts).sum(axis=0).astype(np.int64)
        """At most this many members; exact if they are alike."""
        self._roominess = (room / np.maximum(counts, 1)).min(axis=0)
        self._anchored: list[int] = np.unique(
            self._of_row[part.level.around_anchors(key, free.nodes)]
        ).tolist()

    def nodes(self, *domains: int) -> Mask:
        chosen = np.zeros(len(self.holds), bool)
        chosen[list(domains)] = True
        return chosen[self._of_row]

    def largest(self) -> Mask:
        """The domain that holds the most members, of those that they may use."""
        usable = self._anchored or np.flatnonzero(self._usable).tolist()
        choices = [domain for domain in usable if domain != self._unlabelled]
        return self.nodes(*sorted(choices, key=lambda domain: -self.holds[domain])[:1])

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
