"""The watches that fill the engine's cache."""

import gevent

from extender.kube.client import Client
from extender.kube.reflector import Reflector
from extender.kube.resources import watched
from extender.server.driver import Driver
from extender.server.sink import Sink
from extender.server.tasks import Tasks, pause
from extender.server.unreadable import UnreadableKinds

_REVIEW_SECONDS = 1


class Informers:
    def __init__(self, client: Client, driver: Driver, page_size: int, stale_after: float) -> None:
        sinks = {each: Sink(driver, each) for each in watched(driver.engine.settings.queues_from)}
        self._reflectors = [
            Reflector(client, each, sink, page_size, pause) for each, sink in sinks.items()
        ]
        self._vital = [each for each in self._reflectors if not each.resource.is_auxiliary]
        """Those that make the cache stale when they fall behind."""
        others = {r: sinks[r.resource] for r in self._reflectors if r.resource.is_auxiliary}
        self._unreadable = UnreadableKinds(others, stale_after, driver.engine.settings.gang_jobs)

    def run(self, tasks: Tasks) -> None:
        """The essential ones first, so that a fatal error is not lost among lesser warnings."""
        for lesser in (False, True):
            group = [r for r in self._reflectors if r.resource.may_be_forbidden is lesser]
            for reflector in group:
                tasks.spawn(reflector.run)
            while any(map(_is_awaited, group)):
                gevent.sleep(0.02)
        while True:
            self._unreadable.review()
            gevent.sleep(_REVIEW_SECONDS)

    def synced(self) -> bool:
        return not any(map(_is_awaited, self._reflectors))

    def age(self) -> float:
        """Seconds for which the cache may have been missing changes."""
        return max(reflector.age() for reflector in self._vital)

    def laggard(self) -> str:
        """The watch that is furthest behind, with its trouble if it has any."""
        among = list(filter(_is_awaited, self._reflectors)) or self._vital
        last = max(among, key=lambda reflector: (bool(reflector.trouble), reflector.age()))
        return f"{last.resource}: {last.trouble or 'still listing'}"


def _is_awaited(reflector: Reflector) -> bool:
    return not (reflector.synced or (reflector.resource.is_auxiliary and reflector.keeps_failing))
