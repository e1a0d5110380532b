"""May this displace that? Evicting a pod and taking reserved room both ask here, and only here.

Within a queue, and towards pods in none, priority decides. Between two queues only the guarantee
does. Which of a queue's bound pods are borrowed is a matter of sums: see `preemption/floors.py`.
"""

from typing import Protocol, Self

import numpy as np

from extender.core.api.records import Pod, Value
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.presence import Pods
from extender.core.tenancy.tree import Path, Tree, common_depth

SYSTEM_CRITICAL = 2_000_000_000


class Share(Value, frozen=True, cache_hash=True):
    """The queue that some work is in, and how far that queue's guarantee covers it."""

    path: Path = ()
    guaranteed: tuple[int, ...] = ()
    """Against the queues with which it has so many ancestors in common."""

    @classmethod
    def firm(cls, path: Path) -> "Share":
        """Of room that no other queue may take."""
        return cls(path, tuple(range(len(path)))) if path else NO_QUEUE


NO_QUEUE = Share()


class Ranked(Protocol):
    """A gang in the queue, a requester of room, or a reservation's class."""

    @property
    def priority(self) -> int: ...

    @property
    def share(self) -> Share: ...


class Rank(Value, frozen=True):
    """All that `may_displace` knows of a side."""

    priority: int
    share: Share = NO_QUEUE

    @classmethod
    def of(cls, side: Ranked) -> Self:
        return cls(side.priority, side.share)

    @classmethod
    def of_pod(cls, pod: Pod, tree: Tree) -> Self:
        return cls(pod.priority, Share(tree.of(pod).path)) if tree else cls(pod.priority)

    @property
    def heeds_guarantees(self) -> bool:
        """Without its system pods, a node is of no use to any queue."""
        return bool(self.share.path) or self.priority < SYSTEM_CRITICAL


def may_displace(this: Ranked, that: Ranked) -> bool:
    mine, theirs, outranks = this.share, that.share, this.priority > that.priority
    if not theirs.path or mine.path == theirs.path:
        return outranks
    if not mine.path:
        return outranks and not (0 in theirs.guaranteed and Rank.of(this).heeds_guarantees)
    depth = common_depth(mine.path, theirs.path)
    return depth in mine.guaranteed and depth not in theirs.guaranteed


def are_peers(one: Ranked, other: Ranked) -> bool:
    """Between peers, whoever came first keeps the room."""
    return not (may_displace(one, other) or may_displace(other, one))


def can_make_way(pod: Pod) -> bool:
    """It is not leaving already, and no other would take its place on the node."""
    return not (pod.terminating or pod.is_node_agent)


class Outranked(Value, frozen=True):
    """The bound pods that one of this rank may evict by its priority."""

    by: Rank
    """With no guarantee."""
    tree: Tree

    def includes(self, pod: Pod) -> bool:
        return can_make_way(pod) and may_displace(self.by, Rank.of_pod(pod, self.tree))

    def among(self, pods: Pods) -> Mask:
        mask = _outranks(self.by.priority, pods.priority) & _can_make_way(pods)
        return mask & _go_by_priority(self.by.share, pods, self.tree)


class Lent(Value, frozen=True):
    """The bound pods of the queues that have something to give back."""

    borrowers: frozenset[str]
    tree: Tree

    def includes(self, pod: Pod) -> bool:
        return can_make_way(pod) and self.tree.of(pod).key in self.borrowers

    def among(self, pods: Pods) -> Mask:
        by_queue = np.array([each.key in self.borrowers for each in self.tree.branches])
        mask: Mask = by_queue[self.tree.numbers(pods)] & _can_make_way(pods)
        return mask


class Overtakers(Value, frozen=True):
    """The bound pods that came after a gang of this rank and age, with no right to go first."""

    of: Rank
    """With no guarantee."""
    age: int
    tree: Tree

    def includes(self, pod: Pod) -> bool:
        is_later = pod.created > self.age and can_make_way(pod)
        return is_later and not may_displace(Rank.of_pod(pod, self.tree), self.of)

    def among(self, pods: Pods) -> Mask:
        may_go_first = _outranks(pods.priority, self.of.priority)
        may_go_first &= _go_by_priority(self.of.share, pods, self.tree)
        return (pods.created > self.age) & ~may_go_first & _can_make_way(pods)


def _outranks(this: Column | int, that: Column | int) -> Mask:
    return np.greater(this, that)


def _go_by_priority(share: Share, pods: Pods, tree: Tree) -> Mask | bool:
    if not share.path:
        return True
    by_queue = np.array([each.path in ((), share.path) for each in tree.branches])
    mask: Mask = by_queue[tree.numbers(pods)]
    return mask


def _can_make_way(pods: Pods) -> Mask:
    return ~(pods.terminating | pods.is_node_agent)
