"""The room as one pod or gang sees it, on which placements are tried and then thrown away.

A view is good until the room or the reservations change. Nothing done to it reaches them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from extender.core.api.records import Amounts, Pod, Shape
from extender.core.fit.ledger import Column, Ledger, Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.rules import PORT_PREFIX, WHOLE_PORT, is_extended, needs

FULL = 1000
"""The fullness of a node that has nothing left."""

# No gang is larger, and sums of capacities stay far from overflowing.
_MAX_CAPACITY = 2**31


class Debt(NamedTuple):
    """Room that must stay free on these nodes taken together."""

    nodes: Mask
    amounts: Mapping[str, int]


class Free:
    def __init__(
        self, nodes: Nodes, size: Ledger, taken: Sequence[Ledger] = (), debts: Sequence[Debt] = ()
    ) -> None:
        self.nodes = nodes
        self.debts = debts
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
            for ledger in self._given:
                if resource in ledger.columns:
                    column += ledger.columns[resource]
        return column

    def size(self, resource: str) -> Column:
        column = self._size.columns.get(resource)
        if column is None:
            each = WHOLE_PORT if resource.startswith(PORT_PREFIX) else 0
            return np.full(len(self.nodes), each, np.int64)
        return column

    def trial(self) -> Self:
        trial = copy(self)
        trial._columns = {resource: column.copy() for resource, column in self._columns.items()}
        return trial

    def plus(self, ledger: Ledger) -> Self:
        """The view if this room came free."""
        trial = self.trial()
        trial._given = [*self._given, ledger]
        for resource in trial._columns.keys() & ledger.columns.keys():
            trial._columns[resource] += ledger.columns[resource]
        return trial

    def without(self, pods: Iterable[Pod]) -> Self:
        """The view if these tenants were gone."""
        trial = self.trial()
        trial.vacate(pods)
        return trial

    def vacate(self, pods: Iterable[Pod], times: int = 1) -> None:
        for pod in pods:
            row = self.nodes.row(pod.node)
            if row is not None:
                for resource, amount in needs(pod.shape):
                    self[resource][row] += amount * times

    def take(self, shape: Shape, rows: Column, times: int = 1) -> None:
        """Put one pod on each mention of a row."""
        for resource, amount in needs(shape):
            np.subtract.at(self[resource], rows, amount * times)

    def space(self, shape: Shape) -> Column:
        """How many pods of this shape each node has room for, whatever its constraints say."""
        count = np.full(len(self.nodes), _MAX_CAPACITY, np.int64)
        for resource, amount in needs(shape):
            np.minimum(count, self[resource] // amount, out=count)
        return np.maximum(count, 0, out=count)

    def capacity(self, shape: Shape) -> Column:
        """How many pods of this shape each node can take."""
        return self.space(shape) * self.nodes.allowed(shape.constraints)

    def fullness(self, shape: Shape) -> Column:
        """0 to FULL for each node: in the devices that the pod asks for, else in cpu or memory."""
        devices = [resource for resource, _ in shape.requests if is_extended(resource)]
        fullness = np.zeros(len(self.nodes))
        for resource in devices or ("cpu", "memory"):
            size = self.size(resource)
            np.maximum(fullness, (size - self[resource]) / np.maximum(size, 1), out=fullness)
        return (np.minimum(fullness, 1) * FULL).astype(np.int64)

    def slack(self, nodes: Mask, resource: str) -> int:
        """What is free on these nodes together, less what is owed on them alone."""
        free = np.maximum(self[resource][nodes], 0).sum(dtype=np.float64)
        within = (debt for debt in self.debts if not (debt.nodes & ~nodes).any())
        return int(free) - sum(debt.amounts.get(resource, 0) for debt in within)

    def allowances(self, amounts: Amounts) -> Iterator[tuple[Mask, int]]:
        """For each debt in the way: its nodes, and how many times they can spare the amounts."""
        for debt in self.debts:
            limits = [
                self.slack(debt.nodes, resource) // amount
                for resource, amount in amounts
                if debt.amounts.get(resource)
            ]
            if limits:
                yield debt.nodes, min(max(min(limits), 0), _MAX_CAPACITY)

    def lacking(self, nodes: Mask, amounts: Amounts) -> Amounts:
        """By how much these nodes together fall short of the amounts, with every debt honoured."""
        around = [nodes, *(debt.nodes for debt in self.debts if not (nodes & ~debt.nodes).any())]
        gaps = (
            (resource, amount - max(min(self.slack(pool, resource) for pool in around), 0))
            for resource, amount in amounts
        )
        return tuple((resource, gap) for resource, gap in gaps if gap > 0)
