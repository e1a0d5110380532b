"""The nodes as rows in name order.

Ties between nodes go to the lower row, so no decision depends on the order in which they arrived.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any, Generic, Self, TypeVar

import numpy as np

from extender.core.api.records import Node
from extender.core.fit.ledger import Column, Mask

T = TypeVar("T", bound=Hashable)
R = TypeVar("R")

EACH_NODE = ""
"""As the key of a label: every node has it, with its own name for a value."""

BELOW = " "
"""Joins the keys of a path of labels, the widest first. The name of a rack may repeat in blocks."""


def domain_of(node: Node, key: str) -> str | None:
    """Its value of a label, or its values along a path of them."""
    if BELOW not in key:
        return node.labels.get(key)
    *wider, own = key.split(BELOW)
    value = node.labels.get(own)
    return value if value is None else "/".join((*(node.labels.get(k, "") for k in wider), value))


def label_of(key: str) -> str:
    """As messages name a level."""
    return key.rpartition(BELOW)[2]


class Grouping(Generic[T]):
    """Nodes by a property, so that a rule is judged once a value instead of once a node."""

    def __init__(self, values: Iterable[T]) -> None:
        self.codes: dict[T, int] = {}
        self.of_row: Column = np.array(
            [self.codes.setdefault(value, len(self.codes)) for value in values], np.int64
        )

    @cached_property
    def has_value(self) -> Mask:
        return self.where(lambda value: value is not None)

    def in_order(self) -> Column:
        """For each code, the place of its value among all as texts."""
        values = [str(each) for each in self.codes]
        places: Column = np.argsort(sorted(range(len(values)), key=values.__getitem__))
        return places

    def where(self, holds: Callable[[T], bool]) -> Mask:
        return np.array([holds(value) for value in self.codes], bool)[self.of_row]

    def among(self, values: Iterable[T]) -> Mask:
        chosen = np.zeros(len(self.codes), bool)
        chosen[[self.codes[value] for value in values if value in self.codes]] = True
        return chosen[self.of_row]


class Nodes:
    """Masks and columns that it returns are shared: never change one in place."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.records: list[Node] = []
        self.version = 0
        self.row = lru_cache(256)(self._row)
        """None if there is no such node."""
        self.by_name = lru_cache(1)(lambda: Grouping[str | None](self.names))
        self.by_label = lru_cache(64)(self._by_label)
        self.grouped_by = lru_cache(4)(self._grouped_by)
        self.filled = lru_cache(8)(lambda amount: np.full(len(self), amount, np.int64))
        """A column with the same amount on each node. numpy is slow to make or to broadcast one."""
        self._kept = lru_cache(256)(lambda work_out, about: work_out(about, self))

    def __len__(self) -> int:
        return len(self.names)

    def rows(self, names: Iterable[str]) -> Column:
        """The rows of those names that are known."""
        codes = self.by_name().codes
        return np.array([codes[name] for name in names if name in codes], np.int64)

    def rows_or_missing(self, names: Iterable[str]) -> Column:
        """The row of each name, or -1."""
        return np.fromiter(map(self.by_name().codes.get, names, repeat(-1)), np.int64)

    def known(self, names: Sequence[str]) -> Sequence[str]:
        codes = self.by_name().codes
        return names if all(map(codes.__contains__, names)) else [n for n in names if n in codes]

    def named(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(len(self), bool)
        mask[self.rows(names)] = True
        return mask

    def names_at(self, rows: Column) -> list[str]:
        return [self.names[row] for row in rows.tolist()]

    def get(self, name: str) -> Node | None:
        row = self.row(name)
        return None if row is None else self.records[row]

    def everywhere(self) -> Mask:
        return ~np.zeros(len(self.names), bool)

    def labelled(self, key: str) -> Mask:
        return self.by_label(key).has_value

    def domain_ids(self, key: str) -> Column:
        """A number for each domain, and one of its own for each node that is in none."""
        return np.where(self.labelled(key), self.by_label(key).of_row, -1 - np.arange(len(self)))

    def are_singled_out_by(self, key: str) -> bool:
        """Whether no two nodes have the same value of the label."""
        values = self.by_label(key).codes
        return len(values) - (None in values) == int(self.labelled(key).sum())

    def sharing_a_domain(self, key: str, nodes: Mask) -> Mask:
        """The nodes that have the same value of this label as one of these."""
        grouping = self.by_label(key)
        chosen = np.zeros(len(grouping.codes), bool)
        chosen[grouping.of_row[nodes & self.labelled(key)]] = True
        return chosen[grouping.of_row]

    def kept(self, work_out: Callable[[T, Self], R], about: T) -> R:
        """An answer that is worked out once until a node changes."""
        answer: R = self._kept(work_out, about)
        return answer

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

    def _row(self, name: str) -> int | None:
        row = bisect_left(self.names, name)
        return row if row < len(self.names) and self.names[row] == name else None

    def _by_label(self, key: str) -> Grouping[str | None]:
        if key == EACH_NODE:
            return self.by_name()
        return Grouping(domain_of(node, key) for node in self.records)

    def _grouped_by(self, value_of: Callable[[Node], Hashable]) -> Grouping[Any]:
        return Grouping(map(value_of, self.records))

    def _forget(self) -> None:
        self.version += 1
        groupings = self.by_name, self.by_label, self.grouped_by
        for cached in (self.row, *groupings, self.filled, self._kept):
            cached.cache_clear()
