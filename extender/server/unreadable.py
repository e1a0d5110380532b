"""The kinds that only some gangs need, and what follows when one cannot be read.

It never makes the cache stale, which would stop all the other gangs too.
"""

import logging
from collections.abc import Mapping

from extender.kube.reflector import Reflector
from extender.kube.resources import JOBS, Resource
from extender.server.sink import Sink

log = logging.getLogger(__name__)

_NOT_SERVED = "the API server does not serve them"
_BY_STATUS = {403: "RBAC does not allow list and watch; apply the new role", 404: _NOT_SERVED}


class UnreadableKinds:
    def __init__(
        self, sinks: Mapping[Reflector, Sink], stale_after: float, gang_jobs: bool = False
    ) -> None:
        self._sinks = sinks
        self._stale_after = stale_after
        self._gang_jobs = gang_jobs
        self._told: dict[Resource, str] = {}

    def review(self) -> None:
        """Keep the engine's `Readable` records true, and log what has newly gone missing."""
        causes = {}
        for reflector, sink in self._sinks.items():
            if cause := self._cause(reflector):
                causes[reflector.resource] = cause
            sink.vouch(not cause)
        if news := {each: why for each, why in causes.items() if self._told.get(each) != why}:
            _tell(news)
        if self._gang_jobs and JOBS in news:
            log.error(
                "--gang-jobs does not work until %s can be read (%s): a new Job's size is unknown",
                JOBS,
                news[JOBS],
            )
        self._told = causes

    def _cause(self, reflector: Reflector) -> str:
        if reflector.absence:
            return _BY_STATUS[reflector.absence]
        is_behind = not reflector.synced or reflector.age() > self._stale_after
        return "the watch keeps failing" if is_behind else ""


def _tell(causes: Mapping[Resource, str]) -> None:
    by_cause: dict[str, list[str]] = {}
    for resource, cause in causes.items():
        by_cause.setdefault(cause, []).append(str(resource))
    follows = [resource.without for resource in causes if resource.without]
    if unjudged := dict.fromkeys(each.needed_for for each in causes if each.needed_for):
        follows.append(f"these constraints are unjudged: {', '.join(unjudged)}")
    log.log(
        logging.INFO if list(by_cause) == [_NOT_SERVED] else logging.WARNING,
        "cannot read %s; until that changes, %s",
        " or ".join(f"{', '.join(names)} ({cause})" for cause, names in by_cause.items()),
        "; ".join(follows),
    )
