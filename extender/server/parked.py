"""Open bind calls: a greenlet each, asleep until its answer comes or its connection closes.

A client that waits for an answer sends nothing. So a socket with anything to read has been
closed, whether that is the end of the stream or TLS's notice of it.
"""

import select
from collections.abc import Callable, Iterable

import gevent
from gevent import monkey
from gevent.event import AsyncResult, Event

from extender.core.api.events import BindCall, HungUp

_poll = monkey.get_original("select", "poll")
"""gevent's own would let other greenlets run."""
_READABLE = 1


class _Call:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.answer = AsyncResult()
        self.stirred = Event()
        self.hung_up = False


class ParkedBinds:
    def __init__(self, send: Callable[[BindCall | HungUp], object]) -> None:
        self._send = send
        self._open: dict[int, _Call] = {}

    def __len__(self) -> int:
        return len(self._open)

    def wait(self, call: BindCall, descriptor: int) -> str:
        """Hand the call to the engine; the error that it ends with, or ""."""
        parked = self._open[call.call] = _Call(descriptor)
        self._send(call)
        watcher = gevent.get_hub().loop.io(descriptor, _READABLE)
        try:
            watcher.start(parked.stirred.set)
            parked.stirred.wait()
        finally:
            watcher.close()
        self._hang_up(call.call)
        error: str = parked.answer.get()
        return error

    def answer(self, call: int, error: str) -> None:
        if parked := self._open.pop(call, None):
            parked.answer.set(error)
            parked.stirred.set()

    def answer_all(self, error: str) -> None:
        for call in list(self._open):
            self.answer(call, error)

    def verify(self, calls: Iterable[int]) -> None:
        """Report the closed connections among these that the event loop has yet to notice."""
        by_descriptor = {self._open[call].descriptor: call for call in calls if call in self._open}
        sockets = _poll()
        for descriptor in by_descriptor:
            sockets.register(descriptor, select.POLLIN)
        for descriptor, _ in sockets.poll(0):
            self._hang_up(by_descriptor[descriptor])

    def _hang_up(self, call: int) -> None:
        parked = self._open.get(call)
        if parked and not parked.hung_up:
            parked.hung_up = True
            self._send(HungUp(call))
