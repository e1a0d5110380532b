"""Keeps a sink equal to one resource on the API server: list, then watch, for ever.

A list reaches the sink whole or not at all. A watch resumes from the last event delivered, and
where it cannot, the resource is listed again. Objects become records as they arrive.
"""

import logging
import random
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from msgspec import Raw

from extender.core.api.records import Record
from extender.kube.client import Client
from extender.kube.errors import NO_REPLY, ApiError
from extender.kube.health import Health, jitter
from extender.kube.paging import PagedList
from extender.kube.resources import Resource
from extender.kube.watching import Event, StreamedList, events, version_of
from extender.objects.errors import Unreadable

log = logging.getLogger(__name__)

PAUSE_EVERY = 16
WATCH_SECONDS = (30, 40)
"""A quiet watch looks like a dead one until it fails to end on time, so watches are short."""
GRACE_SECONDS = 10
POLL_SECONDS = 1
FORBIDDEN_SECONDS = 30
FORBIDDEN_TIMES = 5
"""An API server that is starting forbids everything for a moment; this many in a row is meant."""

_NO_STREAMING = (400, 405, 422, 500, 501)
_VERSION_STILL_GOOD = (NO_REPLY, 401, 403, 408, 429, 502, 503)


class Sink(Protocol):
    def replace(self, records: Iterator[Record], /) -> None:
        """Hold these and no others. If the iterator raises, change nothing and let it pass."""

    def clear(self) -> None:
        """Hold none: the resource is not served, or may not be read."""

    def put(self, record: Record, /) -> None: ...

    def delete(self, record: Record, /) -> None: ...


class Reflector:
    """`pause` is called every few objects, so that a long list or burst lets other work run."""

    def __init__(
        self,
        client: Client,
        resource: Resource,
        sink: Sink,
        page_size: int = 500,
        pause: Callable[[], object] = lambda: None,
        *,
        sleep: Callable[[float], object] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.resource = resource
        self.synced = False
        self.absence = 0
        """The status that says why the resource counts as empty; 0 if it does not."""
        self._client = client
        self._sink = sink
        self._page_size = page_size
        self._pause = pause
        self._sleep = sleep or time.sleep  # Looked up late, as gevent may have patched it.
        self._health = Health(str(resource), clock)
        self._streaming = True
        self._version = ""
        self._forbidden = 0
        self._was_down = False
        self._objects = 0

    def run(self) -> None:
        """Never returns. Raises `SetupError`, but only before the first sync."""
        while True:
            self._sleep(self.step())

    def step(self) -> float:
        """One list or one watch; the seconds to wait before the next."""
        try:
            if self._version:
                self._watch()
            else:
                self._list()
        except ApiError as error:
            return self._recover(error)
        self._forbidden = 0
        return 0

    def age(self) -> float:
        """Seconds for which the sink may have been missing changes."""
        return self._health.age()

    @property
    def trouble(self) -> str:
        """The latest error, until things work again."""
        return self._health.trouble()

    @property
    def keeps_failing(self) -> bool:
        """For longer than an API server does while it starts."""
        return self._health.failures >= FORBIDDEN_TIMES

    def _list(self) -> None:
        path = self.resource.path()
        if self._streaming:
            try:
                return self._replace(StreamedList(self._client, path))
            except ApiError as error:
                if error.status in (401, 403, 404, 429) or error.reason == "Unreachable":
                    raise
                self._streaming = error.status not in _NO_STREAMING
                log.debug("%s: no streaming list, so paging: %s", self.resource, error)
        return self._replace(PagedList(self._client, path, self._page_size, sleep=self._sleep))

    def _replace(self, listed: PagedList | StreamedList) -> None:
        self._sink.replace(self._records(listed))
        if not listed.version:
            raise ApiError(NO_REPLY, "Garbled", "the list has no resourceVersion")
        if self.absence:
            log.info("%s: now served", self.resource)
        self._version, self.absence, self.synced = listed.version, 0, True
        self._health.listed()

    def _records(self, objects: Iterable[Raw]) -> Iterator[Record]:
        for raw in objects:
            if record := self._transform(raw):
                yield record

    def _watch(self) -> None:
        seconds = random.randint(*WATCH_SECONDS)
        query = {
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(seconds),
        }
        with self._client.stream(self.resource.path(), query, seconds + GRACE_SECONDS) as body:
            self._health.watch_opened()
            last = None
            try:
                for last in events(body):
                    self._deliver(last)
                    self._health.heard()
            finally:
                if last:
                    self._version = version_of(last)
                worked = self._health.watch_closed(had_events=last is not None)
        if not worked:
            raise ApiError(NO_REPLY, "Disconnected", "the watch ended at once")
        self._health.heard()

    def _deliver(self, event: Event) -> None:
        if event.type == "BOOKMARK" or not (record := self._transform(event.object)):
            return
        if event.type == "DELETED":
            self._sink.delete(record)
        else:
            self._sink.put(record)

    def _transform(self, raw: Raw) -> Record | None:
        self._objects += 1
        if self._objects % PAUSE_EVERY == 0:
            self._pause()
        try:
            record = self.resource.decode(raw)
        except Unreadable as error:
            log.warning("%s: skipped an unreadable object: %s", self.resource, error)
            return None
        except Exception as error:  # Else whoever can create one pod could stop all scheduling.
            log.error("%s: skipped an object that broke its decoder: %r", self.resource, error)
            return None
        if record and record.problem:
            name = "/".join(
                filter(None, (getattr(record, part, "") for part in ("namespace", "name")))
            )
            log.warning("%s: %s: %s", self.resource, name, record.problem)
        return record

    def _recover(self, error: ApiError) -> float:
        self._forbidden = self._forbidden + 1 if error.status == 403 else 0
        self._was_down |= error.status == NO_REPLY
        if error.status == 404 and self.resource.optional:
            self._count_as_empty(error)
            return jitter(POLL_SECONDS)
        may_be_starting = (self.synced or self._was_down) and self.absence != 403
        if may_be_starting and 0 < self._forbidden < FORBIDDEN_TIMES:
            return self._health.failed(error)
        if error.status == 403 and self.resource.may_be_forbidden:
            self._count_as_empty(error)
            return jitter(FORBIDDEN_SECONDS)
        if not self.synced and (fatal := self._client.setup_error(error)):
            raise fatal from error
        if error.status not in _VERSION_STILL_GOOD or error.reason == "Garbled":
            self._version = ""
        return self._health.failed(error)

    def _count_as_empty(self, error: ApiError) -> None:
        if not self.absence:
            self._sink.clear()
        # Auxiliary kinds go missing together, and are reported together.
        if error.status != self.absence and not self.resource.is_auxiliary:
            if error.status == 403:
                log.warning(
                    "%s: ignored until RBAC allows list and watch: %s", self.resource, error.message
                )
            else:
                log.info("%s: the CRD is not installed; watching for it", self.resource)
        self._version, self.absence, self.synced = "", error.status, True
        self._health.heard()
