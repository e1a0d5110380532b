"""kube-scheduler alone, which binds any pod that fits.

Strictly first come, first served, gangs of like workers could not deadlock. They do because the
order is not kept: a job's pods are deleted one by one, each deletion retries every waiting pod,
and each failure doubles a pod's back-off, so that those which have failed least come first.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from extender.backoff import Doubling
from extender.offline.simulate.run import Life, Run
from extender.offline.simulate.trace import Need, Trace

_BACKOFF = Doubling(first=1.0, longest=10.0)


@dataclass
class _Waiting:
    """The unbound workers of one job: they fail together, so they stay together in the queue."""

    life: Life
    needs: list[Need]
    turn: int
    failures: int = 0
    rests_until: float = 0.0

    def rank(self, now: float) -> tuple[int, int, int]:
        """Pods in back-off are tried too, but last, by the second in which it ends."""
        resting = int(self.rests_until) if self.rests_until > now else -1
        return resting, -self.life.job.priority, self.turn


class PodByPod(Run):
    def __init__(self, trace: Trace, on_finish: Callable[[], None] = lambda: None) -> None:
        super().__init__(trace, on_finish)
        self._turns = itertools.count()
        self._active: list[_Waiting] = []
        self._unschedulable: list[_Waiting] = []

    def _submit(self, life: Life) -> None:
        self._active.append(_Waiting(life, life.job.needs, next(self._turns)))

    def _delete(self, life: Life) -> None:
        for each in life.bound:
            self._fit.give_back(each.need, each.node)
            self._active += self._unschedulable
            self._unschedulable = []
            self._schedule()

    def _schedule(self) -> None:
        for waiting in sorted(self._active, key=lambda each: each.rank(self.now)):
            life = waiting.life
            while life.started is None and self._fit.offer(need := waiting.needs[len(life.bound)]):
                node = self._fit.best(need)
                self._fit.take(need, node)
                self._bind(life, need, node)
            if life.started is None:
                waiting.turn = next(self._turns)
                waiting.rests_until = self.now + _BACKOFF.delay(waiting.failures)
                waiting.failures += 1
                self._unschedulable.append(waiting)
        self._active = []
