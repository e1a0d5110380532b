"""Whether the API server answers, for the status page.

A watch on a server that hangs looks like a watch on a quiet cluster, so only asking can tell.
Nothing is asked while nobody looks, and no decision depends on the answer.
"""

import math
from collections.abc import Callable

import gevent

from extender.kube.errors import NO_REPLY, ApiError

_INTERVAL, _WANTED_FOR = 1.0, 10.0
_UNAVAILABLE = (NO_REPLY, 502, 503, 504)


class Contact:
    def __init__(self, ask: Callable[[], object], now: Callable[[], float]) -> None:
        self._ask, self._now = ask, now
        self._wanted_at = -math.inf
        self._trouble = ""

    def trouble(self) -> str:
        self._wanted_at = self._now()
        return self._trouble

    def run(self) -> None:
        while True:
            is_wanted = self._now() < self._wanted_at + _WANTED_FOR
            self._trouble = self._try() if is_wanted else ""
            gevent.sleep(_INTERVAL)

    def _try(self) -> str:
        try:
            self._ask()
        except ApiError as error:
            if error.status in _UNAVAILABLE:
                return f"the API server is lost, so this may be out of date ({error})"
        return ""
