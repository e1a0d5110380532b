"""Keeps a forecast of the waiting gangs' starts, which is worked out between calls.

No decision depends on it. So it has a small share of the CPU, and an error in it is only logged.
"""

import logging
import math
import time

import gevent
import gevent.event

from extender.core.api.events import Mode
from extender.core.forecast import Forecast, in_steps
from extender.server.allowance import Allowance
from extender.server.driver import Driver
from extender.server.estimates import Estimates
from extender.server.tasks import pause

log = logging.getLogger(__name__)

_NONE = Forecast({}, {})
_SHARE, _BURST = 0.1, 0.25
"""Of the CPU; and the seconds of it that may be saved up, so that a small cluster never rests."""
_INTERVAL = 1.0
_REQUEST_WAITS = 1.0
_WANTED_FOR = 60.0
_REST_AFTER_ERROR = 60.0


class Forecaster:
    def __init__(self, driver: Driver) -> None:
        self._engine, self._now = driver.engine, driver.now
        self._estimates = Estimates(driver.engine.view, driver.reporter)
        self._cpu = Allowance(_SHARE, _BURST)
        self._forecast = _NONE
        self._asked = gevent.event.Event()
        self._next_made = gevent.event.Event()
        """Set when the forecast that has not begun yet is done."""
        self._asked_at = self._failed_at = -math.inf
        self._took = 0.0

    def latest(self) -> Forecast:
        """It may be out of date."""
        self._asked_at = self._now()
        return self._forecast

    def fresh(self) -> Forecast:
        """Waits a moment for one that is current, unless they take longer than that."""
        self._asked_at = self._now()
        if self._is_due():
            self._asked.set()
            if self._took < _REQUEST_WAITS:
                self._next_made.wait(_REQUEST_WAITS)
        return self._forecast

    def run(self) -> None:
        while True:
            self._asked.wait(_INTERVAL)
            self._asked.clear()
            made, self._next_made = self._next_made, gevent.event.Event()
            try:
                self._take_turn()
            except Exception:
                log.exception("cannot work out when gangs will start; scheduling goes on")
                self._forecast, self._failed_at = _NONE, self._now()
            made.set()

    def _take_turn(self) -> None:
        if self._is_due() and self._is_wanted():
            self._work_out()
        if self._engine.mode is Mode.ACTIVE:
            self._estimates.tell(self._forecast, self._now())
        elif self._engine.mode is not Mode.STALE:
            self._forecast = _NONE

    def _is_due(self) -> bool:
        engine, now = self._engine, self._now()
        may_try = engine.mode is Mode.ACTIVE and now >= self._failed_at + _REST_AFTER_ERROR
        return may_try and not self._forecast.is_current(engine, now)

    def _is_wanted(self) -> bool:
        """Without run times it only says whose are missing, which an Event tells only once."""
        is_timed = self._engine.view.has_declared_ends or bool(self._forecast.starts)
        return is_timed or self._now() < self._asked_at + _WANTED_FOR

    def _work_out(self) -> None:
        began, forecast = self._now(), None
        steps = in_steps(self._engine, began)
        while forecast is None and self._engine.mode is Mode.ACTIVE:
            before = time.thread_time()
            forecast = next(steps)
            self._cpu.spend(time.thread_time() - before, self._now())
            self._forecast = forecast or self._forecast
            if rest := self._cpu.wait(self._now()):
                gevent.sleep(rest)
            else:
                pause()
        self._took = self._now() - began
