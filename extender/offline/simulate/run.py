"""The life of a job in virtual time. Subclasses say how workers come by their nodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from extender.offline.simulate.agenda import Agenda
from extender.offline.simulate.fit import Fit
from extender.offline.simulate.trace import Job, Need, Trace


class Binding(NamedTuple):
    need: Need
    node: str
    since: float


@dataclass
class Life:
    """What has become of one job."""

    job: Job
    bound: list[Binding] = field(default_factory=list)
    """Of each worker that has a node."""
    started: float | None = None
    finished: float | None = None
    evictions: int = 0
    lost: float = 0.0
    """Seconds of running that evictions undid."""
    idle: float = 0.0
    """GPU seconds between the workers' being bound and the job's start."""

    @property
    def wait(self) -> float:
        assert self.started is not None
        return max(self.started - self.job.submit - self.lost, 0.0)

    def idle_until(self, time: float) -> float:
        return sum((time - each.since) * each.need.size.gpus for each in self.bound)


class Run(ABC):
    def __init__(self, trace: Trace, on_finish: Callable[[], None] = lambda: None) -> None:
        self.lives = {job.name: Life(job) for job in trace.jobs}
        self._agenda = Agenda(min((job.submit for job in trace.jobs), default=0.0))
        self._fit = Fit(trace.machines)
        self._on_finish = on_finish
        for life in self.lives.values():
            self._agenda.at(life.job.submit, partial(self._submit, life))

    @property
    def now(self) -> float:
        return self._agenda.now

    def play(self) -> None:
        """Until nothing more can happen."""
        while self._agenda.advance():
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

    def _bind(self, life: Life, need: Need, node: str) -> None:
        life.bound.append(Binding(need, node, self.now))
        if len(life.bound) == life.job.workers:
            life.started = self.now
            life.idle += life.idle_until(self.now)
            self._agenda.at(
                self.now + life.job.duration, partial(self._finish, life, life.evictions)
            )

    def _finish(self, life: Life, evictions_at_start: int) -> None:
        if life.evictions == evictions_at_start:
            life.finished = self.now
            self._delete(life)
            life.bound.clear()
            self._on_finish()
