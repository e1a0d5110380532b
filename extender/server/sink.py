"""Where one watch meets the engine's cache."""

from array import array
from collections.abc import Iterator
from itertools import compress

import numpy as np

from extender.core.api.events import Mode, Observed
from extender.core.api.records import Pod, Readable, Record
from extender.kube.resources import Resource
from extender.server.driver import Driver
from extender.server.tasks import pause

_BATCH = 250


def _identity(record: Record) -> int:
    """64 bits are plenty, and a set of all the pods' UIDs would be the server's peak of memory."""
    return hash(record.uid if isinstance(record, Pod) and record.uid else record.address)


class Sink:
    """Turns what one reflector sees into events, leaving out whatever changes nothing."""

    def __init__(self, driver: Driver, resource: Resource) -> None:
        self._driver = driver
        self._view = driver.engine.view
        self._resource = resource
        self._mark = (Readable(resource.kind.__name__),) if resource.is_auxiliary else ()

    def put(self, record: Record) -> None:
        if not self._view.is_current(record):
            self._driver.handle(Observed(put=(record,)))

    def delete(self, record: Record) -> None:
        self._driver.handle(Observed(gone=(record,)))

    def replace(self, records: Iterator[Record]) -> None:
        """Compare the list with the cache as it streams by; apply the difference in one step."""
        cached, listed = self._cached(), array("q")
        changed: list[Record] = []
        for record in records:
            listed.append(_identity(record))
            if not self._view.is_current(record):
                changed.append(record)
            # Nothing is decided before the first sync, so that list need not be one long step.
            if len(changed) == _BATCH and self._driver.engine.mode is Mode.SYNCING:
                self._driver.handle(Observed(put=changed))
                changed = []
        self._apply([*changed, *self._marks(cached=False)], _missing(cached, listed))

    def clear(self) -> None:
        self._apply([], [*self._cached(), *self._marks(cached=True)])

    def vouch(self, is_complete: bool) -> None:
        """Tell the engine whether it has every object of this kind."""
        if is_complete:
            self._apply(self._marks(cached=False), [])
        else:
            self._apply([], self._marks(cached=True))

    def _marks(self, cached: bool) -> list[Record]:
        return [mark for mark in self._mark if self._view.is_current(mark) is cached]

    def _apply(self, put: list[Record], gone: list[Record]) -> None:
        if put or gone:
            self._driver.handle(Observed(put=put, gone=gone))

    def _cached(self) -> list[Record]:
        records, is_ours = self._view.records(self._resource.kind), self._resource.is_source_of
        return [each for some in _in_turns(records) for each in filter(is_ours, some)]


def _missing(cached: list[Record], listed: "array[int]") -> list[Record]:
    if not listed:
        return cached
    known, missing = np.sort(listed), list[Record]()
    for some in _in_turns(cached):
        identities = np.array(list(map(_identity, some)))
        is_gone = known.take(known.searchsorted(identities), mode="clip") != identities
        missing += compress(some, is_gone)
    return missing


def _in_turns(records: list[Record]) -> Iterator[list[Record]]:
    """Calls are answered in between."""
    for start in range(0, len(records), 4 * _BATCH):
        if start:
            pause()
        yield records[start : start + 4 * _BATCH]
