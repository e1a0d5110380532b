"""The tree of queues with its accounts, kept in step with the bound pods.

A change to a queue only outdates them. They are summed again when they are next read, so a burst
of changes costs that once.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from extender.core.api.records import GangQueue, Node, Pod, Record
from extender.core.fit.ledger import Column, sums_by
from extender.core.fit.presence import Pods
from extender.core.fit.room import Room
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.tenancy.accounts import Account, charged, is_counted
from extender.core.tenancy.tree import Branch, Path, Tree

Declared: TypeAlias = Callable[[], tuple[Sequence[GangQueue], Mapping[str, str]]]
"""The queues, and the resources that are counted under another name."""


class Books:
    def __init__(self, room: Room, declared: Declared) -> None:
        self._room, self._declared = room, declared
        self._tree: Tree | None = None
        self._count = self.version = 0
        self.are_kept = False
        """There is a queue. If not, nothing here is asked or told."""
        self._changed: set[str] = set()

    @property
    def tree(self) -> Tree:
        if self._tree is None:
            self._tree = Tree(*self._declared())
            if self.are_kept:
                _sum_up(self._tree, self._room)
        return self._tree

    def outdate(self, more_queues: int = 0) -> None:
        self._count += more_queues
        self.version += 1
        self._tree, self.are_kept = None, self._count > 0
        self._changed.clear()

    def path_of(self, pod: Pod) -> Path:
        return self.tree.of(pod).path if self.are_kept else ()

    def book(self, pod: Pod, node: Node | None, times: int) -> None:
        if self._tree is None or node is None or pod.is_node_agent:
            return
        leaf, amounts = self._tree.of(pod), charged(pod.shape)
        if not pod.is_stand_in:
            leaf.count(pod.priority, times)
        for branch in leaf.lineage or [leaf]:
            for account in branch.accounts:
                if account.covers(node.labels):
                    account.book(amounts, pod.terminating, times)
        self.see_change(leaf.path)

    @property
    def have_changed(self) -> bool:
        return bool(self._changed)

    def see_change(self, path: Path) -> None:
        """To what a queue uses or has reserved."""
        if self.are_kept:
            self._changed.update(path or [""])

    def see_all_change(self) -> None:
        self._changed.update(each.key for each in self.tree.branches if self.are_kept)

    def take_changed(self) -> Collection[str]:
        """For the one reader that keeps something which it has worked out from them."""
        changed, self._changed = self._changed, set()
        return changed


def have_other_terms(old: Record | None, new: Record | None) -> bool:
    """Of one queue, before and after."""
    if isinstance(old, GangQueue) and isinstance(new, GangQueue):
        return replace(old, status=new.status) != new
    return True


def _sum_up(tree: Tree, room: Room) -> None:
    columns = room.columns()
    for resource in sorted(filter(is_counted, columns.resources)):
        pods, amounts = columns.taking(resource)
        numbers = tree.numbers(pods)
        _book(tree, room, resource, pods, numbers, amounts * ~pods.is_node_agent)
        if resource == POD_SLOTS:
            pairs = ((numbers << 33) + pods.priority + 2**32)[~pods.is_node_agent]
            values, counts = np.unique(pairs, return_counts=True)
            for pair, count in zip(values.tolist(), counts.tolist(), strict=True):
                tree.branches[pair >> 33].count(pair % 2**33 - 2**32, count)


def _book(
    tree: Tree, room: Room, resource: str, pods: Pods, numbers: Column, amounts: Column
) -> None:
    groups, sums = 2 * numbers + pods.terminating, dict[object, list[int]]()

    def sums_in(account: Account) -> list[int]:
        if account.selector not in sums:
            nodes = account.nodes(room.nodes)
            there = amounts if nodes is None else amounts * nodes[pods.rows]
            sums[account.selector] = sums_by(groups, there, 2 * len(tree.branches))
        return sums[account.selector]

    for group in np.flatnonzero(np.bincount(groups)).tolist():
        leaf: Branch = tree.branches[group // 2]
        for branch in leaf.lineage or [leaf]:
            for account in branch.accounts:
                account.book(((resource, sums_in(account)[group]),), bool(group % 2))
