"""How far the start that a waiting gang is told lies from the one that it gets.

A forecast plays the whole line, so only some are made. Their cost is counted and not timed, so
that the same input gives the same figures.
"""

import math
import statistics

from msgspec import Struct

from extender.core.api.records import Node, Pod
from extender.core.engine import Engine
from extender.core.forecast import in_steps

ON_TIME = 60
"""Seconds either way."""

# All in events of the run itself.
_ALLOWED_AT_FIRST = 2_000
_ALLOWED_AN_EVENT = 0.4
_COST_OF_A_STEP = 2.0
_COST_OF_A_RECORD = 0.2


class Accuracy(Struct, kw_only=True):
    """Of the first estimate that each gang got. An error is a distance, early or late."""

    forecasts: int
    jobs: int
    without_estimate: int
    """Gangs that waited in some forecast, and that none could give a start."""
    early: int
    on_time: int
    late: int
    median_error_s: float | None
    mean_error_s: float | None
    p90_error_s: float | None
    mean_wait_s: float | None
    """From the estimate to the real start: what the errors are to be weighed against."""


class Estimates:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._newcomers: set[str] = set()
        self._told: dict[str, tuple[float, float] | None] = {}
        """Of the gangs that still wait: when each was told which start."""
        self._delays: list[float] = []
        self._waits: list[float] = []
        self._untold = self._forecasts = 0
        self._spent = 0.0

    def see_come(self, gang: str) -> None:
        self._newcomers.add(gang)

    def see_start(self, gang: str, now: float) -> None:
        self._newcomers.discard(gang)
        self._untold += self._told.get(gang, ()) is None
        if told := self._told.pop(gang, None):
            self._waits.append(now - told[0])
            self._delays.append(now - told[1])

    def forget(self, gang: str) -> None:
        self._newcomers.discard(gang)
        self._told.pop(gang, None)

    def sample(self, now: float, events: int) -> None:
        """People ask when they have just submitted, so a forecast is made only then."""
        if not self._newcomers:
            return
        view, newcomers, self._newcomers = self._engine.view, self._newcomers, set()
        if self._spent > _ALLOWED_AT_FIRST + _ALLOWED_AN_EVENT * events:
            return
        if not view.has_declared_ends or newcomers.isdisjoint(waiting := view.waiting()):
            return
        *steps, forecast = in_steps(self._engine, now)
        assert forecast is not None
        self._forecasts += 1
        self._spent += _COST_OF_A_STEP * len(steps)
        self._spent += _COST_OF_A_RECORD * (view.count(Pod) + view.count(Node))
        for gang in waiting:
            if self._told.get(gang) is None:
                start = forecast.starts.get(gang)
                self._told[gang] = None if start is None else (now, start)

    def accuracy(self) -> Accuracy | None:
        """None if no gang waited while run times were declared."""
        if not self._forecasts:
            return None
        delays, errors = self._delays, sorted(map(abs, self._delays))
        return Accuracy(
            forecasts=self._forecasts,
            jobs=len(delays),
            without_estimate=self._untold,
            early=sum(each < -ON_TIME for each in delays),
            on_time=sum(each <= ON_TIME for each in errors),
            late=sum(each > ON_TIME for each in delays),
            median_error_s=round(statistics.median(errors), 1) if errors else None,
            mean_error_s=round(statistics.fmean(errors), 1) if errors else None,
            p90_error_s=round(errors[math.ceil(0.9 * len(errors)) - 1], 1) if errors else None,
            mean_wait_s=round(statistics.fmean(self._waits), 1) if errors else None,
        )
