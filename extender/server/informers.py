"""The watches that fill the engine's cache."""

from collections.abc import Hashable, Iterator
from typing import Any

import gevent

from extender.core.api.events import Mode, Observed
from extender.core.api.records import Budget, Dialect, Group, Node, Pod, Record
from extender.kube.client import Client
from extender.kube.reflector import Reflector
from extender.kube.resources import BUDGETS, GROUPS, NODES, PODS
from extender.server.driver import Driver
from extender.server.tasks import Tasks, pause

_BATCH = 250


def _identity(record: Record) -> Hashable:
    if isinstance(record, Node):
        return record.name
    if isinstance(record, Pod) and record.uid:
        return record.uid  # unlike a tuple, it costs no memory
    return record.namespace, record.name


class Sink:
    """Turns what one reflector sees into events, leaving out whatever changes nothing."""

    def __init__(self, driver: Driver, kind: type[Record], dialect: Dialect | None = None) -> None:
        self._driver = driver
        self._cluster = driver.engine.cluster
        self._kind: Any = kind
        self._dialect = dialect

    def put(self, record: Record) -> None:
        if not self._cluster.is_current(record):
            self._driver.handle(Observed(put=(record,)))

    def delete(self, record: Record) -> None:
        self._driver.handle(Observed(gone=(record,)))

    def replace(self, records: Iterator[Record]) -> None:
        """Compare the list with the cache as it streams by; apply the difference in one step."""
        unseen = self._cached()
        changed: list[Record] = []
        for record in records:
            unseen.pop(_identity(record), None)
            if not self._cluster.is_current(record):
                changed.append(record)
            # Nothing is decided before the first sync, so that list need not be one long step.
            if len(changed) == _BATCH and self._driver.engine.mode is Mode.SYNCING:
                self._driver.handle(Observed(put=changed))
                changed = []
        if changed or unseen:
            self._driver.handle(Observed(put=changed, gone=list(unseen.values())))

    def _cached(self) -> dict[Hashable, Record]:
        cached: dict[Hashable, Record] = {}
        for count, record in enumerate(self._cluster.records(self._kind), 1):
            if not isinstance(record, Group) or record.dialect is self._dialect:
                cached[_identity(record)] = record
            if count % (4 * _BATCH) == 0:
                pause()
        return cached


class Informers:
    def __init__(self, client: Client, driver: Driver, page_size: int) -> None:
        sinks = [
            (PODS, Sink(driver, Pod)),
            (NODES, Sink(driver, Node)),
            (BUDGETS, Sink(driver, Budget)),
            *((resource, Sink(driver, Group, dialect)) for dialect, resource in GROUPS.items()),
        ]
        self._reflectors = [
            Reflector(client, resource, sink, page_size, pause) for resource, sink in sinks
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
