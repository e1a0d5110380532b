"""The nodes as rows in name order, and which of them a pod's constraints allow.

Ties between nodes go to the lower row, so no decision depends on the order in which they arrived.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Generic, TypeVar

import numpy as np

from extender.core.api.records import Constraints, Node, Requirement, Taint, Term
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.rules import CORDON, satisfies, tolerates

T = TypeVar("T", bound=Hashable)


class Grouping(Generic[T]):
    """Nodes by a property, so that a rule is judged once a value instead of once a node."""

    def __init__(self, values: Iterable[T]) -> None:
        self.codes: dict[T, int] = {}
        self.of_row: Column = np.array(
            [self.codes.setdefault(value, len(self.codes)) for value in values], np.int64
        )

    def where(self, holds: Callable[[T], bool]) -> Mask:
        return np.array([holds(value) for value in self.codes], bool)[self.of_row]

    def among(self, values: Iterable[T]) -> Mask:
        chosen = np.zeros(len(self.codes), bool)
        chosen[[self.codes[value] for value in values if value in self.codes]] = True
        return chosen[self.of_row]


class Nodes:
    """Masks that it returns are shared: never change one in place."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.records: list[Node] = []
        self._name_grouping = lru_cache(1)(lambda: Grouping[str | None](self.names))
        self._taint_grouping = lru_cache(1)(lambda: Grouping(map(_taints, self.records)))
        self.by_label = lru_cache(64)(self._by_label)
        self.allowed = lru_cache(256)(self._allowed)

    def __len__(self) -> int:
        return len(self.names)

    def row(self, name: str) -> int | None:
        row = bisect_left(self.names, name)
        return row if row < len(self.names) and self.names[row] == name else None

    def rows(self, names: Iterable[str]) -> Column:
        """The rows of those names that are known."""
        rows = self.rows_or_missing(names)
        return rows[rows >= 0]

    def rows_or_missing(self, names: Iterable[str]) -> Column:
        """The row of each name, or -1."""
        find = self._name_grouping().codes.get
        return np.fromiter(map(find, names, repeat(-1)), np.int64)

    def named(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[self.rows(names)] = True
        return mask

    def names_at(self, rows: Column) -> list[str]:
        return [self.names[row] for row in rows.tolist()]

    def get(self, name: str) -> Node | None:
        row = self.row(name)
        return None if row is None else self.records[row]

    def put(self, node: Node) -> int:
        """Add or replace the node; its row."""
        row = bisect_left(self.names, node.name)
        end = row + (self.row(node.name) is not None)
        self.names[row:end], self.records[row:end] = [node.name], [node]
        self._forget()
        return row

    def delete(self, row: int) -> None:
        del self.names[row], self.records[row]
        self._forget()

    def everywhere(self) -> Mask:
        return np.ones(len(self), bool)

    def uncordoned(self) -> Mask:
        return self._taint_grouping().where(lambda taints: CORDON not in taints)

    def in_domains_of(self, key: str, names: Sequence[str]) -> Mask:
        """The nodes that share a value of this label with one of the named nodes."""
        values = {self.records[row].labels.get(key) for row in self.rows(set(names)).tolist()}
        return self.by_label(key).among(values - {None})

    def exclusions(self, constraints: Constraints) -> Iterator[tuple[str, Mask]]:
        """Each constraint in words, with the nodes that it rules out."""
        for key, value in constraints.selector:
            yield f"node selector {key}={value}", ~self.by_label(key).among([value])
        if constraints.affinity is not None:
            unmatched = self.everywhere()
            for term in constraints.affinity:
                unmatched &= ~self._matching(term)
            yield "node affinity", unmatched
        tainted = self._taint_grouping()
        for taint in dict.fromkeys(taint for taints in tainted.codes for taint in taints):
            if not tolerates(constraints.tolerations, taint):
                words = "a cordon" if taint == CORDON else f"taint {taint.key}"
                yield words, tainted.among(taints for taints in tainted.codes if taint in taints)

    def _allowed(self, constraints: Constraints) -> Mask:
        allowed = self.everywhere()
        for _, excluded in self.exclusions(constraints):
            allowed &= ~excluded
        return allowed

    def _matching(self, term: Term) -> Mask:
        matching = np.full(len(self), bool(term.labels or term.fields))
        for requirement in term.labels:
            matching &= _meeting(requirement, self.by_label(requirement.key))
        for requirement in term.fields:
            if requirement.key == "metadata.name":
                matching &= _meeting(requirement, self._name_grouping())
        return matching

    def _by_label(self, key: str) -> Grouping[str | None]:
        return Grouping(node.labels.get(key) for node in self.records)

    def _forget(self) -> None:
        for cached in (self._name_grouping, self._taint_grouping, self.by_label, self.allowed):
            cached.cache_clear()


def _taints(node: Node) -> tuple[Taint, ...]:
    return (*node.taints, CORDON) if node.cordoned else node.taints


def _meeting(requirement: Requirement, grouping: Grouping[str | None]) -> Mask:
    # Pods pinned to a node each would otherwise test every host name, once a pod.
    if requirement.operator == "In":
        return grouping.among(requirement.values)
    return grouping.where(lambda value: satisfies(requirement, value))
