"""The members that a running gang has lost, and for how long that has left it split."""

from collections.abc import Container, Mapping

from msgspec import Struct

from extender.core.api.records import Pod, Value
from extender.core.gangs.members import Members
from extender.core.reservations.reservation import Assignment


class Loss(Value, frozen=True):
    name: str
    assignment: Assignment
    until: float | None = None
    """How long its room is kept. It counts from when that came free."""


class Losses(Struct, omit_defaults=True):
    lost: dict[str, Loss] = {}
    """By UID, the latest last."""
    split_since: float | None = None
    is_reported: bool = False
    blocked_by: tuple[str, ...] = ()
    """Other split gangs that have the room which this one needs."""

    def recall(self, members: Members) -> None:
        """After a restart, the pods that are left tell what happened."""
        for pod in sorted((*members.failed, *members.terminating), key=lambda pod: pod.created):
            if pod.node:
                self.lose(pod)

    def lose(self, pod: Pod) -> None:
        self.lost[pod.uid] = Loss(pod.name, Assignment.of(pod, pod.node))

    def keep(self, lost: Mapping[str, Loss]) -> None:
        self.lost = dict(lost)

    def write_off(self, uids: Container[str]) -> None:
        self.lost = {uid: each for uid, each in self.lost.items() if uid not in uids}

    def see_split(self, now: float) -> float:
        """Since when."""
        if self.split_since is None:
            self.split_since = now
        return self.split_since

    def see_whole(self) -> None:
        self.lost, self.split_since, self.is_reported, self.blocked_by = {}, None, False, ()

    def note_reported(self) -> None:
        self.is_reported = True

    def see_blockers(self, gangs: tuple[str, ...]) -> None:
        self.blocked_by = gangs
