"""The `Scheduled` Event that kube-scheduler leaves on a pod, for the pods that we bind without it.

There is one for each member, and nobody waits for it. So these have a queue and a sender apart from
the gangs' own Events, and give way to bindings.
"""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import gevent

from extender.core.api.effects import Bind
from extender.kube.errors import ApiError
from extender.kube.writes import Writes
from extender.server.attempts import attempt
from extender.server.fence import Fence
from extender.server.tasks import Tasks

log = logging.getLogger(__name__)

_INTERVAL = 0.01
"""Seconds between two writes."""
_GIVES_WAY_FOR = 30.0
"""On a busy cluster some binding may always be waiting."""
_MAX_UNSENT = 20_000
"""Beyond this the oldest are dropped."""
_TRIES = 3
_REST = 1.0
_COMPLAIN_EVERY = 60.0


class _Bound(NamedTuple):
    bind: Bind
    at: float
    """Unix time, for the Event."""
    overdue_at: float
    tries: int = 1


class Announcer:
    def __init__(
        self, tasks: Tasks, writes: Writes, fence: Fence, is_binding: Callable[[], object]
    ) -> None:
        self._tasks = tasks
        self._writes = writes
        self._fence = fence
        self._is_binding = is_binding
        self._unsent: deque[_Bound] = deque(maxlen=_MAX_UNSENT)
        self._is_sending = False
        self._complained = -math.inf

    def announce(self, bind: Bind) -> None:
        self._put(_Bound(bind, time.time(), time.monotonic() + _GIVES_WAY_FOR))

    def stand_down(self) -> None:
        self._unsent.clear()

    def _put(self, bound: _Bound) -> None:
        if not self._fence.is_acting:  # A write that was in flight may end after we stood down.
            return
        self._unsent.append(bound)
        if not self._is_sending:
            self._is_sending = True
            self._tasks.spawn(self._send_all)

    def _send_all(self) -> None:
        while self._unsent:
            gives_way = self._is_binding() and time.monotonic() < self._unsent[0].overdue_at
            if not (gives_way or self._fence.is_up()):
                self._send(self._unsent.popleft())
            gevent.sleep(_INTERVAL)
        self._is_sending = False

    def _send(self, bound: _Bound) -> None:
        pod = bound.bind.pod
        message = f"Successfully assigned {pod.namespace}/{pod.name} to {bound.bind.node}"
        error = attempt(self._writes.event, pod, "Scheduled", message, False, bound.at)
        if error is None:
            return
        if error.transient and bound.tries < _TRIES:
            self._put(bound._replace(tries=bound.tries + 1))
        else:
            self._complain(bound.bind, error)
        if error.transient:
            gevent.sleep(max(_REST, error.retry_after))

    def _complain(self, bind: Bind, error: ApiError) -> None:
        if time.monotonic() - self._complained >= _COMPLAIN_EVERY:
            self._complained = time.monotonic()
            pod = bind.pod
            log.warning("cannot write an Event on %s/%s: %s", pod.namespace, pod.name, error)
