"""Evictions: one victim after another, since the rest are spared if one cannot be evicted."""

import logging
from collections.abc import Callable, Sequence

import gevent

from extender.backoff import Doubling
from extender.core.api.effects import Evict
from extender.core.api.events import EvictionFailed
from extender.core.api.records import Ref
from extender.kube.writes import Writes
from extender.server.attempts import attempt
from extender.server.fence import Fence
from extender.server.metrics import Metrics
from extender.server.reporter import Reporter
from extender.server.tasks import Tasks
from extender.subjects import Subject

log = logging.getLogger(__name__)

_BACKOFF = Doubling(0.25, 2.0)
_RETRIES = 4
"""Short, because the choice of victims ages; but a hiccup should not leave a gang half evicted."""


class Evictor:
    def __init__(
        self,
        tasks: Tasks,
        writes: Writes,
        reporter: Reporter,
        metrics: Metrics,
        send: Callable[[EvictionFailed], object],
        fence: Fence | None = None,
    ) -> None:
        self._tasks = tasks
        self._writes = writes
        self._reporter = reporter
        self._metrics = metrics
        self._send = send
        self._fence = fence or Fence()
        self._term = 0
        """Counts the times that we stood down. An order holds only in the term that gave it."""

    def evict(self, order: Evict, subject: Subject = "gang") -> None:
        self._tasks.spawn(self._evict_all, order, subject, self._term)

    def stand_down(self) -> None:
        self._term += 1

    def _evict_all(self, order: Evict, subject: Subject, term: int) -> None:
        # A webhook may refuse one that the budgets allow. The first victim is its own trial.
        for victim in order.victims[1:]:
            if error := self._evict(victim, term, dry_run=True):
                self._give_up(order, victim, order.victims, error)
                return
        for position, victim in enumerate(order.victims):
            if error := self._evict(victim, term):
                self._give_up(order, victim, order.victims[position:], error)
                return
            log.info(
                "evicted pod %s/%s: %s",
                *(victim.namespace, victim.name, order.message),
                extra={subject: order.gang},
            )
            self._metrics.evictions.inc()
            if order.reclaimed_by:
                self._metrics.reclaimed[order.reclaimed_by] += 1
            self._reporter.evicted(victim, order.message)

    def _give_up(self, order: Evict, culprit: Ref, rest: Sequence[Ref], error: str) -> None:
        spared = tuple(dict.fromkeys(pod.uid for pod in (culprit, *rest)))
        cause = f"pod {culprit.namespace}/{culprit.name}: {error}"
        self._send(EvictionFailed(order.gang, spared, cause))

    def _evict(self, victim: Ref, term: int, dry_run: bool = False) -> str:
        """Why the pod stays, or ""."""
        failures = 0
        while self._may_go_on(term):
            error = attempt(self._writes.evict, victim, dry_run)
            if error is None:
                return ""
            if not error.transient or failures == _RETRIES:
                return str(error)
            gevent.sleep(max(_BACKOFF.delay(failures), error.retry_after))
            failures += 1
        return "this extender is no longer active"

    def _may_go_on(self, term: int) -> bool:
        self._fence.wait()
        return term == self._term
