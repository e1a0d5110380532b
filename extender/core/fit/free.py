"""The room as one pod or gang sees it, on which placements are tried and then thrown away.

A view is good until the room or the reservations change. Nothing done to it reaches them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from extender.core.api.records import Amounts, Constraints, Pod, Shape
from extender.core.fit import rules
from extender.core.fit.caps import Caps
from extender.core.fit.ledger import Column, Given, Ledger, Mask, add_at
from extender.core.fit.meter import Meter
from extender.core.fit.nodes import Nodes
from extender.core.fit.presence import EVERYONE_GONE, Added, Gone, Presence, Removed
from extender.core.fit.rule import Exclusion
from extender.core.fit.rules import takes
from extender.core.fit.stock import Pools, Stock
from extender.core.fit.surplus import AMOUNTS_OF, SURPLUS, Surplus

FULL = 1000
"""The fullness of a node that has nothing left."""

# No gang is larger, and sums of capacities stay far from overflowing.
_MAX_CAPACITY = 2**31
_least = np.minimum.reduce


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
        meter: Meter,
        taken: Sequence[Ledger] = (),
    ) -> None:
        self.nodes = nodes
        self.stock = stock
        self.present = present
        self.meter = meter
        self.unused: Sequence[Unused] = ()
        self.caps: Caps | None = None
        self._size = size
        self._taken = taken
        self._given: Sequence[Given] = ()
        self._columns: dict[str, Column] = {}

    def __getitem__(self, resource: str) -> Column:
        """What is left on each node; negative where it is overbooked."""
        column = self._columns.get(resource)
        if column is None:
            column = self._columns[resource] = self.size(resource).copy()
            self.meter.spend_on_columns(1 + len(self._taken) // 2, len(column))
            for ledger in self._taken:
                if resource in ledger.columns:
                    column -= ledger.columns[resource]
                for name in ledger.surpluses:
                    if Surplus.named(name).resource == resource:
                        column -= ledger.columns[name] * self._surplus(name)
            for given in self._given:
                column += given(resource)
        return column

    def size(self, resource: str) -> Column:
        column = self._size.columns.get(resource)
        if column is not None:
            return column
        pools = self.stock(resource)
        if pools is not None and not pools.is_shared:
            return pools.by_node
        return self.nodes.filled(rules.made_up_size(resource))

    def used(self, resource: str) -> Column:
        return self.size(resource) - self[resource]

    def left(self, resource: str) -> Column:
        """What each node can still draw on, if need be together with others."""
        pools = self.stock(resource)
        return pools.left(self.used(resource)) if pools and pools.is_shared else self[resource]

    # Other views.

    def trial(self) -> Self:
        present = self.present.copy()
        trial = type(self)(self.nodes, self._size, self.stock, present, self.meter, self._taken)
        trial._take_over(self)
        return trial

    def emptied(self) -> Self:
        """The view with no pods but those that some pod must be near."""
        present = Presence(self.nodes, self.present.neighbours, changes=[EVERYONE_GONE])
        return type(self)(self.nodes, self._size, self.stock, present, self.meter)

    def without_all(self, pods: Gone | Removed, taken: Given) -> Self:
        """The view if these pods, which take that room, were gone."""
        trial = self.trial()
        trial._give(taken)
        trial.present.change(pods)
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
        if self.caps:
            self.caps.charge(shape, rows, times)
        if not shape.is_plain:
            self.present.change(Added(shape, rows, times))

    def lift(self, shape: Shape, rows: Column, times: int = 1) -> None:
        """Give back reserved room."""
        for resource, amount in takes(shape):
            add_at(self[resource], rows, amount * times)
        for resource, more in self.surpluses(shape).items() if shape.resolved else ():
            np.add.at(self[resource], rows, more[rows] * times)

    def remove(self, pods: Iterable[Pod], times: int = 1) -> None:
        pods = list(pods)
        if pods:
            self.present.change(Removed(pods, times))
            self.meter.spend(4 * len(pods))
        for pod in pods:
            row = self.nodes.row(pod.node)
            if row is not None:
                for resource, amount in takes(pod.shape):
                    column = self[resource]
                    column[row] = column.item(row) + amount * times
                if self.caps:
                    self.caps.give_back(pod, row, times)

    def put_back(self, pods: Iterable[Pod]) -> None:
        self.remove(pods, -1)

    def keep_free(self, unused: Iterable[Unused]) -> None:
        self.unused = sorted(unused, key=lambda each: each.nodes.tobytes())

    def cap(self, caps: Caps | None) -> None:
        """Beside those that it has."""
        self.caps = Caps([*self.caps, *caps]) if self.caps and caps else self.caps or caps

    @property
    def has_allowances(self) -> bool:
        """Whether room on a node may be there and still not be had."""
        return bool(self.unused or self.caps)

    # One pod.

    def allowed(self, constraints: Constraints) -> Mask:
        return rules.allowed(constraints, self.nodes)

    def space(self, shape: Shape) -> Column:
        """How many pods of this shape each node has room for, whatever its constraints say."""
        count = self.nodes.filled(_MAX_CAPACITY).copy()
        self.meter.spend_on_columns(8 if shape.is_plain else 24, len(count))
        for resource, amount in takes(shape):
            left = self[resource]
            np.minimum(count, left if amount == 1 else left // amount, out=count)
        for limit in () if shape.is_plain else rules.limits(shape, self):
            np.minimum(count, limit, out=count)
        return np.maximum(count, self.nodes.filled(0), out=count)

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
        capacity = self.space(shape) * self.permitted(shape)
        for cap, most in self.caps.allowances(shape) if self.caps else ():
            where = True if cap.nodes is None else cap.nodes
            np.minimum(capacity, min(most, _MAX_CAPACITY), out=capacity, where=where)
        return capacity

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
        lefts = ((self.left(name), each) for name, each in ledger.columns.items())
        return any(_least(left) < 0 and each[left < 0].any() for left, each in lefts)

    def exclusions(self, shape: Shape) -> Iterator[Exclusion]:
        yield from rules.exclusions(shape.constraints, self.nodes)
        if not shape.is_plain:
            yield from rules.barriers(shape, self)
            yield from rules.gates(shape, self)

    def fullness(self, shape: Shape) -> Column:
        """0 to FULL for each node: in the devices that the pod asks for, else in cpu or memory."""
        devices = [resource for resource, _ in takes(shape) if rules.is_device(resource)]
        fullness, one = np.zeros(len(self.nodes)), self.nodes.filled(1)
        for resource in devices or ("cpu", "memory"):
            size = self.size(resource)
            np.maximum(fullness, (size - self[resource]) / np.maximum(size, one), out=fullness)
        return (np.minimum(fullness, 1.0, out=fullness) * FULL).astype(np.int64)

    # Nodes taken together.

    def slack(self, nodes: Mask, resource: str) -> int:
        """What is free on these nodes together, less what must stay free on them alone."""
        free = np.maximum(self[resource][nodes], 0).sum(dtype=np.float64)
        within = (each for each in self.unused if not (each.nodes & ~nodes).any())
        return int(free) - sum(each.amounts.get(resource, 0) for each in within)

    def allowances(self, shape: Shape, paid_for: Amounts = ()) -> Iterator[tuple[Mask, int]]:
        """For each unused `minResources` or cap in the way: its nodes, and how many pods may go.

        `paid_for` is what the pod may take from its own gang's.
        """
        own, caps = dict(paid_for), list(self.caps.allowances(shape)) if self.caps else []
        yield from ((c.nodes, min(n, _MAX_CAPACITY)) for c, n in caps if c.nodes is not None)
        for nodes, kept in self.unused:
            limits = [
                self.slack(nodes, resource) // (amount - own.get(resource, 0))
                for resource, amount in takes(shape)
                if kept.get(resource) and amount > own.get(resource, 0)
            ]
            if limits:
                yield nodes, min(max(min(limits), 0), _MAX_CAPACITY)
        if overall := [most for cap, most in caps if cap.nodes is None]:
            yield self.nodes.everywhere(), min(*overall, _MAX_CAPACITY)

    def exhausted(self, shape: Shape, paid_for: Amounts = ()) -> Mask:
        """Where a cap, or some gang's unused `minResources`, leaves nothing for such a pod."""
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
        lacks = {resource: gap for resource, gap in gaps if gap > 0}
        for cap, gap in self.caps.passed_by(amounts, nodes) if self.caps else ():
            lacks[cap.resource] = max(lacks.get(cap.resource, 0), gap)
        return tuple(sorted(lacks.items()))

    def _surplus(self, name: str) -> Column:
        pools = self.stock(AMOUNTS_OF + name)
        return pools.by_node if pools else np.zeros(len(self.nodes), np.int64)

    def _take_over(self, other: "Free") -> None:
        self.unused, self._given = other.unused, other._given
        self.caps = other.caps and other.caps.copy()
        self._columns = {resource: column.copy() for resource, column in other._columns.items()}

    def _give(self, given: Given) -> None:
        self._given = [*self._given, given]
        for resource, column in self._columns.items():
            column += given(resource)
