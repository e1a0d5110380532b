"""Which mode the engine should be in, and why."""

import gc
import logging
import time

import gevent

from extender.core.api.events import Mode
from extender.core.api.records import Group, Node, Pod
from extender.server.driver import Driver
from extender.server.informers import Informers
from extender.server.leader import Leader

log = logging.getLogger(__name__)

_INTERVAL = 0.05
_FIRST_NOTICE, _LATER_NOTICES = 3.0, 30.0


class Modes:
    def __init__(
        self, driver: Driver, informers: Informers, leader: Leader | None, stale_after: float
    ) -> None:
        self._driver = driver
        self._engine = driver.engine
        self._informers = informers
        self._leader = leader
        self._stale_after = stale_after

    def unready(self) -> str:
        """Why /readyz fails, or "". A standby with a warm cache is ready."""
        if self._engine.mode is Mode.STOPPING:
            return "stopping"
        if self._engine.mode is Mode.SYNCING:
            return f"the cache is not synced yet; {self._informers.laggard()}"
        # The mode follows the cache's age a moment late, and filter answers by the mode.
        if self._engine.mode is Mode.STALE:
            return self._staleness() or "the cache was stale, and has just caught up"
        return "" if self._engine.mode is Mode.ACTIVE else self._staleness()

    def inactive(self) -> str:
        """Why the engine makes no decisions, or ""."""
        if self._engine.mode is Mode.STANDBY and self._leader:
            return f"this extender is on standby; ask the active one. {self._leader.objection()}"
        return self.unready() if self._engine.mode in (Mode.SYNCING, Mode.STOPPING) else ""

    def obstruction(self) -> str:
        """Why our scheduler should leave the Lease to another, or "".

        A stale cache is no reason: ordinary pods still pass, and the other's is often stale too.
        """
        if self._engine.mode is Mode.SYNCING and self._leader and not self._leader.objection():
            return f"kube-scheduler leads, but its extender cannot answer: {self.unready()}"
        return ""

    def run(self, greeting: str) -> None:
        self._wait_for_sync()
        # Imports and the cache are here to stay: spare each full collection the walk over them.
        gc.collect()
        gc.freeze()
        count = self._engine.view.count
        counts = count(Pod), count(Node), count(Group)
        log.info("%s; synced %d pods, %d nodes and %d PodGroups", greeting, *counts)
        while self._engine.mode is not Mode.STOPPING:
            mode, reason = self._wanted()
            if mode is not self._engine.mode:
                level = logging.WARNING if mode is Mode.STALE else logging.INFO
                log.log(level, "%s: %s", mode, reason)
                self._driver.change_mode(mode)
            gevent.sleep(_INTERVAL)

    def _wait_for_sync(self) -> None:
        notice = time.monotonic() + _FIRST_NOTICE
        while not self._informers.synced():
            if time.monotonic() > notice:
                log.info("%s", self.unready())
                notice += _LATER_NOTICES
            gevent.sleep(_INTERVAL)

    def _wanted(self) -> tuple[Mode, str]:
        if self._leader and (objection := self._leader.objection()):
            # In doubt the driver's fence keeps us from acting, and nothing is forgotten.
            keeps = self._engine.mode is not Mode.SYNCING and self._leader.is_in_doubt()
            return self._engine.mode if keeps else Mode.STANDBY, objection
        if staleness := self._staleness():
            return Mode.STALE, staleness
        return Mode.ACTIVE, "scheduling for " + ", ".join(self._engine.settings.scheduler_names)

    def _staleness(self) -> str:
        age = self._informers.age()
        if age <= self._stale_after:
            return ""
        return f"the cache has been stale for {age:.0f} s; {self._informers.laggard()}"
