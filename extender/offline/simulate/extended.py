"""kube-scheduler with the extender: this plays the scheduler and the server to the real engine.

A pod for which the scheduler finds no node is tried again when room comes free, and one that the
engine has refused when the engine wakes it. The real scheduler also retries refused pods whenever
a pod is bound or deleted. That is left out: it multiplies the calls and changes no start, because
the engine wakes every pod that it would admit.
"""

import heapq
import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from extender.core.api import effects, events
from extender.core.api.effects import Effect, Filtered, Reply, Scored
from extender.core.api.records import Phase, Pod
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.offline.simulate import records
from extender.offline.simulate.records import EPOCH
from extender.offline.simulate.run import Life, Run
from extender.offline.simulate.trace import Job, Size, Trace
from extender.offline.timeline.history import Timeline

_RETRY_AFTER_ERROR = 1.0


@dataclass(eq=False)
class _Worker:
    life: Life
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
        self._engine, self._timeline = Engine(settings), timeline
        self._engine_time = 0.0
        self._effects: deque[Effect] = deque()
        self._timer: effects.SetTimer | None = None
        self._workers: dict[str, _Worker] = {}
        self._crews: dict[str, list[_Worker]] = {}
        self._queue: list[tuple[int, int, _Worker]] = []
        self._unfit: dict[tuple[Size, str], dict[_Worker, None]] = {}
        self._room_grew = False
        self._calls: dict[int, _Worker] = {}
        self._numbers = itertools.count()
        self._send(events.Observed(put=[records.node(each) for each in trace.machines]))
        self._send(events.ModeChanged(events.Mode.ACTIVE))

    def refusal(self, job: Job) -> str:
        """Why the job is still waiting, in the engine's words."""
        key = records.key(job)
        explanation = self._engine.view.explain(key, self._engine_time)
        assert explanation is not None
        return explanation.reason.removeprefix(f"gang {key}: ")

    def _submit(self, life: Life) -> None:
        scheduler = self._engine.settings.scheduler_names[0]
        pods = records.members(life.job, life.evictions, self.now, scheduler)
        self._crews[life.job.name] = crew = [_Worker(life, pod) for pod in pods]
        self._send(events.Observed(put=[records.group(life.job), *pods]))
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
        self._fit.give_back(worker.life.job, worker.node)
        worker.node, self._room_grew = "", True

    def _enqueue(self, worker: _Worker) -> None:
        if not (worker.queued or worker.node) and worker.pod.uid in self._workers:
            job, worker.queued = worker.life.job, True
            self._unfit.get((job.size, job.model), {}).pop(worker, None)
            heapq.heappush(self._queue, (-job.priority, next(self._numbers), worker))

    def _schedule(self) -> None:
        while self._effects or self._room_grew or self._queue:
            if self._effects:
                self._perform(self._effects.popleft())
            elif self._room_grew:
                self._retry_unfit()
            else:
                self._try(heapq.heappop(self._queue)[2])

    def _retry_unfit(self) -> None:
        self._room_grew = False
        for kind, workers in list(self._unfit.items()):
            if not workers or self._fit.offer(next(iter(workers)).life.job):
                for worker in self._unfit.pop(kind):
                    self._enqueue(worker)

    def _try(self, worker: _Worker) -> None:
        """One scheduling cycle."""
        job, pod, worker.queued = worker.life.job, worker.pod, False
        offer = self._fit.offer(job)
        if not offer:
            self._unfit.setdefault((job.size, job.model), {})[worker] = None
            return
        filtered = self._send(events.FilterCall(pod, offer))
        assert isinstance(filtered, Filtered) and not filtered.error
        if not filtered.nodes:
            return
        worker.node = filtered.nodes[0]
        if len(filtered.nodes) > 1:
            scored = self._send(events.PrioritizeCall(pod, filtered.nodes))
            assert isinstance(scored, Scored)
            worker.node = self._fit.best_of(job, filtered.nodes, scored.scores)
        self._fit.take(job, worker.node)
        call = next(self._numbers)
        self._calls[call] = worker
        self._send(events.BindCall(call, pod.namespace, pod.name, pod.uid, worker.node))

    def _send(self, event: events.Event) -> Reply | None:
        now = self._engine_time = max(self._engine_time, EPOCH + self.now)
        reply, caused = self._engine.handle(event, now)
        self._effects += caused
        if self._timeline:
            self._timeline.observe(self._engine, now, event, caused, reply)
        return reply

    def _perform(self, effect: Effect) -> None:
        match effect:
            case effects.Wake():
                self._enqueue(self._workers[effect.pod.uid])
            case effects.Verify():
                self._send(events.Verified(effect.gang))
            case effects.Bind():
                self._create_binding(self._workers[effect.pod.uid])
            case effects.Answer():
                worker = self._calls.pop(effect.call)
                if effect.error:
                    self._vacate(worker)
                    self._at(self.now + _RETRY_AFTER_ERROR, partial(self._enqueue, worker))
            case effects.Evict():
                for victim in effect.victims:
                    if victim.uid in self._workers:  # Or it has gone with a sibling.
                        self._restart(self._workers[victim.uid].life)
            case effects.SetTimer():
                self._timer = effect
                self._at(effect.at - EPOCH, partial(self._tick, effect))

    def _create_binding(self, worker: _Worker) -> None:
        life = worker.life
        self._bind(life, worker.node)
        self._send(events.BindEnded(worker.pod.uid))
        if life.started is not None:
            crew = self._crews[life.job.name]
            running = [replace(each.pod, node=each.node, phase=Phase.RUNNING) for each in crew]
            self._send(events.Observed(put=running))

    def _tick(self, timer: effects.SetTimer) -> None:
        if timer is self._timer:
            # Rounding must not leave the engine a hair before the time that it asked for.
            self._engine_time = max(self._engine_time, timer.at)
            self._send(events.Tick())
