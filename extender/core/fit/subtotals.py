"""What some of the bound pods take. A resource is summed when it is first asked for."""

from functools import partial

import numpy as np

from extender.core.api.records import Pod
from extender.core.fit.ledger import Column, Given
from extender.core.fit.nodes import Nodes
from extender.core.fit.pod_columns import PodColumns
from extender.core.fit.presence import Selection
from extender.core.fit.rules import takes

# Each one that is kept makes every binding a little dearer.
_MOST_KEPT = 96


class Subtotals:
    def __init__(self, nodes: Nodes, pods: PodColumns) -> None:
        self._nodes, self._pods = nodes, pods
        self._kept: dict[Selection, dict[str, Column]] = {}
        self._read_at: dict[Selection, int] = {}
        self._changes = 0

    def of(self, selection: Selection) -> Given:
        return partial(self._column, selection)

    def book(self, pod: Pod, row: int, times: int) -> None:
        self._changes += 1
        # By then, keeping an unread one up to date has cost as much as summing it again.
        unread_for = 16 + len(self._pods) // 100
        for selection, columns in tuple(self._kept.items()) if self._kept else ():
            if self._changes - self._read_at[selection] > unread_for:
                self._drop(selection)
            elif selection.includes(pod):
                for resource, amount in takes(pod.shape):
                    if (column := columns.get(resource)) is not None:
                        column[row] = column.item(row) + amount * times

    def forget(self) -> None:
        """Nodes have come or gone."""
        self._kept, self._read_at = {}, {}

    def _column(self, selection: Selection, resource: str) -> Column:
        if selection not in self._kept and len(self._kept) == _MOST_KEPT:
            self._drop(min(self._kept, key=self._read_at.__getitem__))
        columns, self._read_at[selection] = self._kept.setdefault(selection, {}), self._changes
        if resource not in columns:
            pods, amounts = self._pods.taking(resource)
            columns[resource] = np.zeros(len(self._nodes), np.int64)
            np.add.at(columns[resource], pods.rows, amounts * selection.among(pods))
        return columns[resource]

    def _drop(self, selection: Selection) -> None:
        del self._kept[selection], self._read_at[selection]
