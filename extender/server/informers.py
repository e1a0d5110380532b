"""The watches that fill the engine's cache."""

from collections.abc import Hashable, Iterator

import gevent

from extender.core.api.events import Mode, Observed
from extender.core.api.records import Pod, Record
from extender.kube.client import Client
from extender.kube.reflector import Reflector
from extender.kube.resources import WATCHED, Resource
from extender.server.driver import Driver
from extender.server.tasks import Tasks, pause

_BATCH = 250


def _identity(record: Record) -> Hashable:
    # Unlike an address, a UID costs no memory, and there are many pods.
    return record.uid if isinstance(record, Pod) and record.uid else record.address


class Sink:
    """Turns what one reflector sees into events, leaving out whatever changes nothing."""

    def __init__(self, driver: Driver, resource: Resource) -> None:
        self._driver = driver
        self._view = driver.engine.view
        self._resource = resource

    def put(self, record: Record) -> None:
        if not self._view.is_current(record):
            self._driver.handle(Observed(put=(record,)))

    def delete(self, record: Record) -> None:
        self._driver.handle(Observed(gone=(record,)))

    def replace(self, records: Iterator[Record]) -> None:
        """Compare the list with the cache as it streams by; apply the difference in one step."""
        unseen = self._cached()
        changed: list[Record] = []
        for record in records:
            unseen.pop(_identity(record), None)
            if not self._view.is_current(record):
                changed.append(record)
            # Nothing is decided before the first sync, so that list need not be one long step.
            if len(changed) == _BATCH and self._driver.engine.mode is Mode.SYNCING:
                self._driver.handle(Observed(put=changed))
                changed = []
        if changed or unseen:
            self._driver.handle(Observed(put=changed, gone=list(unseen.values())))

    def _cached(self) -> dict[Hashable, Record]:
        cached: dict[Hashable, Record] = {}
        for count, record in enumerate(self._view.records(self._resource.kind), 1):
            if self._resource.is_source_of(record):
                cached[_identity(record)] = record
            if count % (4 * _BATCH) == 0:
                pause()
        return cached


class Informers:
    def __init__(self, client: Client, driver: Driver, page_size: int) -> None:
        self._reflectors = [
            Reflector(client, each, Sink(driver, each), page_size, pause) for each in WATCHED
        ]

    def start(self, tasks: Tasks) -> None:
        """The essential ones first, so that a fatal error is not lost among lesser warnings."""
        for lesser in (False, True):
            group = [r for r in self._reflectors if r.resource.may_be_forbidden is lesser]
            for reflector in group:
                tasks.spawn(reflector.run)
            while not all(reflector.synced for reflector in group):
                gevent.sleep(0.02)

    def synced(self) -> bool:
        return all(reflector.synced for reflector in self._reflectors)

    def age(self) -> float:
        """Seconds for which the cache may have been missing changes."""
        return max(reflector.age() for reflector in self._reflectors)

    def laggard(self) -> str:
        """The watch that is furthest behind, with its trouble if it has any."""
        last = max(self._reflectors, key=lambda r: (not r.synced, bool(r.trouble), r.age()))
        return f"{last.resource}: {last.trouble or 'still listing'}"
