"""Bindings, wakes, status, marks and claims. Each has an outbox, so none blocks another."""

import logging
import math
import time
from collections.abc import Callable

import gevent

from extender.core.api.effects import (
    Bind,
    Deallocate,
    DelayScaleUp,
    Wake,
    WriteQueueStatus,
    WriteStatus,
)
from extender.core.api.events import BindEnded, WriteFailed
from extender.core.api.records import Ref
from extender.kube.errors import ApiError
from extender.kube.writes import Writes
from extender.server.binder import Binder
from extender.server.fence import Fence
from extender.server.outbox import Outbox
from extender.server.tasks import Tasks

log = logging.getLogger(__name__)

_STATUS_DELAY = 0.3
"""A starting gang's status changes with every member."""
_INTERVAL, _GIVES_WAY_FOR = 0.01, 0.2
"""Before each write that no pod waits for. On a busy cluster some binding always does."""
_COMPLAIN_EVERY = 60.0


class Writer:
    def __init__(
        self,
        tasks: Tasks,
        writes: Writes,
        send: Callable[[BindEnded | WriteFailed], object],
        fence: Fence | None = None,
    ) -> None:
        fence = fence or Fence()
        self._send = send
        self.bindings = Binder(tasks, writes, send, fence)
        self._wakes: Outbox[Wake] = Outbox(
            tasks,
            lambda wake: writes.wake(wake.pod, wake.nominate),
            lambda wake, error: self._ended("wake pod", wake.pod, error),
            width=8,
            merge=lambda earlier, later: earlier if later.nominate is None else later,
            fence=fence,
        )
        self._statuses: Outbox[WriteStatus] = Outbox(
            tasks,
            lambda write: writes.status(write.group, write.status),
            lambda write, error: self._ended("write the status of PodGroup", write.group, error),
            width=2,
            fence=fence,
        )
        self._deallocations: Outbox[Deallocate] = Outbox(
            tasks,
            lambda write: writes.deallocate(write.claim, write.version),
            lambda write, error: self._ended("deallocate ResourceClaim", write.claim, error),
            width=4,
            fence=fence,
        )
        self._queue_statuses: Outbox[WriteQueueStatus] = Outbox(
            tasks,
            lambda write: writes.queue_status(write.queue, write.status),
            lambda write, error: self._complain("write the status of queue", write.queue, error),
            width=2,
            fence=fence,
            pace=self._give_way,
        )
        self._delays: Outbox[DelayScaleUp] = Outbox(
            tasks,
            lambda write: writes.delay_scale_up(write.pod, write.is_delayed),
            lambda write, error: self._complain("tell the autoscaler of pod", write.pod, error),
            width=2,
            fence=fence,
            pace=self._give_way,
        )
        self._complained: dict[str, float] = {}

    def bind(self, bind: Bind) -> None:
        self._wakes.drop(bind.pod)
        self.bindings.bind(bind)

    def wake(self, wake: Wake) -> None:
        self._wakes.put(wake.pod, wake)

    def write_status(self, write: WriteStatus) -> None:
        self._statuses.put(write.group, write, _STATUS_DELAY)

    def write_queue_status(self, write: WriteQueueStatus) -> None:
        self._queue_statuses.put(write.queue, write, _STATUS_DELAY)

    def delay_scale_up(self, write: DelayScaleUp) -> None:
        self._delays.put(write.pod, write)

    def deallocate(self, write: Deallocate) -> None:
        self._deallocations.put(write.claim, write)

    def stand_down(self) -> None:
        self._wakes.clear()
        self._statuses.clear()
        self._queue_statuses.clear()
        self._delays.clear()
        self._deallocations.clear()
        self.bindings.stand_down()

    def _give_way(self) -> None:
        overdue_at = time.monotonic() + _GIVES_WAY_FOR
        gevent.sleep(_INTERVAL)
        while (self.bindings or self._wakes) and time.monotonic() < overdue_at:
            gevent.sleep(_INTERVAL)

    def _complain(self, action: str, about: Ref, error: ApiError | None) -> None:
        """No gang depends on these writes, and what denies one denies thousands."""
        if not error or error.overtaken or error.transient:
            return
        if time.monotonic() >= self._complained.get(action, -math.inf) + _COMPLAIN_EVERY:
            self._complained[action] = time.monotonic()
            name = "/".join(filter(None, (about.namespace, about.name)))
            log.warning("cannot %s %s: %s", action, name, error)

    def _ended(self, action: str, about: Ref, error: ApiError | None) -> None:
        if not error:
            return
        # These are retried for ever, so a passing error ends only one that is no longer wanted.
        is_news = not (error.overtaken or error.transient)
        level = logging.WARNING if is_news else logging.INFO
        log.log(level, "cannot %s %s/%s: %s", action, about.namespace, about.name, error)
        if is_news:
            self._send(WriteFailed(about, str(error)))
