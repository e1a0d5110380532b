"""Who is on each node in one view of the room. Nothing is counted until a rule asks."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from extender.core.api.records import Pod, Shape
from extender.core.fit.ledger import Column
from extender.core.fit.neighbours import Neighbours
from extender.core.fit.nodes import Nodes
from extender.core.fit.queries import Query, Resident

Reserved: TypeAlias = Callable[[bool], Iterable[Resident]]
"""The pods that have an assignment: all of them, or only those that are about to be bound."""


class Selection(Hashable, Protocol):
    """Some of the bound pods. It may look only at what is in a pod's `footprint`."""

    def includes(self, pod: Pod) -> bool: ...


class Added(NamedTuple):
    shape: Shape
    rows: Column
    times: int


class Removed(NamedTuple):
    pods: Collection[Pod]
    times: int


class Gone(NamedTuple):
    selection: Selection


Change: TypeAlias = Added | Removed | Gone


class Presence:
    def __init__(
        self,
        nodes: Nodes,
        neighbours: Neighbours,
        reserved: Reserved | None = None,
        changes: Iterable[Change] = (),
        counts: Iterable[tuple[Query, Column]] = (),
    ) -> None:
        self.neighbours = neighbours
        self._nodes, self._reserved = nodes, reserved
        self._changes = list(changes)
        self._counts = dict(counts)
        self._listed: dict[bool, list[Resident]] = {}

    def copy(self) -> "Presence":
        counts = ((query, column.copy()) for query, column in self._counts.items())
        return Presence(self._nodes, self.neighbours, self._reserved, self._changes, counts)

    def count(self, query: Query) -> Column:
        column = self._counts.get(query)
        if column is None:
            column = self._counts[query] = self._tally(self.neighbours.pods(query))
            if self._reserved is not None:
                if (held := query.counts_held_room) not in self._listed:
                    self._listed[held] = list(self._reserved(held))
                if found := self.neighbours.among(query, self._listed[held]):
                    column += self._tally(found)
            for change in self._changes:
                self._apply(change, query, column)
        return column

    def change(self, change: Change) -> None:
        self._changes.append(change)
        for query, column in self._counts.items():
            self._apply(change, query, column)

    def _apply(self, change: Change, query: Query, column: Column) -> None:
        if isinstance(change, Added):
            if query.includes_member(change.shape):
                np.add.at(column, change.rows, change.times)
        elif isinstance(change, Removed):
            if pods := self.neighbours.among(query, change.pods):
                column -= self._tally(pods) * change.times
        elif not query.is_wanted:
            bound = self.neighbours.pods(query)
            column -= self._tally(pod for pod in bound if change.selection.includes(pod))

    def _tally(self, pods: Iterable[Resident]) -> Column:
        rows = self._nodes.rows(pod.node for pod in pods)
        return np.bincount(rows, minlength=len(self._nodes))
