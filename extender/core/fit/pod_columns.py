"""The bound pods as columns, so that a question about all of them visits none."""

from array import array
from collections.abc import Collection, Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from extender.core.api.records import LONGEST_WAIT, Pod, Rare, Shape, Tenant
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.presence import Pods
from extender.core.fit.rules import takes

T = TypeVar("T", bound=Hashable)

_IN_USE, _TERMINATING, _NODE_AGENT, _MEMBER = 1, 2, 4, 8
_USUAL = Rare()


class PodAmounts(NamedTuple):
    """With one item for each pod on a known node."""

    rows: Column
    is_member: Mask
    taken: dict[str, Column]


class _Numbering(Generic[T]):
    """Small numbers for the values that are in use."""

    def __init__(self) -> None:
        self.numbers: dict[T, int] = {}
        self.values: list[T] = []
        """By number. One that is out of use stays until its number is taken again."""
        self.uses: list[int] = []
        self.version = 0
        self._vacant: list[int] = []

    def take(self, value: T) -> int:
        number = self.numbers.get(value)
        if number is None:
            if not self._vacant:
                self._vacant.append(len(self.uses))
                self.uses.append(0)
                self.values.append(value)
            number = self.numbers[value] = self._vacant.pop()
            self.values[number] = value
            self.version += 1
        self.uses[number] += 1
        return number

    def give_back(self, number: int) -> None:
        self.uses[number] -= 1
        if not self.uses[number]:
            self._vacant.append(self.numbers.pop(self.values[number]))


class PodColumns:
    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._node_numbers, self._shape_numbers = _Numbering[str](), _Numbering[Shape]()
        self._tenant_numbers = _Numbering[Tenant]()
        self._amounts: dict[str, dict[int, int]] = {}
        """By resource, what each shape takes."""
        self._node, self._shape, self._flags = array("i"), array("i"), array("b")
        self._priority, self._created = array("q"), array("q")
        self._tenant, self._waited, self._lives = array("i"), array("i"), array("i")
        self.declared = 0
        """How many have a declared end."""
        self._vacant = array("i")
        self._rows, self._rows_as_of = np.zeros(0, np.int64), (-1, -1)

    def __len__(self) -> int:
        return len(self._flags)

    def add(self, pod: Pod) -> int:
        """Its slot."""
        if not self._vacant:
            self._vacant.append(len(self._flags))
            for column in (self._node, self._shape, self._tenant, self._flags):
                column.append(0)
            for column in (self._priority, self._created, self._waited, self._lives):
                column.append(0)
        slot = self._vacant.pop()
        self._node[slot] = self._node_numbers.take(pod.node)
        self._shape[slot] = number = self._shape_numbers.take(pod.shape)
        if self._shape_numbers.uses[number] == 1:
            for resource, amount in takes(pod.shape):
                self._amounts.setdefault(resource, {})[number] = amount
        self._priority[slot], self._created[slot] = pod.priority, pod.created
        self._tenant[slot], self._waited[slot] = self._tenant_numbers.take(pod.tenant), pod.waited
        if pod.lifetime or pod.rare != _USUAL:
            self.see_times(pod, slot)
        flags = _IN_USE + _TERMINATING * pod.terminating + _NODE_AGENT * pod.is_node_agent
        self._flags[slot] = flags + _MEMBER * bool(pod.memberships or pod.native_gang)
        return slot

    def remove(self, pod: Pod, slot: int) -> None:
        self._node_numbers.give_back(self._node[slot])
        self._tenant_numbers.give_back(self._tenant[slot])
        self._shape_numbers.give_back(number := self._shape[slot])
        if not self._shape_numbers.uses[number]:
            for resource, _ in takes(pod.shape):
                del self._amounts[resource][number]
                if not self._amounts[resource]:
                    del self._amounts[resource]
        self.declared -= self._lives[slot] > 0
        self._flags[slot] = self._created[slot] = self._lives[slot] = 0
        self._vacant.append(slot)

    def see_times(self, pod: Pod, slot: int) -> None:
        """They count from its creation, and so fit in half the memory."""
        end = pod.ends_at
        lives = min(max(end - pod.created, 1), LONGEST_WAIT) if end else 0
        self.declared += (lives > 0) - (self._lives[slot] > 0)
        self._waited[slot], self._lives[slot] = pod.waited, lives

    @property
    def resources(self) -> Collection[str]:
        """All that some pod takes."""
        return self._amounts.keys()

    def newest(self) -> int:
        """When the last of the pods was created."""
        return int(np.asarray(self._created).max(initial=0))

    def taking(self, resource: str) -> tuple[Pods, Column]:
        """The pods on known nodes that take some of it, and how much each takes."""
        flags, amounts = np.array(self._flags), self._amounts_of(resource)
        rows = self._rows_of_nodes().take(np.asarray(self._node))
        counts = (flags > 0) & (amounts > 0) & (rows >= 0)
        slots = slice(None) if counts.all() else counts.nonzero()[0]
        flags = flags[slots]
        kinds = flags & _TERMINATING > 0, flags & _NODE_AGENT > 0, flags & _MEMBER > 0
        priority, created = np.array(self._priority)[slots], np.array(self._created)[slots]
        waited, tenant = np.array(self._waited)[slots], np.array(self._tenant)[slots]
        tenants, lives = self._tenant_numbers.values, np.array(self._lives)[slots]
        return Pods(
            rows[slots], priority, created, *kinds, waited, lives, tenant, tenants
        ), amounts[slots]

    def amounts(self, resources: Iterable[str]) -> PodAmounts:
        flags, rows = np.array(self._flags), self._rows_of_nodes().take(np.asarray(self._node))
        counts = (flags > 0) & (rows >= 0)
        taken = {name: self._amounts_of(name)[counts] for name in resources}
        return PodAmounts(rows[counts], flags[counts] & _MEMBER > 0, taken)

    def _amounts_of(self, resource: str) -> Column:
        by_shape = np.zeros(len(self._shape_numbers.uses), np.int64)
        of_shapes = self._amounts.get(resource, {})
        by_shape[list(of_shapes)] = list(of_shapes.values())
        return by_shape.take(np.asarray(self._shape))

    def _rows_of_nodes(self) -> Column:
        numbers = self._node_numbers
        if self._rows_as_of != (as_of := (numbers.version, self._nodes.version)):
            self._rows, self._rows_as_of = np.full(len(numbers.uses), -1), as_of
            self._rows[list(numbers.numbers.values())] = self._nodes.rows_or_missing(
                numbers.numbers
            )
        return self._rows
