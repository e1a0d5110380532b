"""Amounts by resource and node: one int64 column a resource, one row a node."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extender.core.api.records import Amounts
from extender.core.fit.surplus import SURPLUS

Column: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]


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

    def add(self, row: int, amounts: Amounts, times: int = 1) -> None:
        for resource, amount in amounts:
            self._column(resource)[row] += amount * times
            self._count(resource, amount * times)

    def add_each(self, rows: Column, amounts: Amounts, times: int = 1) -> None:
        """Add the amounts once for each mention of a row."""
        for resource, amount in amounts:
            np.add.at(self._column(resource), rows, amount * times)
            self._count(resource, amount * times * len(rows))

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

    def _column(self, resource: str) -> Column:
        column = self.columns.get(resource)
        if column is None:
            column = self.columns[resource] = np.zeros(self.rows, np.int64)
            self.totals[resource] = 0
            if resource.startswith(SURPLUS):
                self.surpluses.add(resource)
        return column

    def _count(self, resource: str, change: int) -> None:
        self.totals[resource] += change
        if not self.totals[resource]:
            del self.totals[resource], self.columns[resource]
            self.surpluses.discard(resource)
