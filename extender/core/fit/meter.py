"""What an event has cost so far, in steps of about a microsecond.

Steps are counted, not timed, and a cache that happens to be warm saves none. So a replay puts off
the same work as the run that was recorded.
"""

from collections.abc import Iterator
from contextlib import contextmanager

_STEPS_AN_EVENT = 8000


class Meter:
    def __init__(self) -> None:
        self.spent = 0
        self._limit = _STEPS_AN_EVENT

    @property
    def is_spent(self) -> bool:
        """Work that can wait is then left for the next tick."""
        return self.spent >= self._limit

    def reset(self) -> None:
        self.spent, self._limit = 0, _STEPS_AN_EVENT

    def spend(self, steps: int) -> None:
        self.spent += steps

    def spend_on_columns(self, columns: int, rows: int) -> None:
        self.spent += columns * (3 + rows // 500)

    def allow(self, steps: int) -> None:
        """At least so many more."""
        self._limit = max(self._limit, self.spent + steps)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """To fill a cache. An engine that is restored has none, and must still decide the same."""
        spent = self.spent
        yield
        self.spent = spent
