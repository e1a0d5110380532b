"""The members that a running gang has lost, and for how long that has left it split."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence

from msgspec import Struct

from extender.core.api.records import Pod, Value
from extender.core.gangs.declaration import JobOf
from extender.core.gangs.members import Members
from extender.core.reservations.reservation import Assignment


class Loss(Value, frozen=True):
    name: str
    assignment: Assignment
    until: float | None = None
    """How long its room is kept. It counts from when that came free."""


class Losses(Struct, omit_defaults=True, gc=False):
    lost: dict[str, Loss] = {}
    """By UID, the latest last."""
    split_since: float | None = None
    is_reported: bool = False
    blocked_by: tuple[str, ...] = ()
    """Other split gangs that have the room which this one needs."""
    crashed_at: float | None = None
    """When the last member of a run failed, until the retry has started."""
    unreachable: tuple[str, ...] = ()
    """Nodes with members on them, as last reported."""
    patient_until: float = 0.0
    """Until when its controller may merely be taking it down."""

    def be_patient_until(self, time: float) -> float:
        self.patient_until = max(self.patient_until, time)
        return self.patient_until

    def recall(self, members: Members, job_of: JobOf) -> None:
        """After a restart, the pods that are left tell what happened, though not when."""
        pods = sorted((*members.failed, *members.terminating), key=lambda pod: pod.created)
        if not members.placed:  # Only a Job tells whether a retry is still to come.
            pods = [pod for pod in pods[-members.minimum :] if job_of(pod)]
        for pod in pods:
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
        self.split_since, self.is_reported, self.blocked_by = None, False, ()

    def forget(self) -> None:
        self.lost, self.crashed_at = {}, None

    def see_crash(self, now: float) -> float:
        """When."""
        if self.crashed_at is None:
            self.crashed_at = now
        return self.crashed_at

    def left_by(self, nodes: Sequence[str]) -> list[str]:
        """Those that replacements on these nodes do not stand for."""
        taken, left = Counter(nodes), []
        for uid, loss in self.lost.items():
            taken[loss.assignment.node] -= 1
            if taken[loss.assignment.node] < 0:
                left.append(uid)
        return left[(+taken).total() :]

    def see_replaced(self, nodes: Sequence[str]) -> None:
        self.lost, self.crashed_at = {uid: self.lost[uid] for uid in self.left_by(nodes)}, None

    def see_unreachable(self, nodes: tuple[str, ...]) -> bool:
        """Whether any of them is new."""
        before, self.unreachable = self.unreachable, nodes
        return not set(nodes) <= set(before)

    def note_reported(self) -> None:
        self.is_reported = True

    def see_blockers(self, gangs: tuple[str, ...]) -> None:
        self.blocked_by = gangs
