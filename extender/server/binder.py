"""Bindings. Members go in the order given, gang after gang, so that a crash splits few."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from extender.core.api.effects import Bind
from extender.core.api.events import BindEnded
from extender.core.api.records import Ref
from extender.kube.errors import ApiError
from extender.kube.writes import Writes
from extender.server.announcer import Announcer
from extender.server.fence import Fence
from extender.server.outbox import Outbox
from extender.server.tasks import Tasks

log = logging.getLogger(__name__)

_ABANDONED = "this extender is no longer active"
_WITHDRAWN = "a member went before any was bound"
_PATIENCE = 60.0


@dataclass(slots=True)
class _Outstanding:
    """The bindings of one gang that have not ended."""

    can_be_dropped: bool
    """The first was direct, and none has been sent."""
    pods: set[Ref] = field(default_factory=set)


class Binder:
    def __init__(
        self, tasks: Tasks, writes: Writes, send: Callable[[BindEnded], object], fence: Fence
    ) -> None:
        self._writes, self._send = writes, send
        # Apart, or an ordinary pod would wait behind the thousands of a large gang.
        self._members, self._others = (
            Outbox(tasks, self._write, self._ended, width=16, patience=_PATIENCE, fence=fence)
            for _ in range(2)
        )
        self._gangs: dict[str, _Outstanding] = {}
        self._announcer = Announcer(tasks, writes, fence, self.__len__)

    def __len__(self) -> int:
        return len(self._members) + len(self._others)

    def bind(self, bind: Bind) -> None:
        if bind.gang:
            self._gangs.setdefault(bind.gang, _Outstanding(bind.is_direct)).pods.add(bind.pod)
        (self._members if bind.gang else self._others).put(bind.pod, bind)

    def withdraw(self, gang: str) -> None:
        self._drop(gang, _WITHDRAWN)

    def abandon_gangs_not_begun(self) -> None:
        """Thousands of direct bindings may be waiting, and the next leader knows of none."""
        for gang in list(self._gangs):
            self._drop(gang, _ABANDONED)

    def stand_down(self) -> None:
        self._announcer.stand_down()

    def abandon(self) -> None:
        """The next leader completes a split gang, but a late binding could overbook its nodes."""
        self._gangs.clear()
        self._fail([each.pod for each in self._members.clear() + self._others.clear()], _ABANDONED)

    def _drop(self, gang: str, why: str) -> None:
        if gang in self._gangs and self._gangs[gang].can_be_dropped:
            pods = self._gangs.pop(gang).pods
            for pod in pods:
                self._members.drop(pod)
            self._fail(pods, why)

    def _fail(self, pods: Collection[Ref], why: str) -> None:
        for uid in sorted(pod.uid for pod in pods):
            self._send(BindEnded(uid, why))

    def _write(self, bind: Bind) -> None:
        if outstanding := self._gangs.get(bind.gang):
            outstanding.can_be_dropped = False
        self._writes.bind(bind.pod, bind.node, bind.backfill)

    def _ended(self, bind: Bind, error: ApiError | None) -> None:
        pod = bind.pod
        if outstanding := self._gangs.get(bind.gang):
            outstanding.pods.discard(pod)
            if not outstanding.pods:
                del self._gangs[bind.gang]
        if error:
            log.warning(
                "cannot bind pod %s/%s to %s: %s", pod.namespace, pod.name, bind.node, error
            )
        elif bind.is_direct:
            self._announcer.announce(bind)
        is_denied = error is not None and 400 <= error.status < 500 and not error.transient
        self._send(BindEnded(pod.uid, str(error) if error else "", is_denied))
