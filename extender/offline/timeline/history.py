"""What each gang did and how full the cluster was, over time. Any driver of an engine feeds it."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches

from extender.core.api.effects import Effect, Reply
from extender.core.api.events import Event, Mode, ModeChanged
from extender.core.engine import Engine
from extender.core.explain.pictures import Usage
from extender.offline.timeline.narrator import narrate
from extender.offline.timeline.register import Register
from extender.offline.timeline.runs import Runs
from extender.offline.timeline.series import Series
from extender.offline.timeline.stock import take_stock


class Timeline:
    def __init__(self, gang: str | None = None, *, with_others: bool = True) -> None:
        """Nothing is left out of the story of `gang`. Without the others, there are no charts."""
        self.room: defaultdict[str, Series] = defaultdict(Series)
        self.waiting = Series()
        self.start = self.end = 0.0
        self._runs = Runs(in_full=gang)
        self._register = Register(self._runs, only=None if with_others else gang)
        self._has_charts = with_others
        self._engine: Engine | None = None
        self._usage: Usage | None = None
        self._seen_at = 0.0  # The latest event with a whole cache.
        self._break = ""

    @property
    def runs(self) -> Runs:
        """Those that go on count up to the end."""
        for run in self._runs:
            if run.state:
                run.settle(self.end)
        return self._runs

    def gangs_like(self, gang: str) -> list[str]:
        names = self._register.others | {run.gang for run in self._runs}
        return get_close_matches(gang, sorted(names), cutoff=0.3)

    def interrupt(self, cause: str) -> None:
        """The next event does not follow from the last, because of this."""
        self._break = cause

    def observe(
        self,
        engine: Engine,
        now: float,
        event: Event,
        effects: Sequence[Effect],
        reply: Reply | None = None,
    ) -> None:
        """Call this after every `engine.handle`. The engine may be replaced between calls."""
        self.start, self.end = self.start or now, max(self.end, now)
        has_missed = self._engine is None or bool(self._break)
        # One that stops may never have had its lists.
        if engine.mode is Mode.SYNCING or (engine.mode is Mode.STOPPING and has_missed):
            return
        self._register.turn_to(engine, self.end, effects)
        if has_missed:
            take_stock(self._register, effects, self._seen_at, self._break)
        elif isinstance(event, ModeChanged):
            take_stock(self._register, effects, self.end)
        narrate(self._register, event, effects, reply)
        if engine is not self._engine and not has_missed:
            # A new part has the recorded state, which a replay that differs may not have reached.
            take_stock(self._register, (), self.end)
        self._engine, self._seen_at, self._break = engine, self.end, ""
        if self._has_charts:
            self._sample(engine.view.usage())

    def _sample(self, usage: Usage) -> None:
        self.waiting.add(self.end, 0, self._runs.waiting)
        if usage != self._usage:
            self._usage = usage
            for name in {*self.room, *usage.size}:
                amounts = (each.get(name, 0) for each in (usage.size, usage.used, usage.reserved))
                self.room[name].add(self.end, *amounts)
