"""What kube-scheduler has shown about members that the model cannot see. All by UID."""

from collections.abc import Collection, Container, Iterable, Set
from math import inf

from msgspec import Struct

from extender.core.api.records import Value


class RuledOut(Value, frozen=True):
    nodes: tuple[str, ...]
    until: float


class Lessons(Struct, omit_defaults=True, gc=False):
    ruled_out: dict[str, RuledOut] = {}
    """Nodes that the member was not offered."""
    absences: dict[str, int] = {}
    """How many plans have waited for the member in vain."""
    shown: dict[str, tuple[str, ...]] = {}
    """Nodes where kube-scheduler found that it fits, if need be after evictions."""
    came: set[str] = set()
    """Members that a failed plan had let through filter."""

    def nodes_ruled_out(self, uid: str) -> tuple[str, ...]:
        learnt = self.ruled_out.get(uid)
        return learnt.nodes if learnt else ()

    def by_member(self) -> dict[str, tuple[str, ...]]:
        return {uid: learnt.nodes for uid, learnt in self.ruled_out.items()}

    def rule_out(self, uid: str, nodes: Collection[str], until: float) -> None:
        """These in place of any others."""
        names = tuple(sorted(nodes))
        if names:
            # Like members learn the same, and it can be thousands of names.
            same = (learnt.nodes for learnt in self.ruled_out.values() if learnt.nodes == names)
            self.ruled_out[uid] = RuledOut(next(same, names), until)
        else:
            self.unlearn(uid)

    def unlearn(self, uid: str) -> None:
        self.ruled_out.pop(uid, None)

    def expire(self, now: float, waiting: Container[str]) -> None:
        self.ruled_out = {
            uid: learnt
            for uid, learnt in self.ruled_out.items()
            if learnt.until > now and uid in waiting
        }

    def next_expiry(self) -> float:
        return min((learnt.until for learnt in self.ruled_out.values()), default=inf)

    def times_absent(self, uid: str) -> int:
        return self.absences.get(uid, 0)

    def count_absent(self, uids: Iterable[str]) -> None:
        for uid in uids:
            self.absences[uid] = self.times_absent(uid) + 1

    def show(self, uid: str, nodes: Iterable[str]) -> bool:
        """Whether any of them is new."""
        before = self.shown.get(uid, ())
        names = tuple(sorted({*before, *nodes}))
        self.shown[uid] = next((each for each in self.shown.values() if each == names), names)
        return names != before

    def count_come(self, uids: Iterable[str]) -> None:
        self.came.update(uids)

    def keep_only(self, uids: Set[str]) -> None:
        self.came &= uids
        if self.shown or self.absences:
            self.shown = {uid: nodes for uid, nodes in self.shown.items() if uid in uids}
            self.absences = {uid: times for uid, times in self.absences.items() if uid in uids}
