"""Writes on their way to the API server.

Putting one in never blocks. At most `width` are in flight, and never two with the same key.
"""

import logging
import math
import random
import time
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

import gevent

from extender.backoff import Doubling
from extender.kube.errors import NO_REPLY, ApiError
from extender.server.attempts import attempt
from extender.server.fence import Fence
from extender.server.tasks import Tasks

log = logging.getLogger(__name__)

Write = TypeVar("Write")

_BACKOFF = Doubling(0.1, 8.0)
_REST = 0.05
"""After a failure a sender rests too, so that a full outbox cannot flood an ailing server."""
_COMPLAIN_EVERY = 60.0


@dataclass(slots=True)
class _Slot(Generic[Write]):
    key: Hashable
    unsent: Write | None
    in_flight: Write | None = None
    failures: int = 0
    deadline: float | None = None
    unanswered: bool = False


class Outbox(Generic[Write]):
    def __init__(
        self,
        tasks: Tasks,
        send: Callable[[Write], object],
        ended: Callable[[Write, ApiError | None], object],
        *,
        width: int,
        patience: float = math.inf,
        merge: Callable[[Write, Write], Write] = lambda _earlier, later: later,
        fence: Fence | None = None,
        pace: Callable[[], object] = lambda: None,
    ) -> None:
        """Transient errors are retried for `patience` seconds from the first try.

        `ended` gets the last word. `pace` may hold up each write, which can change meanwhile.
        """
        self._tasks = tasks
        self._send = send
        self._ended = ended
        self._patience = patience
        self._merge = merge
        self._fence = fence or Fence()
        self._pace = pace
        self._idle_senders = width
        self._slots: dict[Hashable, _Slot[Write]] = {}
        self._due: deque[_Slot[Write]] = deque()
        self._complained = -math.inf

    def __len__(self) -> int:
        return len(self._slots)

    def put(self, key: Hashable, write: Write, delay: float = 0) -> None:
        """Send after the delay, or along with an earlier write of that key that is still unsent."""
        slot = self._slots.get(key)
        if slot is None:
            slot = self._slots[key] = _Slot(key, write)
            self._queue(slot, delay)
        else:
            slot.unsent = write if slot.unsent is None else self._merge(slot.unsent, write)

    def drop(self, key: Hashable) -> None:
        """A write in flight cannot be called back, but is not tried again."""
        if slot := self._slots.get(key):
            slot.unsent = None
            if slot.in_flight is None:
                del self._slots[key]
            else:
                slot.deadline = -math.inf

    def unsent(self) -> list[Write]:
        return [slot.unsent for slot in self._slots.values() if slot.unsent is not None]

    def clear(self) -> list[Write]:
        """Drop all. `ended` will not hear of the unsent ones, so they are returned."""
        unsent = self.unsent()
        for key in list(self._slots):
            self.drop(key)
        return unsent

    def _queue(self, slot: _Slot[Write], delay: float = 0) -> None:
        if delay:
            gevent.spawn_later(delay, self._queue, slot)
            return
        if slot.failures and self._patience < math.inf:
            self._due.appendleft(slot)  # Behind a long queue its patience would run out untried.
        else:
            self._due.append(slot)
        if self._idle_senders:
            self._idle_senders -= 1
            self._tasks.spawn(self._send_all_due)

    def _send_all_due(self) -> None:
        while self._due:
            slot = self._due.popleft()
            self._pace()
            self._fence.wait()
            if slot.unsent is not None:
                self._attempt(slot, slot.unsent)
        self._idle_senders += 1

    def _attempt(self, slot: _Slot[Write], write: Write) -> None:
        slot.in_flight, slot.unsent = write, None
        slot.deadline = slot.deadline or time.monotonic() + self._patience
        failure = attempt(self._send, write)
        slot.in_flight = None
        # An API server that is starting forbids everything for a moment.
        if failure and (failure.transient or (failure.status == 403 and slot.unanswered)):
            slot.unanswered = failure.status == NO_REPLY
            backoff = _BACKOFF.delay(slot.failures)
            wait = max(failure.retry_after, backoff * random.uniform(1, 1.25))
            if time.monotonic() + wait < slot.deadline:
                slot.unsent = write if slot.unsent is None else self._merge(write, slot.unsent)
                if backoff == _BACKOFF.longest:
                    self._complain(failure)
                slot.failures += 1
                self._queue(slot, wait)
                gevent.sleep(min(failure.retry_after or _REST, _BACKOFF.longest))
                return
        del self._slots[slot.key]
        if slot.unsent is not None:
            self.put(slot.key, slot.unsent)
        self._ended(write, failure)

    def _complain(self, failure: ApiError) -> None:
        if time.monotonic() - self._complained >= _COMPLAIN_EVERY:
            self._complained = time.monotonic()
            log.warning(
                "a write keeps failing, with %d waiting: %s; trying again", len(self), failure
            )
