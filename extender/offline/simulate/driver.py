"""The server's part in a simulation: it hands events to the engine, and keeps its timer."""

from collections import deque
from functools import partial

from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.effects import Bind, Effect, Reply, SetTimer
from extender.core.api.events import Event, Tick
from extender.core.api.records import LONGEST_WAIT, Phase, Pod
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.offline.simulate.agenda import Agenda
from extender.offline.simulate.estimates import Estimates
from extender.offline.timeline.history import Timeline

RETRY_AFTER_ERROR = 1.0
"""kube-scheduler's first back-off."""

_SETTLED_FOR = 0.1
_PERFORMED = frozenset((effects.Wake, effects.Verify, Bind, effects.Answer, effects.Evict))


class Driver:
    def __init__(
        self, settings: Settings, agenda: Agenda, timeline: Timeline | None, epoch: float = 0.0
    ) -> None:
        """`epoch` is the engine's time at second 0 of the agenda."""
        self.engine = Engine(settings)
        self.effects: deque[Effect] = deque()
        """Those that are left for the model of the cluster to perform."""
        self.estimates = Estimates(self.engine)
        self.now = 0.0
        """The engine's."""
        self._agenda, self._timeline, self._epoch = agenda, timeline, epoch
        self._timer: SetTimer | None = None
        self._events = 0

    def send(self, event: Event) -> Reply | None:
        self.now = max(self.now, self._epoch + self._agenda.now)
        self._events += 1
        reply, caused = self.engine.handle(event, self.now)
        for effect in caused:
            if type(effect) in _PERFORMED:
                self.effects.append(effect)
            elif type(effect) is SetTimer:
                self._timer = effect
                self._agenda.at(effect.at - self._epoch, partial(self._tick, effect))
        if self._timeline:
            self._timeline.observe(self.engine, self.now, event, caused, reply)
        return reply

    def rest(self) -> None:
        """kube-scheduler has no pod left to try."""
        if self._timer is None or self._timer.at > self.now + _SETTLED_FOR:
            self.estimates.sample(self.now, self._events)

    def refusal(self, gang: str) -> str:
        """Why the gang is still waiting, in the engine's words."""
        explanation = self.engine.view.explain(gang, self.now)
        return explanation.reason.removeprefix(f"gang {gang}: ") if explanation else ""

    def _tick(self, timer: SetTimer) -> None:
        if timer is self._timer:
            # Rounding must not leave the engine a hair before the time that it asked for.
            self.now, self._timer = max(self.now, timer.at), None
            self.send(Tick())


def as_bound(pod: Pod, bind: Bind, now: float) -> Pod:
    """As the watch shows it once the API server has taken the binding."""
    rare = replace(pod.rare, backfill=bind.backfill) if bind.backfill else pod.rare
    waited = min(max(int(now) - pod.created, 0), LONGEST_WAIT)
    return replace(pod, node=bind.node, phase=Phase.RUNNING, waited=waited, rare=rare)
