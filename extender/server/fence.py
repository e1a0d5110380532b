"""Holds decisions and writes back from the moment that the Lease looks lost.

The mode follows the Lease a moment late, and after a stall not until the Lease has been read again.
"""

from collections.abc import Callable

import gevent

from extender.core.api.events import Mode

_INTERVAL = 0.02


class Fence:
    def __init__(self, objection: Callable[[], str] = lambda: "") -> None:
        self._objection = objection
        self.is_acting = False

    def see_mode(self, mode: Mode) -> None:
        self.is_acting = mode in (Mode.ACTIVE, Mode.STALE)

    def is_up(self) -> bool:
        return self.is_acting and bool(self._objection())

    def wait(self) -> None:
        """Until the Lease is known to be ours, or we have stood down."""
        while self.is_up():
            gevent.sleep(_INTERVAL)
