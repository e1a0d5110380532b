"""Stock: what no node declares but only some nodes can reach, such as free volumes."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from extender.core.fit.ledger import Column

UNLIMITED = 2**40


class Pools:
    """Each node is in one pool, whose nodes draw on the same units."""

    def __init__(self, of_row: Column, sizes: Column) -> None:
        self.of_row, self.sizes = of_row, sizes
        nodes = np.bincount(of_row, minlength=len(sizes))
        self.is_shared = bool((nodes[sizes > 0] > 1).any())
        """If not, it is a resource of each node like any other."""
        self.by_node: Column = sizes[of_row]

    @classmethod
    def of_each_node(cls, sizes: Column) -> "Pools":
        return cls(np.arange(len(sizes)), sizes)

    def left(self, used: Column) -> Column:
        """For each node, what its pool has left."""
        drawn = np.bincount(self.of_row, used, len(self.sizes)).astype(np.int64)
        return (self.sizes - drawn)[self.of_row]


Stock: TypeAlias = Callable[[str], Pools | None]
"""By resource; None for one that is not stock."""
