"""Keeping a gang together: the sets of nodes to try, best first.

A domain is the nodes that share a value of one label. A node without the label is in none.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from extender.core.api.records import Topology
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.nodes import Nodes
from extender.core.placement.demand import Demand, Layout

_SINGLE_DOMAIN_TRIES = 16


class Domains:
    """The domains of one label, as far as a demand can use them."""

    def __init__(self, key: str, nodes: Nodes, demand: Demand, capacities: Sequence[Column]):
        grouping = nodes.by_label(key)
        self._of_row = grouping.of_row
        self._need = demand.need
        size = len(grouping.codes)
        room = np.array([np.bincount(self._of_row, each, size) for each in capacities])
        self._unlabelled = grouping.codes.get(None)
        if self._unlabelled is not None:
            room[:, self._unlabelled] = 0
        self._usable = np.zeros(size, bool)
        for constraints in demand.constraints:
            self._usable[self._of_row[nodes.allowed(constraints)]] = True
        counts = np.array([[kind.count] for kind in demand.kinds])
        self.holds: Column = np.minimum(room, counts).sum(axis=0).astype(np.int64)
        """At most this many members; exact if they are alike."""
        self._roominess = (room / counts).min(axis=0)
        self.anchored: list[int] = np.unique(
            self._of_row[nodes.in_domains_of(key, demand.anchors)]
        ).tolist()

    def nodes(self, *domains: int) -> Mask:
        chosen = np.zeros(len(self.holds), bool)
        chosen[list(domains)] = True
        return chosen[self._of_row]

    def tightest_first(self, members: int) -> list[int]:
        """The domains that may hold this many members."""
        large = np.flatnonzero(self.holds >= max(members, 1))
        return list(large[np.argsort(self._roominess[large], kind="stable")].tolist())

    def largest(self) -> Mask:
        """The domain that holds the most members, of those that the gang may use."""
        usable = self.anchored or np.flatnonzero(self._usable).tolist()
        choices = [domain for domain in usable if domain != self._unlabelled]
        return self.nodes(*sorted(choices, key=lambda domain: -self.holds[domain])[:1])

    def required(self) -> list[int]:
        """Each domain that might take the whole gang: where it already is, if it is anywhere."""
        large = self.tightest_first(self._need)
        return [domain for domain in large if domain in self.anchored] if self.anchored else large

    def fewest(self, place_within: Callable[[Mask], Layout | None]) -> Layout | None:
        """A layout in as few domains as can be found, counting those that the gang is in."""
        by_size = np.argsort(-self.holds, kind="stable").tolist()
        others = [each for each in by_size if self.holds[each] and each not in self.anchored]

        def with_largest(count: int, *more: int) -> Layout | None:
            return place_within(self.nodes(*self.anchored, *others[:count], *more))

        count = bisect_left(range(len(others) + 1), True, key=lambda n: bool(with_largest(n)))
        if not 0 < count <= len(others):
            return None if count else with_largest(0)
        # The last domain need not be the largest that is left: take the tightest that will do.
        taken = {*self.anchored, *others[: count - 1]}
        missing = self._need - int(self.holds[list(taken)].sum())
        last = [each for each in self.tightest_first(missing) if each not in taken]
        layouts = (with_largest(count - 1, each) for each in last[:_SINGLE_DOMAIN_TRIES])
        return next(filter(None, layouts), None) or with_largest(count)


def beside(topology: Topology, anchors: Sequence[str], nodes: Nodes) -> Mask:
    """The nodes that a member can use without taking its gang into another domain."""
    mask = nodes.everywhere()
    for key in filter(None, (topology.required, topology.preferred)):
        mask &= nodes.in_domains_of(key, anchors)
    return mask
