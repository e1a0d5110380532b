"""The room as one pod or gang sees it, on which placements are tried and then thrown away.

A view is good until the room or the reservations change. Nothing done to it reaches them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from extender.core.api.records import Amounts, Constraints, Pod, Shape
from extender.core.fit import rules
from extender.core.fit.ledger import Column, Ledger, Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.presence import Added, Gone, Presence, Removed, Selection
from extender.core.fit.rule import Exclusion
from extender.core.fit.rules import takes
from extender.core.fit.stock import Pools, Stock
from extender.core.fit.surplus import AMOUNTS_OF, SURPLUS, Surplus

FULL = 1000
"""The fullness of a node that has nothing left."""

# No gang is larger, and sums of capacities stay far from overflowing.
_MAX_CAPACITY = 2**31


class Unused(NamedTuple):
    """Unused `minResources`: room that must stay free on these nodes taken together."""

    nodes: Mask
    amounts: Mapping[str, int]


class Free:
    def __init__(
        self,
        nodes: Nodes,
        size: Ledger,
        stock: Stock,
        present: Presence,
        taken: Sequence[Ledger] = (),
    ) -> None:
        self.nodes = nodes
        self.stock = stock
        self.present = present
        self.unused: Sequence[Unused] = ()
        self._size = size
        self._taken = taken
        self._given: Sequence[Ledger] = ()
        self._columns: dict[str, Column] = {}

    def __getitem__(self, resource: str) -> Column:
        """What is left on each node; negative where it is overbooked."""
        column = self._columns.get(resource)
        if column is None:
            column = self._columns[resource] = self.size(resource).copy()
            for ledger in self._taken:
                if resource in ledger.columns:
                    column -= ledger.columns[resource]
                for name in ledger.surpluses:
                    if Surplus.named(name).resource == resource:
                        column -= ledger.columns[name] * self._surplus(name)
            for ledger in self._given:
                if resource in ledger.columns:
                    column += ledger.columns[resource]
        return column

    def size(self, resource: str) -> Column:
        column = self._size.columns.get(resource)
        if column is not None:
            return column
        pools = self.stock(resource)
        if pools is not None and not pools.is_shared:
            return pools.by_node
        return np.full(len(self.nodes), rules.made_up_size(resource), np.int64)

    def used(self, resource: str) -> Column:
        return self.size(resource) - self[resource]

    def left(self, resource: str) -> Column:
        """What each node can still draw on, if need be together with others."""
        pools = self.stock(resource)
        return pools.left(self.used(resource)) if pools and pools.is_shared else self[resource]

    # Other views.

    def trial(self) -> Self:
        trial = copy(self)
        trial._detach()
        return trial

    def without_all(self, selection: Selection, taken: Ledger) -> Self:
        """The view if these pods, which take that room, were gone."""
        trial = self.trial()
        trial._give(taken)
        trial.present.change(Gone(selection))
        return trial

    def without(self, pods: Iterable[Pod]) -> Self:
        """The view if these bound pods were gone."""
        trial = self.trial()
        trial.remove(pods)
        return trial

    # Changing this one.

    def add(self, shape: Shape, rows: Column, times: int = 1) -> None:
        """Put one pod on each mention of a row."""
        self.lift(shape, rows, -times)
        if not shape.is_plain:
            self.present.change(Added(shape, rows, times))

    def lift(self, shape: Shape, rows: Column, times: int = 1) -> None:
        """Give back reserved room."""
        for resource, amount in takes(shape):
            np.add.at(self[resource], rows, amount * times)
        for resource, more in self.surpluses(shape).items() if shape.resolved else ():
            np.add.at(self[resource], rows, more[rows] * times)

    def remove(self, pods: Iterable[Pod], times: int = 1) -> None:
        pods = list(pods)
        self.present.change(Removed(pods, times))
        for pod in pods:
            row = self.nodes.row(pod.node)
            if row is not None:
                for resource, amount in takes(pod.shape):
                    self[resource][row] += amount * times

    def put_back(self, pods: Iterable[Pod]) -> None:
        self.remove(pods, -1)

    def keep_free(self, unused: Iterable[Unused]) -> None:
        self.unused = sorted(unused, key=lambda each: each.nodes.tobytes())

    # One pod.

    def allowed(self, constraints: Constraints) -> Mask:
        return rules.allowed(constraints, self.nodes)

    def space(self, shape: Shape) -> Column:
        """How many pods of this shape each node has room for, whatever its constraints say."""
        count = np.full(len(self.nodes), _MAX_CAPACITY, np.int64)
        for resource, amount in takes(shape):
            np.minimum(count, self[resource] // amount, out=count)
        for limit in () if shape.is_plain else rules.limits(shape, self):
            np.minimum(count, limit, out=count)
        return np.maximum(count, 0, out=count)

    def permitted(self, shape: Shape) -> Mask:
        """The nodes that the pod may use if they have room, and if it comes at the right time."""
        mask = self.allowed(shape.constraints)
        for barrier in () if shape.is_plain else rules.barriers(shape, self):
            mask = mask & ~barrier.nodes
        return mask

    def open(self, shape: Shape) -> Mask:
        """The nodes for which now is the right time."""
        mask = self.nodes.everywhere()
        for gate in () if shape.is_plain else rules.gates(shape, self):
            mask &= ~gate.nodes
        return mask

    def capacity(self, shape: Shape) -> Column:
        """At most this many pods of this shape on each node; exact if they have no ties."""
        return self.space(shape) * self.permitted(shape)

    def takes_next(self, shape: Shape) -> Mask:
        """What kube-scheduler would offer one such pod."""
        return (self.capacity(shape) > 0) & self.open(shape)

    def shared_pools(self, shape: Shape) -> dict[str, Pools]:
        """Of the stock that the pod takes from, what several nodes draw on together."""
        found = (
            ((name, self.stock(name)) for name, _ in shape.resolved.takes) if shape.resolved else ()
        )
        return {name: pools for name, pools in found if pools and pools.is_shared}

    def surpluses(self, shape: Shape) -> dict[str, Column]:
        """What the pod takes on each node beyond what it takes on all."""
        more: dict[str, Column] = {}
        for name, times in shape.resolved.takes if shape.resolved else ():
            if name.startswith(SURPLUS):
                resource = Surplus.named(name).resource
                more[resource] = more.get(resource, 0) + self._surplus(name) * times
        return more

    def bears(self, shape: Shape) -> Mask:
        """Where a pod of this shape may stay. Its room is in the view, but it is not present."""
        has_room: Mask = np.all([self.left(resource) >= 0 for resource, _ in takes(shape)], axis=0)
        return has_room & self.permitted(shape)

    def is_overdrawn_by(self, ledger: Ledger) -> bool:
        """Whether some of this room, which is in the view already, is not there."""
        return any((self.left(name)[each > 0] < 0).any() for name, each in ledger.columns.items())

    def exclusions(self, shape: Shape) -> Iterator[Exclusion]:
        yield from rules.exclusions(shape.constraints, self.nodes)
        if not shape.is_plain:
            yield from rules.barriers(shape, self)
            yield from rules.gates(shape, self)

    def fullness(self, shape: Shape) -> Column:
        """0 to FULL for each node: in the devices that the pod asks for, else in cpu or memory."""
        devices = [resource for resource, _ in takes(shape) if rules.is_device(resource)]
        fullness = np.zeros(len(self.nodes))
        for resource in devices or ("cpu", "memory"):
            size = self.size(resource)
            np.maximum(fullness, (size - self[resource]) / np.maximum(size, 1), out=fullness)
        return (np.minimum(fullness, 1) * FULL).astype(np.int64)

    # Nodes taken together.

    def slack(self, nodes: Mask, resource: str) -> int:
        """What is free on these nodes together, less what must stay free on them alone."""
        free = np.maximum(self[resource][nodes], 0).sum(dtype=np.float64)
        within = (each for each in self.unused if not (each.nodes & ~nodes).any())
        return int(free) - sum(each.amounts.get(resource, 0) for each in within)

    def allowances(self, shape: Shape, paid_for: Amounts = ()) -> Iterator[tuple[Mask, int]]:
        """For each unused `minResources` in the way: its nodes, and how many pods they can spare.

        `paid_for` is what the pod may take from its own gang's.
        """
        own = dict(paid_for)
        for nodes, kept in self.unused:
            limits = [
                self.slack(nodes, resource) // (amount - own.get(resource, 0))
                for resource, amount in takes(shape)
                if kept.get(resource) and amount > own.get(resource, 0)
            ]
            if limits:
                yield nodes, min(max(min(limits), 0), _MAX_CAPACITY)

    def exhausted(self, shape: Shape, paid_for: Amounts = ()) -> Mask:
        """Where all the room for such a pod is some gang's unused `minResources`."""
        mask = np.zeros(len(self.nodes), bool)
        for nodes, limit in self.allowances(shape, paid_for):
            if not limit:
                mask |= nodes
        return mask

    def lacking(self, nodes: Mask, amounts: Amounts) -> Amounts:
        """By how much these nodes together fall short of the amounts, with `unused` kept free."""
        around = [nodes, *(each.nodes for each in self.unused if not (nodes & ~each.nodes).any())]
        gaps = (
            (resource, amount - max(min(self.slack(each, resource) for each in around), 0))
            for resource, amount in amounts
        )
        return tuple((resource, gap) for resource, gap in gaps if gap > 0)

    def _surplus(self, name: str) -> Column:
        pools = self.stock(AMOUNTS_OF + name)
        return pools.by_node if pools else np.zeros(len(self.nodes), np.int64)

    def _detach(self) -> None:
        self.present = self.present.copy()
        self._columns = {resource: column.copy() for resource, column in self._columns.items()}

    def _give(self, ledger: Ledger) -> None:
        self._given = [*self._given, ledger]
        for resource in self._columns.keys() & ledger.columns.keys():
            self._columns[resource] += ledger.columns[resource]
