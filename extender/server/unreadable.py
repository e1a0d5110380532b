"""The kinds that only some constraints need. One that cannot be read leaves those unjudged.

It never makes the cache stale, which would stop the gangs that have no such constraint too.
"""

import logging
from collections.abc import Mapping

from extender.kube.reflector import Reflector
from extender.kube.resources import Resource
from extender.server.sink import Sink

log = logging.getLogger(__name__)

_NOT_SERVED = "the API server does not serve them"
_BY_STATUS = {403: "RBAC does not allow list and watch; apply the new role", 404: _NOT_SERVED}


class UnreadableKinds:
    def __init__(self, sinks: Mapping[Reflector, Sink], stale_after: float) -> None:
        self._sinks = sinks
        self._stale_after = stale_after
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
    log.log(
        logging.INFO if list(by_cause) == [_NOT_SERVED] else logging.WARNING,
        "cannot read %s; until that changes, these constraints are unjudged: %s",
        " or ".join(f"{', '.join(names)} ({cause})" for cause, names in by_cause.items()),
        ", ".join(dict.fromkeys(resource.needed_for for resource in causes)),
    )
