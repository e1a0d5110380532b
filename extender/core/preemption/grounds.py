"""The grounds on which one may evict, and what a victim costs on each.

By priority, every victim costs the same. In a reclaim it costs the work that it loses, and the
nearest queues give back first. Work that has overstayed in held room goes whatever its rank.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from extender.core.api.records import Amounts, Pod
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.presence import Pods
from extender.core.fit.rules import is_device
from extender.core.fit.shortage import part_taken
from extender.core.placement.totals import least_taken
from extender.core.preemption.floors import surplus
from extender.core.queues.queue import Entry
from extender.core.reservations.displacement import (
    Lent,
    Outranked,
    Rank,
    Ranked,
    Share,
    can_make_way,
    may_displace,
)
from extender.core.state.state import State
from extender.core.tenancy.tree import Branch, Path, common_depth

Floats: TypeAlias = NDArray[np.float64]

OVERSTAY_GRACE = 5.0
"""Our clock, the API server's and the start of a container are each a little off."""
_TIER = 2**80
"""No work that a victim could lose outweighs being one step further away."""
_FURTHEST, _FEW_QUEUES = 4, 16


@dataclass
class Priority:
    state: State
    rank: Rank

    @cached_property
    def outranked(self) -> Outranked:
        return Outranked(
            Rank(self.rank.priority, Share(self.rank.share.path)), self.state.books.tree
        )

    @cached_property
    def outranks_somebody(self) -> bool:
        return _outranks_somebody(self.state, self.rank)

    def includes(self, pod: Pod) -> bool:
        return self.outranked.includes(pod)

    def among(self, pods: Pods) -> Mask:
        return self.outranked.among(pods)

    def covers(self, pod: Pod) -> bool:
        """Whether it may go with the rest of its gang, if that is split."""
        return may_displace(self.rank, self.state.rank_of(pod))

    def aims_at(self, pod: Pod) -> bool:
        """A pod that it does not aim at goes only with its gang."""
        return True

    def best_case(self, free: Free) -> Free:
        return self.state.room.without(self.outranked, free)

    def weight(self, pod: Pod) -> int:
        return 1

    def dearness(self, pods: Pods) -> Floats:
        """Roughly, for many at once: no gang in the way, then low priorities."""
        return (pods.priority + 2**40 * pods.is_member).astype(np.float64)


@dataclass
class Reclaim(Priority):
    """What its priority lets it evict in its own queue may be needed as well."""

    resources: tuple[str, ...]
    """Those that it is guaranteed, the scarcest first."""
    lent: Lent

    def includes(self, pod: Pod) -> bool:
        return self.lent.includes(pod) or super().includes(pod)

    def among(self, pods: Pods) -> Mask:
        lent = self.lent.among(pods)
        return lent | super().among(pods) if self.outranks_somebody else lent

    def aims_at(self, pod: Pod) -> bool:
        return bool(part_taken(pod.shape, self.resources)) or not self.lent.includes(pod)

    def best_case(self, free: Free) -> Free:
        free = self.state.room.without(self.lent, free)
        return super().best_case(free) if self.outranks_somebody else free

    def weight(self, pod: Pod) -> int:
        amount = sum(n for _, n in part_taken(pod.shape, self.resources[:1]))
        seconds = max(int(self.state.now) - self.state.cluster.latest(pod).bound_at, 0) + 1
        return max(amount * seconds, 1) * _tier(self.rank.share.path, self.lent.tree.of(pod).path)

    def dearness(self, pods: Pods) -> Floats:
        """For each unit that a pod takes. One that may be too young to go comes last."""
        branches, numbers = self.lent.tree.branches, self.lent.tree.numbers(pods)
        many = len(branches) > _FEW_QUEUES
        present = np.flatnonzero(np.bincount(numbers)).tolist() if many else [*range(len(branches))]
        tiers, least = np.zeros(len(branches)), np.zeros(len(branches))
        tiers[present] = [
            float(_tier(self.rank.share.path, branches[each].path)) for each in present
        ]
        least[present] = [branches[each].min_runtime for each in present]
        seconds = np.maximum(int(self.state.now) - pods.created - pods.waited, 0) + 1.0
        dearness: Floats = np.where(seconds > least[numbers], seconds, 2.0**40) * tiers[numbers]
        return dearness


@lru_cache(4096)
def _tier(own: Path, other: Path) -> int:
    """Siblings, then cousins, its own queue, and last the pods in none that it outranks."""
    distance = min(len(own) - common_depth(own, other), _FURTHEST) or _FURTHEST + 1
    tier: int = _TIER ** (distance if other else _FURTHEST + 2)
    return tier


@dataclass
class Overstay(Priority):
    pods: Mapping[str, Pod]
    """Those that have outrun their word. The members of a gang that was let in share one."""

    def covers(self, pod: Pod) -> bool:
        return pod.uid in self.pods

    def includes(self, pod: Pod) -> bool:
        return self.covers(pod) and can_make_way(pod)

    def best_case(self, free: Free) -> Free:
        return free.without(filter(can_make_way, self.pods.values()))


def grounds_of(state: State, entry: Entry) -> list[Priority]:
    """In the order in which they are tried."""
    found = _by_rank(state, entry) if entry.preempts else []
    if entry.key in state.room.backfilled and (pods := overstayers(state, entry)):
        found.insert(0, Overstay(state, Rank.of(entry), pods))
    return found


def overstayers(state: State, entry: Entry) -> dict[str, Pod]:
    """An earlier gang of the same name lent nothing on this one's behalf."""
    guests = state.room.backfilled.get(entry.key, {}).values()
    late = (pod for pod in guests if state.now >= pod.ends_at + OVERSTAY_GRACE)
    return {pod.uid: pod for pod in late if pod.bound_at >= entry.age}


def _by_rank(state: State, entry: Entry) -> list[Priority]:
    found = [Priority(state, Rank.of(entry))] if _outranks_somebody(state, entry) else []
    if not entry.share.path:
        return found
    share = state.share_of(entry)
    if found and not share.guaranteed:  # It may evict its own queue's work to get within.
        share = state.share_of(entry, tuple(state.books.tree.at(share.path).whole.staying.items()))
    elif share.guaranteed and (spare := _too_little_from_siblings(state, entry, share)):
        share = state.share_of(entry, spare)
    if not share.guaranteed:
        return found
    tree, rank = state.books.tree, Rank(entry.priority, share)
    resources = _guaranteed(tree.at(share.path), least_taken(entry.demand))
    borrowers = state.worked_out(
        ("borrowers", resources, tree), partial(_borrowers, state, resources)
    )
    state.meter.spend(len(borrowers))
    within_reach = frozenset(
        b.key
        for b in borrowers
        if may_displace(rank, Rank(0, Share(b.path))) and b.path != share.path
    )
    if within_reach or state.room.terminating:
        found.insert(0, Reclaim(state, rank, resources, Lent(within_reach, tree)))
    return found


def _too_little_from_siblings(state: State, entry: Entry, share: Share) -> Amounts:
    """What they can give back. That may bring the parent within its guarantee, to reach further."""
    if not (depth := min(share.guaranteed)):
        return ()
    leaf, wanted = state.books.tree.at(share.path), dict(least_taken(entry.demand))
    siblings = [each for each in leaf.lineage[depth - 1].children if each not in leaf.lineage]
    state.meter.spend(len(siblings))
    spare = {
        name: sum(max(surplus(state, each, each.whole, name), 0) for each in siblings)
        for name in _guaranteed(leaf, least_taken(entry.demand))
    }
    free = state.room.free()
    is_short = (n + np.maximum(free[name], 0).sum() < wanted[name] for name, n in spare.items())
    return tuple(spare.items()) if any(is_short) else ()


def _outranks_somebody(state: State, seeker: Ranked) -> bool:
    lowest = state.room.lowest_priority
    if path := seeker.share.path:
        tree = state.books.tree
        lowest = min((*tree.at(path).priorities, *tree.nowhere.priorities), default=None)
    return lowest is not None and may_displace(seeker, Rank(lowest))


def _guaranteed(leaf: Branch, wanted: Amounts) -> tuple[str, ...]:
    accounts = [account for branch in leaf.lineage for account in branch.accounts]
    named = (name for name, _ in wanted if any(name in each.guarantee for each in accounts))
    return tuple(sorted(named, key=lambda name: (not is_device(name), name)))


def _borrowers(state: State, resources: tuple[str, ...]) -> list[Branch]:
    """The queues that use more of one of these than they are guaranteed, in a pool or in all."""
    state.meter.spend(2 * len(state.books.tree))
    return [
        branch
        for branch in state.books.tree
        if branch.priorities
        and any(
            surplus(state, branch, account, resource) > 0
            for resource in resources
            for account in branch.accounts
            if account is branch.whole or resource in account.guarantee
        )
    ]
