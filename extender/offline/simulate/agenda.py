"""Virtual time: it jumps from one thing that is due to the next."""

import heapq
import itertools
from collections.abc import Callable


class Agenda:
    def __init__(self, now: float) -> None:
        self.now = now
        self._due: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()

    def at(self, time: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._due, (max(time, self.now), next(self._order), action))

    def advance(self) -> bool:
        """Do all that is due at the next such time. False if nothing is left."""
        if not self._due:
            return False
        self.now = self._due[0][0]
        while self._due and self._due[0][0] == self.now:
            heapq.heappop(self._due)[2]()
        return True
