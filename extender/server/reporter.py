"""A gang's steps, told to the log, the metrics and `kubectl describe`."""

import logging
from typing import NamedTuple

from extender.core.api.effects import Report, Step
from extender.core.api.records import Ref
from extender.kube.errors import ApiError
from extender.kube.writes import Writes
from extender.server.fence import Fence
from extender.server.metrics import Metrics
from extender.server.outbox import Outbox
from extender.server.tasks import Tasks
from extender.subjects import Subject

log = logging.getLogger(__name__)

_TROUBLE = {
    Step.TIMED_OUT,
    Step.GAVE_UP,
    Step.BIND_FAILED,
    Step.EVICTION_FAILED,
    Step.WRITE_FAILED,
    Step.SET_ASIDE,
    Step.SPLIT,
    Step.DEADLOCKED,
    Step.UNREACHABLE,
    Step.NOT_A_GANG,
    Step.BAD_RUN_TIME,
}
_NEWS = {Step.WAITING, Step.HOLDING, Step.PREEMPTING, *_TROUBLE}
_ENDS_WAITING = {Step.WAITING, Step.PLANNED, Step.RELEASED, Step.SET_ASIDE, Step.ENDED}
_ESTIMATED = "Estimated"

_WAITING_DELAY = 0.5
"""Every gang waits while its pods are being created, and that is no news."""
_MAX_EVENTS = 10_000
"""Unsent Events beyond this are dropped; the log has them all."""


class _Event(NamedTuple):
    about: Ref
    reason: str
    message: str
    warning: bool = False
    gang: str = ""


class Reporter:
    def __init__(
        self, tasks: Tasks, writes: Writes, metrics: Metrics, fence: Fence | None = None
    ) -> None:
        self._writes = writes
        self._metrics = metrics
        self._events: Outbox[_Event] = Outbox(
            tasks, self._write, _complain, width=2, patience=60, fence=fence
        )
        self._said_to_wait: dict[str, None] = {}
        """Gangs whose last Event would mislead if none followed at their start; oldest first."""

    def report(self, report: Report, subject: Subject = "gang") -> None:
        gang, step = report.gang, report.step
        level = logging.WARNING if step in _TROUBLE else logging.INFO
        named = report.message if gang in report.message else f"{subject} {gang}: {report.message}"
        log.log(level, "%s: %s", step, named, extra={subject: gang, "step": step})
        self._metrics.count(report)
        if step in _ENDS_WAITING:
            self._events.drop((gang, Step.WAITING))
        news = step in _NEWS or (step is Step.RELEASED and gang in self._said_to_wait)
        if step in (Step.RELEASED, Step.ENDED):
            self._said_to_wait.pop(gang, None)
            self._events.drop((gang, _ESTIMATED))
        if news and report.about:
            event = _Event(report.about, step, report.message, step in _TROUBLE, gang)
            self._put((gang, step), event, _WAITING_DELAY if step is Step.WAITING else 0)

    def evicted(self, victim: Ref, message: str) -> None:
        self._put(victim, _Event(victim, "Evicted", message, warning=True))

    def estimated(self, gang: str, about: Ref, message: str) -> None:
        log.info("%s: %s", _ESTIMATED, message, extra={"gang": gang, "step": _ESTIMATED})
        self._put((gang, _ESTIMATED), _Event(about, _ESTIMATED, message), _WAITING_DELAY)

    def stand_down(self) -> None:
        self._events.clear()

    def _put(self, key: tuple[str, str] | Ref, event: _Event, delay: float = 0) -> None:
        if len(self._events) < _MAX_EVENTS:
            self._events.put(key, event, delay)

    def _write(self, event: _Event) -> None:
        if event.reason == Step.WAITING:
            self._said_to_wait[event.gang] = None
            if len(self._said_to_wait) > _MAX_EVENTS:
                del self._said_to_wait[next(iter(self._said_to_wait))]
        self._writes.event(event.about, event.reason, event.message, event.warning)


def _complain(event: _Event, error: ApiError | None) -> None:
    if error:
        about = event.about
        log.warning("cannot write an Event on %s/%s: %s", about.namespace, about.name, error)
