"""Virtual time, and the life of a job in it. Subclasses say how workers come by their nodes."""

import heapq
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from extender.offline.simulate.fit import Fit
from extender.offline.simulate.trace import Job, Trace


@dataclass
class Life:
    """What has become of one job."""

    job: Job
    bound: list[tuple[str, float]] = field(default_factory=list)
    """The node of each worker that has one, and since when."""
    started: float | None = None
    finished: float | None = None
    evictions: int = 0
    lost: float = 0.0
    """Seconds of running that evictions undid."""
    idle: float = 0.0
    """Seconds, over all workers, between being bound and the job's start."""

    @property
    def wait(self) -> float:
        assert self.started is not None
        return max(self.started - self.job.submit - self.lost, 0.0)


class Run(ABC):
    def __init__(self, trace: Trace, on_finish: Callable[[], None] = lambda: None) -> None:
        self.lives = {job.name: Life(job) for job in trace.jobs}
        self.now = min((job.submit for job in trace.jobs), default=0.0)
        self._fit = Fit(trace.machines)
        self._on_finish = on_finish
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        for life in self.lives.values():
            self._at(life.job.submit, partial(self._submit, life))

    def play(self) -> None:
        """Until nothing more can happen."""
        while self._agenda:
            self.now = self._agenda[0][0]
            while self._agenda and self._agenda[0][0] == self.now:
                heapq.heappop(self._agenda)[2]()
            self._schedule()

    @abstractmethod
    def _submit(self, life: Life) -> None:
        """Create the job's pods."""

    @abstractmethod
    def _schedule(self) -> None:
        """Try the pods in the queue. That takes no time."""

    @abstractmethod
    def _delete(self, life: Life) -> None:
        """Delete the pods of a job that has finished."""

    def _at(self, time: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (max(time, self.now), next(self._order), action))

    def _bind(self, life: Life, node: str) -> None:
        life.bound.append((node, self.now))
        if len(life.bound) == life.job.workers:
            life.started = self.now
            life.idle += sum(self.now - since for _, since in life.bound)
            self._at(self.now + life.job.duration, partial(self._finish, life, life.evictions))

    def _finish(self, life: Life, evictions_at_start: int) -> None:
        if life.evictions == evictions_at_start:
            life.finished = self.now
            self._delete(life)
            life.bound.clear()
            self._on_finish()
