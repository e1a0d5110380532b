"""How far behind a reflector may be, what ails it, and how long it should wait."""

import logging
import math
import random
from collections.abc import Callable

from extender.backoff import Doubling
from extender.kube.errors import ApiError

log = logging.getLogger(__name__)

PROVEN_SECONDS = 1
"""A watch that is accepted but ends sooner than this, with no event, has not worked."""
BACKOFF = Doubling(0.8, 30)


class Health:
    def __init__(self, subject: str, clock: Callable[[], float]) -> None:
        self._subject = subject
        self._clock = clock
        self._heard_at = clock()
        """When the cache was last known to be complete."""
        self._opened_at = math.inf
        self._healthy_from = math.inf
        self._trouble = ""
        self._failures = 0

    def age(self) -> float:
        return 0 if self._healthy() else self._clock() - self._heard_at

    def trouble(self) -> str:
        return "" if self._healthy() else self._trouble

    @property
    def failures(self) -> int:
        """In a row. A server that is down counts once."""
        return self._failures

    def listed(self) -> None:
        """Keeps the back-off, or watches that always fail would have us list without pause."""
        self._heard_at = self._clock()
        self._healthy_from = math.inf
        self._end_trouble()

    def heard(self) -> None:
        """Nothing is missing, and that holds until further notice."""
        self._heard_at = self._healthy_from = self._clock()
        self._failures = 0
        self._end_trouble()

    def watch_opened(self) -> None:
        self._opened_at = self._clock()
        # After a failure, being accepted is not proof enough: an ERROR event may follow.
        self._healthy_from = self._opened_at + (PROVEN_SECONDS if self._failures else 0)

    def watch_closed(self, had_events: bool) -> bool:
        """Whether it worked. Its last silence may have been a stall, so that counts as age."""
        worked = had_events or self._clock() - self._opened_at >= PROVEN_SECONDS
        if worked:
            heard_at = max(self._heard_at, self._opened_at)
            self.heard()
            self._heard_at = heard_at
        self._healthy_from = math.inf
        return worked

    def failed(self, error: ApiError) -> float:
        """The seconds to wait. The first retry is at once."""
        self._healthy_from = math.inf
        if str(error) != self._trouble:
            level = logging.INFO if error.status == 410 else logging.WARNING
            log.log(level, "%s: %s; trying again", self._subject, error)
        self._trouble = str(error)
        # Knocking at a server that is down costs it nothing, and we are back as soon as it is.
        is_down = error.reason == "Unreachable"
        failures = min(self._failures, 1) if is_down else self._failures
        wait = BACKOFF.delay(failures - 1) if failures else 0
        self._failures = 1 if is_down else failures + 1
        return max(min(jitter(wait), BACKOFF.longest), error.retry_after)

    def _healthy(self) -> bool:
        return self._clock() >= self._healthy_from

    def _end_trouble(self) -> None:
        if self._trouble:
            log.info("%s: working again", self._subject)
            self._trouble = ""


def jitter(seconds: float) -> float:
    return seconds * random.uniform(1, 1.5)
