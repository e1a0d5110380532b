"""When each waiting gang should start: a second engine plays the declared ends forward.

It starts from the cache, as after a restart. Nothing new arrives in it. The only victims are
overstayers, and borrowers whose `minRuntime` a gang waits for. It works in short steps, and changes
nothing in the engine that it looks at.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from extender.core.engine import Engine
from extender.core.explain.pictures import GangView
from extender.core.forecast.play import Play
from extender.core.preemption.grounds import OVERSTAY_GRACE

V = TypeVar("V", bound=GangView)

_MOST_EXPLAINED = 200


class Forecast(NamedTuple):
    starts: dict[str, float]
    """By the gang's key."""
    undeclared: dict[str, list[str]]
    version: tuple[int, ...] = ()
    good_until: float = inf
    """When the first pod will have outrun its word."""

    def is_current(self, engine: Engine, now: float) -> bool:
        return self.version == engine.view.version and now < self.good_until

    def added_to(self, view: V, now: float) -> V:
        if view.place is None:
            return view
        start, undeclared = self.starts.get(view.name), self.undeclared.get(view.name, [])
        starts_in = None if start is None else max(start - now, 0.0)
        return replace(view, starts_in=starts_in, undeclared=undeclared)


def forecast(engine: Engine, now: float) -> Forecast:
    """In one go, for those that need not answer calls meanwhile."""
    return next(filter(None, in_steps(engine, now)))


def in_steps(engine: Engine, now: float) -> Iterator[Forecast | None]:
    """None after each step but the last. The engine may go on between two."""
    version, waiting = engine.view.version, engine.view.waiting()
    starts, good_until, last = dict[str, float](), inf, engine
    is_timed = engine.view.has_declared_ends or any(p.run_time for p, _ in engine.view.promised())
    if waiting and (is_timed or engine.view.reclaimers(now)):
        play = Play(engine, now, waiting)
        yield from play.steps()
        starts, good_until, last = play.starts, play.first_end + OVERSTAY_GRACE, play.engine
    undeclared = {}
    for key in [each for each in waiting if each not in starts][:_MOST_EXPLAINED]:
        undeclared[key] = last.view.in_the_way_of(key)
        yield None
    yield Forecast(starts, undeclared, version, good_until)
