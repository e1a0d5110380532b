"""At most one reminder for each key: the earliest that was asked for."""

from heapq import heapify, heappop, heappush
from math import inf


class Timers:
    def __init__(self, times: dict[str, float]) -> None:
        self.times = times
        self._rebuild()

    def remind(self, key: str, at: float) -> None:
        if at < self.times.get(key, inf):
            self.times[key] = at
            heappush(self._heap, (at, key))
            if len(self._heap) > 2 * len(self.times) + 64:
                self._rebuild()

    def cancel(self, key: str) -> None:
        self.times.pop(key, None)

    def next(self) -> float:
        heap = self._heap
        while heap and self.times.get(heap[0][1]) != heap[0][0]:
            heappop(heap)
        return heap[0][0] if heap else inf

    def pop_due(self, now: float) -> list[str]:
        due = []
        while self._heap and self._heap[0][0] <= now:
            at, key = heappop(self._heap)
            if self.times.get(key) == at:
                del self.times[key]
                due.append(key)
        return due

    def _rebuild(self) -> None:
        self._heap = [(at, key) for key, at in self.times.items()]
        heapify(self._heap)
