"""For a gang that waits: whose leaving would help it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

import numpy as np

from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Amounts, Pod
from extender.core.explain.blockage import Blockage, blockage_of
from extender.core.explain.pictures import Holder
from extender.core.fit.ledger import Column
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.fit.shortage import part_taken
from extender.core.placement.shortfall import Shortfall
from extender.core.queues.queue import Entry
from extender.core.reconcile.waiting import diagnose
from extender.core.reservations.displacement import can_make_way
from extender.core.state.state import State
from extender.words import natural

_MOST_HOLDERS = 10
_MOST_PODS = 2000
_RUNNING = "running"


class Holders(NamedTuple):
    largest: list[Holder]
    more: int


def holders(state: State, entry: Entry, lack: Shortfall) -> Holders:
    blockage = blockage_of(state, entry, lack)
    if blockage is None:
        return Holders([], 0)
    rows, short = _nearest(state, blockage), blockage.short
    held: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for pod, amounts in _running(state, blockage, rows):
        if entry.key not in gang_keys(pod):
            held[_title(pod), _RUNNING].update(dict(amounts))
    for title, purpose, amounts in _reserved(state, blockage):
        held[title, purpose].update(dict(amounts))

    def part_of_short(holder: tuple[str, str]) -> float:
        return max((held[holder][name] / amount for name, amount in short.items()), default=0)

    largest = sorted(held, key=lambda holder: (-part_of_short(holder), holder))[:_MOST_HOLDERS]
    known = {f"gang {entry.key}", *(name for name, how in held if how == _RUNNING)}
    return Holders(
        [Holder(name, how, dict(sorted(held[name, how].items()))) for name, how in largest],
        len(held) - len(largest) + _count_elsewhere(state, blockage, rows, known),
    )


def _nearest(state: State, blockage: Blockage) -> Column:
    """In a large cluster, only the nodes that come nearest to having room."""
    rows, pods = blockage.nodes.nonzero()[0], state.room.free().used(POD_SLOTS)
    if pods[rows].sum() <= _MOST_PODS:
        return rows
    rows = blockage.nearest_first(rows)
    return rows[: int((pods[rows].cumsum() < _MOST_PODS).sum()) + 1]


def _running(state: State, blockage: Blockage, rows: Column) -> Iterator[tuple[Pod, Amounts]]:
    for row in rows.tolist():
        for pod in state.room.pods_on(state.nodes.names[row]).values():
            if (amounts := blockage.part_of(pod.shape, row)) and blockage.includes(pod):
                yield pod, amounts
    yield from ((pod, ()) for pod in blockage.repellers())


def _reserved(state: State, blockage: Blockage) -> Iterator[tuple[str, str, Amounts]]:
    empty = state.room.empty()
    for each in blockage.reservations:
        for name, amount in blockage.kept_anywhere(each):
            if (each.unused_on.nodes(empty) & blockage.scarce.get(name, False)).any():
                yield each.title, each.purpose.value, ((name, amount),)
        for assignment in each.assignments.values():
            row = state.nodes.row(assignment.node)
            if row is not None and (amounts := blockage.part_of(assignment.shape, row)):
                yield each.title, each.purpose.value, amounts


def _count_elsewhere(state: State, blockage: Blockage, seen: Column, known: Set[str]) -> int:
    """On the nodes that have not been looked at. Only members are visited, to count gangs."""
    others = blockage.nodes.copy()
    others[seen] = False
    if not others.any():
        return 0
    pods = blockage.pods()
    takes = (nodes[pods.rows] & (pods.taken[name] > 0) for name, nodes in blockage.scarce.items())
    helps = np.logical_or.reduce(list(takes)) & others[pods.rows]
    titles = set[str]()
    for row in np.unique(pods.rows[helps & pods.is_member]).tolist():
        for pod in state.room.pods_on(state.nodes.names[row]).values():
            is_new = (pod.memberships or pod.native_gang) and _title(pod) not in titles
            if is_new and blockage.part_of(pod.shape, row) and blockage.includes(pod):
                titles.add(_title(pod))
    return int((helps & ~pods.is_member).sum()) + len(titles - known)


def without_an_end(state: State, key: str) -> list[str]:
    entry = state.queue.get(key)
    blockage = blockage_of(state, entry, diagnose(state, entry).lack) if entry else None
    if blockage is None:
        return []
    rows = _nearest(state, blockage)
    there = (
        pod for name in state.nodes.names_at(rows) for pod in state.room.pods_on(name).values()
    )
    titles = {
        _title(pod)
        for pod in there
        if pod.ends_at < state.now and can_make_way(pod) and key not in gang_keys(pod)
        if part_taken(pod.shape, blockage.short) and blockage.includes(pod)
    }
    return sorted(titles, key=natural)[:_MOST_HOLDERS]


def _title(pod: Pod) -> str:
    kind, keys = "claim" if pod.is_stand_in else "pod", gang_keys(pod)
    return f"gang {keys[0]}" if keys else f"{kind} {gang_key(pod.namespace, pod.name)}"
