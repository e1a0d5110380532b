"""Where one watch meets the engine's cache."""

from collections.abc import Hashable, Iterator

from extender.core.api.events import Mode, Observed
from extender.core.api.records import Pod, Readable, Record
from extender.kube.resources import Resource
from extender.server.driver import Driver
from extender.server.tasks import pause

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
        self._mark = (Readable(resource.kind.__name__),) if resource.is_auxiliary else ()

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
        self._apply([*changed, *self._marks(cached=False)], list(unseen.values()))

    def clear(self) -> None:
        self._apply([], [*self._cached().values(), *self._marks(cached=True)])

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

    def _cached(self) -> dict[Hashable, Record]:
        cached: dict[Hashable, Record] = {}
        for count, record in enumerate(self._view.records(self._resource.kind), 1):
            if self._resource.is_source_of(record):
                cached[_identity(record)] = record
            if count % (4 * _BATCH) == 0:
                pause()
        return cached
