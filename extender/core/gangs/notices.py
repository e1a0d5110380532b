"""What a gang's members have been told, and what they are to be told now.

Each new text costs an API write for every member, so a text stands while only its counts are off.
"""

from collections.abc import Set

from msgspec import Struct

from extender.core.api.records import Pod
from extender.core.gangs import condition
from extender.core.gangs.refusal import Point, Refusal

_RECHECK_AFTER = 1.0
_RECOUNT_AFTER = 300.0
_MAX_NOMINATIONS = 4


class StandingRefusal(Struct, omit_defaults=True, gc=False):
    refusal: Refusal | None = None
    worded_at: float = 0.0
    checked_at: float = 0.0
    reported: Refusal | None = None
    """The gist of the latest that the gang's Events show."""

    def is_due(self, now: float, nodes_changed_at: float) -> bool:
        """Whether to work out again why a gang in the queue has no plan."""
        return now >= self.checked_at + _RECHECK_AFTER or self._is_dated(now, nodes_changed_at)

    def renew(self, fresh: Refusal, now: float, nodes_changed_at: float) -> None:
        self.checked_at = now
        is_other = self.refusal and not self.refusal.has_gist_of(fresh)
        if is_other or self._is_dated(now, nodes_changed_at):
            self.refusal, self.worded_at = fresh, now

    def says(self, point: Point) -> bool:
        return self.refusal is not None and point in self.refusal.points

    def doubt(self) -> None:
        self.checked_at = 0.0

    def outdate(self) -> None:
        """Even its counts are to be renewed."""
        self.worded_at = 0.0

    def set(self, refusal: Refusal) -> None:
        self.refusal = refusal

    def clear(self) -> None:
        self.refusal = self.reported = None

    def take_news(self) -> bool:
        """Whether the refusal has not been reported yet."""
        before, refusal = self.reported, self.refusal
        if refusal and before and refusal.has_gist_of(before):
            return False
        self.reported = refusal and refusal.gist
        return before != self.reported

    def _is_dated(self, now: float, nodes_changed_at: float) -> bool:
        return self.refusal is None or self.worded_at < max(nodes_changed_at, now - _RECOUNT_AFTER)


class Told(Struct, omit_defaults=True, gc=False):
    """The answer that each member last got, or was woken to get. All by UID."""

    refused: dict[str, str] = {}
    """The refusal's mark."""
    admitted: set[str] = set()
    withdrawn: set[str] = set()
    """Members whose nomination is being set or cleared."""
    given_back: dict[str, int] = {}
    """The version of each ResourceClaim whose allocation is being cleared, by name."""
    stranded_since: float | None = None
    """Since when a claim has been reserved for a member that we have refused."""
    nominations: dict[str, int] = {}
    """How often the member has been nominated while victims leave."""

    def __contains__(self, uid: str) -> bool:
        return uid in self.refused or uid in self.admitted

    @property
    def anybody(self) -> bool:
        return bool(self.refused or self.admitted)

    def refuse(self, pod: Pod, refusal: Refusal) -> None:
        self.admitted.discard(pod.uid)
        self.refused[pod.uid] = refusal.mark

    def admit(self, pod: Pod) -> None:
        self.refused.pop(pod.uid, None)
        self.stranded_since = None
        self.admitted.add(pod.uid)

    def has_refused(self, pod: Pod, key: str) -> bool:
        """Whether the member waits on a refusal for its gang, perhaps from before a restart."""
        if pod.uid in self:
            return pod.uid in self.refused
        return condition.is_refused_for_gang(pod, key)

    def has_refused_otherwise(self, pod: Pod, key: str, truth: Refusal) -> bool:
        if pod.uid in self:
            return self.refused.get(pod.uid) not in (None, truth.mark)
        return condition.is_refused_for_gang(pod, key) and not condition.shows(pod, key, truth)

    def withdraw_nomination(self, pod: Pod) -> bool:
        """False if that is under way already."""
        is_new = pod.uid not in self.withdrawn
        self.withdrawn.add(pod.uid)
        return is_new

    def nominate(self, pod: Pod) -> bool:
        """False if that is under way, or if kube-scheduler has cleared it too often."""
        times = self.nominations.get(pod.uid, 0)
        if times >= _MAX_NOMINATIONS or pod.uid in self.withdrawn:
            return False
        self.nominations[pod.uid] = times + 1
        self.withdrawn.add(pod.uid)
        return True

    def see_nomination_change(self, pod: Pod) -> None:
        self.withdrawn.discard(pod.uid)

    def see_stranded(self, is_any: bool, now: float) -> float:
        self.stranded_since = (self.stranded_since or now) if is_any else None
        return self.stranded_since or now

    def see_give_back_fail(self, claim: str) -> None:
        self.given_back.pop(claim, None)

    def take_new_to_give_back(self, versions: dict[str, int]) -> list[str]:
        before, self.given_back = self.given_back, versions
        return [name for name, version in versions.items() if before.get(name) != version]

    def keep_only(self, uids: Set[str]) -> None:
        if not self.refused.keys() <= uids:
            self.refused = {uid: mark for uid, mark in self.refused.items() if uid in uids}
        if self.nominations:
            self.nominations = {uid: n for uid, n in self.nominations.items() if uid in uids}
        self.admitted &= uids
        self.withdrawn &= uids
