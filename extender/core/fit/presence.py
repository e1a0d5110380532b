"""Who is on each node in one view of the room. Nothing is counted until a rule asks."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import compress
from operator import attrgetter
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from extender.core.api.records import Pod, Shape, Tenant
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.neighbours import Neighbours
from extender.core.fit.nodes import Nodes
from extender.core.fit.queries import Query, Resident

Reserved: TypeAlias = Callable[[bool], Iterable[Resident]]
"""The pods that have an assignment: all of them, or only those that are about to be bound."""


class Pods(NamedTuple):
    """Bound pods as columns, with one item a pod."""

    rows: Column
    priority: Column
    created: Column
    terminating: Mask
    is_node_agent: Mask
    is_member: Mask
    waited: Column
    lives: Column
    """From its creation to its declared end; 0 if it has none."""
    tenant: Column
    """A position in `tenants`."""
    tenants: Sequence[Tenant]


class Selection(Hashable, Protocol):
    """Some of the bound pods. It may look only at what is in a pod's `footprint`."""

    def includes(self, pod: Pod) -> bool: ...

    def among(self, pods: Pods) -> Mask:
        """The same for many at once."""


class Added(NamedTuple):
    shape: Shape
    rows: Column
    times: int


class Removed(NamedTuple):
    pods: Collection[Pod]
    times: int


class Gone(NamedTuple):
    selection: Selection


class _Everyone:
    def includes(self, pod: Pod) -> bool:
        return True

    def among(self, pods: Pods) -> Mask:
        return pods.rows >= 0


Change: TypeAlias = Added | Removed | Gone
EVERYONE_GONE = Gone(_Everyone())


class _Count(NamedTuple):
    """Nothing in it is changed in place, so views share it."""

    column: Column
    more: Column
    """The rows of a few added pods. A gang may ask hundreds of queries, and a column is large."""
    added: int
    removed: int
    """How many changes of each kind it has seen."""


_NO_ROWS: Column = np.empty(0, np.int64)


class Presence:
    def __init__(
        self,
        nodes: Nodes,
        neighbours: Neighbours,
        reserved: Reserved | None = None,
        changes: Iterable[Change] = (),
    ) -> None:
        self.neighbours = neighbours
        self._nodes, self._reserved = nodes, reserved
        self._added: list[Added] = []
        self._removed: list[Removed | Gone] = []
        for change in changes:
            self.change(change)
        self._counts: dict[Query, _Count] = {}
        self._listed: dict[bool, list[Resident]] = {}

    def copy(self) -> "Presence":
        copy = Presence(self._nodes, self.neighbours, self._reserved)
        copy._take_over(self)
        return copy

    def count(self, query: Query) -> Column:
        """The column is shared: never change it in place."""
        known = self._counts.get(query) or _Count(self._at_first(query), _NO_ROWS, 0, 0)
        column, rows, added = known.column, [known.more], self._added[known.added :]
        if known.removed < len(self._removed):
            column = self._less(column, query, self._removed[known.removed :])
        for each in compress(added, query.includes_members(map(attrgetter("shape"), added))):
            if each.times == 1:
                rows.append(each.rows)
            else:
                column = column + self._on(each.rows) * each.times
        more = np.concatenate(rows) if len(rows) > 1 else known.more
        total = column + self._on(more) if len(more) else column
        if len(more) > len(total) // 4:
            column, more = total, _NO_ROWS
        self._counts[query] = _Count(column, more, len(self._added), len(self._removed))
        return total

    def change(self, change: Change) -> None:
        if isinstance(change, Added):
            self._added.append(change)
        else:
            self._removed.append(change)

    def _take_over(self, other: "Presence") -> None:
        self._added, self._removed = other._added.copy(), other._removed.copy()
        self._counts, self._listed = other._counts.copy(), other._listed

    def _at_first(self, query: Query) -> Column:
        pods: list[Resident] = [*self.neighbours.pods(query)]
        if self._reserved is not None:
            if (held := query.counts_held_room) not in self._listed:
                self._listed[held] = list(self._reserved(held))
            pods += self.neighbours.among(query, self._listed[held])
        return self._tally(pods) if pods else self._nodes.filled(0)

    def _less(self, column: Column, query: Query, changes: Iterable[Removed | Gone]) -> Column:
        """Hundreds of removals may each meet hundreds of queries, so like ones are joined."""
        removed: dict[int, list[Pod]] = {}
        for change in changes:
            if isinstance(change, Removed):
                removed.setdefault(change.times, []).extend(change.pods)
            elif not query.is_wanted:
                gone = filter(change.selection.includes, self.neighbours.pods(query))
                removed.setdefault(1, []).extend(gone)
        for times, pods in removed.items():
            if included := self.neighbours.among(query, pods):
                column = column - self._tally(included) * times
        return column

    def _tally(self, pods: Iterable[Resident]) -> Column:
        return self._on(self._nodes.rows(pod.node for pod in pods))

    def _on(self, rows: Column) -> Column:
        return np.bincount(rows, minlength=len(self._nodes))
