"""kube-scheduler's own view of the nodes: which have room for a worker, and which it prefers."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from extender.offline.simulate.trace import Machine, Need

# In scores, a pod that requests no cpu or no memory counts as requesting this much.
_DEFAULT_MILLICORES, _DEFAULT_MEMORY = 100, 200 * 2**20
EXTENDER_WEIGHT = 3
"""As in `scheduler-config`. Before it, an extender's 10 points are worth a plugin's 100."""


class Fit:
    def __init__(self, machines: Sequence[Machine]) -> None:
        self._names = np.array([machine.name for machine in machines], object)
        self._models = np.array([machine.model for machine in machines], object)
        self._rows = {machine.name: row for row, machine in enumerate(machines)}
        # Stored column by column, which is how every question reads them.
        self._free = np.array([machine.size for machine in machines], np.int64, order="F")
        sizes = [(machine.size.millicores, machine.size.memory) for machine in machines]
        self._scored_size = np.maximum(np.array(sizes, np.int64, order="F"), 1)
        self._scored_use = np.zeros_like(self._scored_size)
        self._offers: dict[Need, Sequence[str]] = {}

    def offer(self, need: Need) -> Sequence[str]:
        """Every node with room for one more worker."""
        if need not in self._offers:
            self._offers[need] = self._names[self._fits(need)].tolist()
        return self._offers[need]

    def best(self, need: Need) -> str:
        """The choice of kube-scheduler alone, if some node has room."""
        return str(self._names[np.where(self._fits(need), self._scores(need), -np.inf).argmax()])

    def best_of(self, need: Need, nodes: Sequence[str], points: Mapping[str, int]) -> str:
        """Its choice among the nodes that the extender has passed and given points."""
        own = self._scores(need)[[self._rows[node] for node in nodes]].clip(0)
        added = [10 * EXTENDER_WEIGHT * points.get(node, 0) for node in nodes]
        return nodes[int((own + added).argmax())]

    def take(self, need: Need, node: str) -> None:
        self._free[self._rows[node]] -= need.size
        self._scored_use[self._rows[node]] += _scored(need)
        self._offers.clear()

    def give_back(self, need: Need, node: str) -> None:
        self._free[self._rows[node]] += need.size
        self._scored_use[self._rows[node]] -= _scored(need)
        self._offers.clear()

    def _fits(self, need: Need) -> NDArray[np.bool_]:
        fits = self._free[:, -1] >= need.size.pods
        for column, amount in enumerate(need.size[:-1]):
            if amount:
                fits &= self._free[:, column] >= amount
        return fits & (self._models == need.model) if need.model else fits

    def _scores(self, need: Need) -> NDArray[np.float64]:
        """The least allocated in cpu and memory scores highest; GPUs do not count."""
        used = (self._scored_use + _scored(need)) / self._scored_size
        return np.asarray(100 * (1 - used.mean(axis=1)))


def _scored(need: Need) -> tuple[int, int]:
    return need.size.millicores or _DEFAULT_MILLICORES, need.size.memory or _DEFAULT_MEMORY
