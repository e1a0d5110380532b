"""Assumed pods: what we know of pods that their watch has not shown yet. All by UID."""

from collections.abc import Collection, Iterator
from math import inf

from msgspec import Struct

from extender.core.api.records import Pod, Ref, Value

MAX_LAG = 60.0
"""How far the watch and kube-scheduler's calls are expected to be apart, in seconds."""


class Unconfirmed(Value, frozen=True):
    pod: Ref
    until: float
    """When to stop believing in it."""


class AssumedPods(Struct, omit_defaults=True):
    unconfirmed: dict[str, Unconfirmed] = {}
    """Known only from a call; oldest first."""
    newer: set[str] = set()
    """Stored as a call showed it, which is newer than the watch has."""
    deleted: dict[str, float] = {}
    """Deleted while pending, so a late call must not bring it back; oldest first."""
    bound: set[str] = set()
    evicted: dict[str, Ref] = {}

    def __contains__(self, uid: str) -> bool:
        """Whether the stored pod differs from what the watch last showed."""
        return uid in self.newer or uid in self.bound or uid in self.evicted

    def see_in_call(self, pod: Pod, is_known: bool, now: float) -> None:
        if self.unconfirmed.pop(pod.uid, None) or not is_known:
            self.unconfirmed[pod.uid] = Unconfirmed(Ref.to(pod), now + MAX_LAG)

    def take_from_call(self, pod: Pod) -> None:
        self.newer.add(pod.uid)

    def confirm(self, pod: Pod) -> None:
        self.unconfirmed.pop(pod.uid, None)

    def catch_up(self, watched: Pod) -> None:
        """Stop assuming what the watch now shows."""
        self.newer.discard(watched.uid)
        if watched.node:
            self.bound.discard(watched.uid)
        if watched.terminating:
            self.evicted.pop(watched.uid, None)

    def bind(self, pod: Pod) -> None:
        self.bound.add(pod.uid)

    def unbind(self, pod: Pod) -> None:
        self.bound.remove(pod.uid)

    def evict(self, pod: Pod) -> None:
        self.evicted[pod.uid] = Ref.to(pod)

    def spare(self, uids: Collection[str]) -> list[Ref]:
        """Those of the pods that had been assumed evicted."""
        return [pod for uid in uids if (pod := self.evicted.pop(uid, None))]

    def see_deleted(self, pod: Pod, now: float) -> None:
        if not pod.node or pod.uid in self.bound or pod.memberships:
            self.deleted[pod.uid] = now + MAX_LAG

    def forget(self, pod: Pod) -> None:
        self.unconfirmed.pop(pod.uid, None)
        self.newer.discard(pod.uid)
        self.evicted.pop(pod.uid, None)
        self.bound.discard(pod.uid)

    def expire(self, now: float) -> Iterator[Ref]:
        """The pods that the watch never confirmed."""
        while self.deleted and self.deleted[oldest := next(iter(self.deleted))] <= now:
            del self.deleted[oldest]
        while self.unconfirmed and (first := next(iter(self.unconfirmed.values()))).until <= now:
            yield self.unconfirmed.pop(first.pod.uid).pod

    def next_expiry(self) -> float:
        if self.unconfirmed:
            return next(iter(self.unconfirmed.values())).until
        # There is no hurry with these, and one late sweep takes many.
        return next(iter(self.deleted.values())) + MAX_LAG if self.deleted else inf
