"""The nodes' room: what is there, what is used, and what is reserved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from extender.core.api.records import Node
from extender.core.explain.pictures import NodeTable, Usage
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.nodes import Nodes
from extender.core.fit.room import Room
from extender.core.fit.rules import is_device, made_up_size
from extender.core.fit.rules.taints import CORDON, UNREACHABLE
from extender.core.placement.level import Levels
from extender.core.reservations.precedence import Purpose
from extender.core.reservations.reservations import Reservations

_CLOSED_BY = {
    UNREACHABLE: "unreachable",
    "node.kubernetes.io/not-ready": "not ready",
    CORDON.key: "cordoned",
}


def usage(room: Room, reservations: Reservations) -> Usage:
    reserved: Counter[str] = Counter()
    for ledger in reservations.ledgers(*Purpose):
        reserved.update(ledger.totals)
    for each in reservations.made_for(*Purpose) if reservations.has_unused else ():
        reserved.update(dict(each.unused))
    return Usage(dict(room.size.totals), _declared(room.used.totals), _declared(reserved))


class _Division(NamedTuple):
    """Of one resource, as in `NodeTable`."""

    used: Column
    reserved: Column
    awaited: Column
    anywhere: int


def table(room: Room, reservations: Reservations) -> NodeTable:
    parts, free = _divisions(room, reservations), room.free()
    return NodeTable(
        list(room.nodes.names),
        list(map(_why_closed, room.nodes.records)),
        size={name: free.size(name).tolist() for name in parts},
        used={name: each.used.tolist() for name, each in parts.items()},
        reserved={name: each.reserved.tolist() for name, each in parts.items()},
        awaited={name: each.awaited.tolist() for name, each in parts.items()},
        anywhere={name: each.anywhere for name, each in parts.items()},
    )


def held_idle(room: Room, reservations: Reservations) -> dict[str, int]:
    parts = _divisions(room, reservations)
    return {name: sum(each.reserved.tolist()) for name, each in parts.items()}


def _divisions(room: Room, reservations: Reservations) -> dict[str, _Division]:
    free, unreserved = room.free(), reservations.free(lambda _: True)
    # A node may stop offering a device while its pods keep theirs.
    lost = (name for name in room.used.columns if is_device(name) and not free.stock(name))
    return {name: _divide(name, free, unreserved) for name in sorted({*room.size.columns, *lost})}


def _divide(resource: str, free: Free, unreserved: Free) -> _Division:
    used, idle = free.used(resource), np.maximum(free[resource], 0)
    promised = free[resource] - unreserved[resource]
    assigned = np.minimum(promised, idle)
    left = idle - assigned
    # Those with the fewest nodes to choose from go first.
    for nodes, amounts in sorted(unreserved.unused, key=lambda each: each.nodes.sum()):
        there = left * nodes
        before = there.cumsum(dtype=np.float64) - there
        left = left - np.clip(amounts.get(resource, 0) - before, 0, there).astype(np.int64)
    anywhere = sum((idle - assigned - left).tolist())
    return _Division(used, idle - left, np.minimum(promised - assigned, used), anywhere)


def _why_closed(node: Node) -> str:
    for key, why in _CLOSED_BY.items() if node.taints else ():
        if any(each.key == key for each in node.taints):
            return why
    return "cordoned" if node.cordoned else ""


def _declared(amounts: Mapping[str, int]) -> dict[str, int]:
    return {name: each for name, each in amounts.items() if not made_up_size(name)}


def domains(nodes: Nodes, declared: Sequence[str]) -> dict[str, list[str | None]]:
    levels, found = Levels(declared), {}
    for key in levels.whole_path.split():
        grouping = nodes.by_label(levels.path(key) or key)
        found[key] = list(map(list(grouping.codes).__getitem__, grouping.of_row.tolist()))
    return found
