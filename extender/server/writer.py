"""Bindings, wakes, PodGroup status and claims. Each has an outbox, so none waits for another."""

import logging
from collections.abc import Callable

from extender.core.api.effects import Bind, Deallocate, Wake, WriteStatus
from extender.core.api.events import BindEnded, WriteFailed
from extender.core.api.records import Ref
from extender.kube.errors import ApiError
from extender.kube.writes import Writes
from extender.server.outbox import Outbox
from extender.server.tasks import Tasks

log = logging.getLogger(__name__)

_BIND_PATIENCE = 60.0
_STATUS_DELAY = 0.3
"""A starting gang's status changes with every member."""


class Writer:
    def __init__(
        self, tasks: Tasks, writes: Writes, send: Callable[[BindEnded | WriteFailed], object]
    ) -> None:
        self._send = send
        self.bindings: Outbox[Bind] = Outbox(
            tasks,
            lambda bind: writes.bind(bind.pod, bind.node),
            self._bind_ended,
            width=16,
            patience=_BIND_PATIENCE,
        )
        self._wakes: Outbox[Wake] = Outbox(
            tasks,
            lambda wake: writes.wake(wake.pod, wake.nominate),
            lambda wake, error: self._ended("wake pod", wake.pod, error),
            width=8,
            merge=lambda earlier, later: earlier if later.nominate is None else later,
        )
        self._statuses: Outbox[WriteStatus] = Outbox(
            tasks,
            lambda write: writes.status(write.group, write.status),
            lambda write, error: self._ended("write the status of PodGroup", write.group, error),
            width=2,
        )
        self._deallocations: Outbox[Deallocate] = Outbox(
            tasks,
            lambda write: writes.deallocate(write.claim, write.version),
            lambda write, error: self._ended("deallocate ResourceClaim", write.claim, error),
            width=4,
        )

    def bind(self, bind: Bind) -> None:
        self._wakes.drop(bind.pod)
        self.bindings.put(bind.pod, bind)

    def wake(self, wake: Wake) -> None:
        self._wakes.put(wake.pod, wake)

    def write_status(self, write: WriteStatus) -> None:
        self._statuses.put(write.group, write, _STATUS_DELAY)

    def deallocate(self, write: Deallocate) -> None:
        self._deallocations.put(write.claim, write)

    def stand_down(self) -> None:
        self._wakes.clear()
        self._statuses.clear()
        self._deallocations.clear()

    def abandon_bindings(self) -> None:
        """The next leader completes a split gang, but a late binding could overbook its nodes."""
        for bind in self.bindings.clear():
            self._send(BindEnded(bind.pod.uid, "this extender is no longer active"))

    def _bind_ended(self, bind: Bind, error: ApiError | None) -> None:
        if error:
            pod = bind.pod
            log.warning(
                "cannot bind pod %s/%s to %s: %s", pod.namespace, pod.name, bind.node, error
            )
        self._send(BindEnded(bind.pod.uid, str(error) if error else ""))

    def _ended(self, action: str, about: Ref, error: ApiError | None) -> None:
        if not error:
            return
        # These are retried for ever, so a passing error ends only one that is no longer wanted.
        is_news = not (error.overtaken or error.transient)
        level = logging.WARNING if is_news else logging.INFO
        log.log(level, "cannot %s %s/%s: %s", action, about.namespace, about.name, error)
        if is_news:
            self._send(WriteFailed(about, str(error)))
