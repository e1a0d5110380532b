"""kube-scheduler with the extender: this plays the scheduler and the server to the real engine.

A pod for which the scheduler finds no node is tried again when room comes free, and one that the
engine has refused when the engine wakes it. The real scheduler also retries refused pods whenever
a pod is bound or deleted. That is left out: it multiplies the calls and changes no start, because
the engine wakes every pod that it would admit.
"""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from extender.core.api import effects, events
from extender.core.api.effects import Effect, Filtered, Scored
from extender.core.api.records import Pod
from extender.core.api.settings import Settings
from extender.offline.simulate import records
from extender.offline.simulate.driver import RETRY_AFTER_ERROR, Driver, as_bound
from extender.offline.simulate.records import EPOCH
from extender.offline.simulate.run import Life, Run
from extender.offline.simulate.trace import Job, Need, Trace
from extender.offline.timeline.history import Timeline


@dataclass(eq=False)
class _Worker:
    life: Life
    need: Need
    pod: Pod
    node: str = ""
    """Where it takes room: from its bind call on, so also while that is parked."""
    queued: bool = False


class WithExtender(Run):
    def __init__(
        self,
        trace: Trace,
        settings: Settings,
        on_finish: Callable[[], None] = lambda: None,
        timeline: Timeline | None = None,
    ) -> None:
        super().__init__(trace, on_finish)
        self.driver = Driver(settings, self._agenda, timeline, EPOCH)
        self._send, self._effects = self.driver.send, self.driver.effects
        self._workers: dict[str, _Worker] = {}
        self._crews: dict[str, list[_Worker]] = {}
        self._queue: list[tuple[int, int, _Worker]] = []
        self._unfit: dict[Need, dict[_Worker, None]] = {}
        self._room_grew = False
        self._calls: dict[int, _Worker] = {}
        self._numbers = itertools.count()
        self._send(events.Observed(put=[*map(records.node, trace.machines), *trace.queues]))
        self._send(events.ModeChanged(events.Mode.ACTIVE))

    def refusal(self, job: Job) -> str:
        """Why the job is still waiting, in the engine's words."""
        return self.driver.refusal(records.key(job))

    def _submit(self, life: Life) -> None:
        scheduler = self.driver.engine.settings.scheduler_names[0]
        pods = records.members(life.job, life.evictions, self.now, scheduler)
        self._crews[life.job.name] = crew = [
            _Worker(life, *each) for each in zip(life.job.needs, pods, strict=True)
        ]
        self._send(events.Observed(put=[records.group(life.job), *pods]))
        if life.job.time_limit or self.driver.engine.view.has_declared_ends:
            self.driver.estimates.see_come(records.key(life.job))
        for worker in crew:
            self._workers[worker.pod.uid] = worker
            self._enqueue(worker)

    def _delete(self, life: Life) -> None:
        self._send(events.Observed(gone=[*self._dismiss(life), records.group(life.job)]))

    def _restart(self, life: Life) -> None:
        """An evicted job loses its work, and its pods are made anew."""
        assert life.started is not None
        life.evictions += 1
        life.lost += self.now - life.started
        life.started, life.bound = None, []
        self._send(events.Observed(gone=self._dismiss(life)))
        self._submit(life)

    def _dismiss(self, life: Life) -> list[Pod]:
        crew = self._crews.pop(life.job.name)
        for worker in crew:
            del self._workers[worker.pod.uid]
            self._vacate(worker)
        return [worker.pod for worker in crew]

    def _vacate(self, worker: _Worker) -> None:
        self._fit.give_back(worker.need, worker.node)
        worker.node, self._room_grew = "", True

    def _enqueue(self, worker: _Worker) -> None:
        if not (worker.queued or worker.node) and worker.pod.uid in self._workers:
            job, worker.queued = worker.life.job, True
            self._unfit.get(worker.need, {}).pop(worker, None)
            heapq.heappush(self._queue, (-job.priority, next(self._numbers), worker))

    def _schedule(self) -> None:
        while self._effects or self._room_grew or self._queue:
            if self._effects:
                self._perform(self._effects.popleft())
            elif self._room_grew:
                self._retry_unfit()
            else:
                self._try(heapq.heappop(self._queue)[2])
        self.driver.rest()

    def _retry_unfit(self) -> None:
        self._room_grew = False
        for need, workers in list(self._unfit.items()):
            if not workers or self._fit.offer(need):
                for worker in self._unfit.pop(need):
                    self._enqueue(worker)

    def _try(self, worker: _Worker) -> None:
        """One scheduling cycle."""
        need, pod, worker.queued = worker.need, worker.pod, False
        if worker.node or pod.uid not in self._workers:
            return
        offer = self._fit.offer(need)
        if not offer:
            self._unfit.setdefault(need, {})[worker] = None
            return
        filtered = self._send(events.FilterCall(pod, offer))
        assert isinstance(filtered, Filtered)
        is_direct = any(isinstance(each, effects.Bind) for each in self._effects)
        if is_direct:  # The call itself has had a gang bound, so the offer is out of date.
            self._enqueue(worker)
        if is_direct or not filtered.nodes:
            return
        worker.node = filtered.nodes[0]
        if len(filtered.nodes) > 1:
            scored = self._send(events.PrioritizeCall(pod, filtered.nodes))
            assert isinstance(scored, Scored)
            worker.node = self._fit.best_of(need, filtered.nodes, scored.scores)
        self._fit.take(need, worker.node)
        call = next(self._numbers)
        self._calls[call] = worker
        self._send(events.BindCall(call, pod.namespace, pod.name, pod.uid, worker.node))

    def _perform(self, effect: Effect) -> None:
        match effect:
            case effects.Wake():
                self._enqueue(self._workers[effect.pod.uid])
            case effects.Verify():
                self._send(events.Verified(effect.gang))
            case effects.Bind():
                self._create_binding(self._workers[effect.pod.uid], effect)
            case effects.Answer():
                worker = self._calls.pop(effect.call)
                if effect.error:
                    self._vacate(worker)
                    self._agenda.at(self.now + RETRY_AFTER_ERROR, partial(self._enqueue, worker))
            case effects.Evict():
                for victim in effect.victims:
                    if victim.uid in self._workers:  # Or it has gone with a sibling.
                        self._restart(self._workers[victim.uid].life)

    def _create_binding(self, worker: _Worker, bind: effects.Bind) -> None:
        life = worker.life
        if not worker.node:  # It is bound directly.
            self._unfit.get(worker.need, {}).pop(worker, None)
            self._fit.take(worker.need, bind.node)
            worker.node = bind.node
        self._bind(life, worker.need, worker.node)
        worker.pod = as_bound(worker.pod, bind, self.driver.now)
        self._send(events.BindEnded(worker.pod.uid))
        if life.started is not None:
            self._send(events.Observed(put=[each.pod for each in self._crews[life.job.name]]))
            self.driver.estimates.see_start(records.key(life.job), self.driver.now)
