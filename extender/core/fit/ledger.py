"""Amounts by resource and node: one int64 column a resource, one row a node."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extender.core.api.records import Amounts
from extender.core.fit.surplus import SURPLUS

Column: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Given: TypeAlias = Callable[[str], Column | int]
"""Room that is given back, by resource."""

_FEW_ROWS = 8


def add_at(column: Column, rows: Column, amount: int) -> None:
    """Once for each mention of a row."""
    if len(rows) > _FEW_ROWS:
        np.add.at(column, rows, amount)
    else:  # numpy takes longer to get going.
        for row in rows.tolist():
            column[row] = column.item(row) + amount


def sums_by(groups: Column, amounts: Column, count: int) -> list[int]:
    """Exact, though numpy sums in floats: each half of an amount has few enough digits."""
    high, low = (np.bincount(groups, half, count).tolist() for half in np.divmod(amounts, 2**26))
    return [(int(one) << 26) + int(other) for one, other in zip(high, low, strict=True)]


class Ledger:
    """A column exists only while it holds something, so a resource that is gone leaves no trace."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.columns: dict[str, Column] = {}
        self.totals: dict[str, int] = {}
        self.surpluses: set[str] = set()
        """Among the columns."""

    def at(self, row: int, resource: str) -> int:
        column = self.columns.get(resource)
        return 0 if column is None else column.item(row)

    def column(self, resource: str) -> Column | int:
        return self.columns.get(resource, 0)

    def totals_on(self, nodes: Mask) -> dict[str, int]:
        return {resource: int(column[nodes].sum()) for resource, column in self.columns.items()}

    def add(self, row: int, amounts: Amounts, times: int = 1) -> None:
        for resource, amount in amounts:
            column = self._count(resource, amount * times)
            column[row] = column.item(row) + amount * times

    def add_each(self, rows: Column, amounts: Amounts, times: int = 1) -> None:
        """Add the amounts once for each mention of a row."""
        for resource, amount in amounts:
            add_at(self._count(resource, amount * times * len(rows)), rows, amount * times)

    def insert_row(self, row: int) -> None:
        self.rows += 1
        self.columns = {
            name: np.concatenate((column[:row], [0], column[row:]))
            for name, column in self.columns.items()
        }

    def delete_row(self, row: int) -> None:
        self.add(row, tuple((name, int(column[row])) for name, column in self.columns.items()), -1)
        self.rows -= 1
        self.columns = {name: np.delete(column, row) for name, column in self.columns.items()}

    def _count(self, resource: str, change: int) -> Column:
        """The column to which the change has yet to be made."""
        column = self.columns.get(resource)
        if column is None:
            column = self.columns[resource] = np.zeros(self.rows, np.int64)
            self.totals[resource] = 0
            if resource.startswith(SURPLUS):
                self.surpluses.add(resource)
        total = self.totals[resource] = self.totals[resource] + change
        if not total:
            del self.totals[resource], self.columns[resource]
            self.surpluses.discard(resource)
        return column
