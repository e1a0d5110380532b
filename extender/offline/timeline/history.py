"""What each gang did and how full the cluster was, over time. Any driver of an engine feeds it.

Memory is bounded however long the run: old steps are dropped and close samples are merged.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from extender.core.api.effects import Bind, Effect, Reply, Report, Step
from extender.core.api.events import Event, ModeChanged
from extender.core.api.naming import gang_keys
from extender.core.engine import Engine
from extender.core.explain.pictures import GangState, GangView, Usage

MAX_GANGS = 5_000
MAX_SPANS = 200
MAX_STEPS = 20
MAX_SAMPLES = 4_000

State: TypeAlias = Literal["waiting", "reserved", "running"]

_AFTER_STEP: Mapping[Step, State | None] = {
    Step.WAITING: "waiting",
    Step.COMPLETE: "waiting",
    Step.PLANNED: "reserved",
    Step.RELEASED: "running",
    Step.TIMED_OUT: "waiting",
    Step.GAVE_UP: "waiting",
    Step.ENDED: None,
}


@dataclass(frozen=True)
class Span:
    state: State
    start: float
    end: float


@dataclass
class Row:
    gang: str
    members: int = 0
    """The most that it had at once."""
    waited: float = 0.0
    """Waiting or reserved, in all of `spans`."""
    spans: deque[Span] = field(default_factory=lambda: deque(maxlen=MAX_SPANS))
    steps: deque[tuple[float, Step, str]] = field(default_factory=lambda: deque(maxlen=MAX_STEPS))
    steps_left_out: int = 0
    state: State | None = None
    since: float = 0.0

    def enter(self, state: State | None, now: float) -> None:
        if state != self.state:
            self.settle(now)
            self.state = state

    def settle(self, now: float) -> None:
        """Turn the time since the latest change into a span."""
        if self.state is not None and (now > self.since or not self.spans):
            self.spans.append(Span(self.state, self.since, now))
            self.waited += 0 if self.state == "running" else now - self.since
        self.since = now


class Timeline:
    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self.overflowed = False
        """Gangs beyond `MAX_GANGS` were left out."""
        self.samples: list[tuple[float, Usage]] = []
        self.peaks: dict[str, int] = {}
        self.start = self.end = 0.0
        self._engine: Engine | None = None
        self._resolution = 0.0  # Changes this close together make one sample.

    def observe(
        self,
        engine: Engine,
        now: float,
        event: Event,
        effects: Sequence[Effect],
        reply: Reply | None = None,
    ) -> None:
        """Call this after every `engine.handle`. The engine may be replaced between calls."""
        if self._engine is None:
            self.start = self.end = now
        # The recordings of two replicas may overlap, but the picture cannot go back.
        self.end = max(self.end, now)
        for effect in effects:
            if isinstance(effect, Report) and effect.step is not Step.NOT_A_GANG:
                self._note_report(engine, effect)
            elif isinstance(effect, Bind):
                self._note_bind(engine, effect)
        if engine is not self._engine or isinstance(event, ModeChanged):
            self._engine = engine
            self._take_stock(engine)
        self._sample(engine.view.usage())

    def _note_report(self, engine: Engine, report: Report) -> None:
        if report.step in _AFTER_STEP:
            self._enter(engine, report.gang, _AFTER_STEP[report.step])
        if row := self.rows.get(report.gang):
            row.steps_left_out += len(row.steps) == MAX_STEPS
            message = report.message.removeprefix(f"gang {report.gang}: ")
            row.steps.append((self.end, report.step, message))

    def _note_bind(self, engine: Engine, bind: Bind) -> None:
        """A member is bound only once its gang has started, even if no plan was released."""
        pod = engine.view.find(bind.pod)
        for gang in gang_keys(pod) if pod else ():
            if gang not in self.rows or self.rows[gang].state != "running":
                self._enter(engine, gang, "running")

    def _take_stock(self, engine: Engine) -> None:
        """Catch up on gangs whose steps were taken out of sight."""
        seen = {view.name: _state_in(view) for view in engine.view.gangs(self.end)}
        for row in self.rows.values():
            if row.gang not in seen:
                row.enter(None, self.end)
        for gang, state in seen.items():
            self._enter(engine, gang, state)

    def _enter(self, engine: Engine, gang: str, state: State | None) -> None:
        row = self.rows.get(gang)
        if row is None:
            if state is None:
                return
            if len(self.rows) == MAX_GANGS:
                self.overflowed = True
                return
            row = self.rows[gang] = Row(gang)
        row.members = max(row.members, len(engine.view.pods_of(gang)))
        row.enter(state, self.end)

    def _sample(self, usage: Usage) -> None:
        if self.samples and usage == self.samples[-1][1]:
            return
        for resource, amount in usage.used.items():
            self.peaks[resource] = max(self.peaks.get(resource, 0), amount)
        self._add_sample(self.end, usage)
        if len(self.samples) > MAX_SAMPLES:
            self._resolution = 2 * (self.end - self.start) / MAX_SAMPLES
            samples, self.samples = self.samples, []
            for sample in samples:
                self._add_sample(*sample)

    def _add_sample(self, at: float, usage: Usage) -> None:
        if self.samples and at - self.samples[-1][0] <= self._resolution:
            at, _ = self.samples.pop()
        self.samples.append((at, usage))


def _state_in(view: GangView) -> State | None:
    if view.state is GangState.PLANNED:
        return "reserved"
    if view.pending and view.state is not GangState.RUNNING:
        return "waiting"
    return "running" if view.placed else None
