"""For a gang that waits: who has the most of what it is short of."""

from collections import Counter
from functools import cache
from itertools import chain

import numpy as np

from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Amounts
from extender.core.explain.pictures import Holder
from extender.core.fit.shortage import part_taken
from extender.core.placement.node_set import NodeSet
from extender.core.placement.shortfall import Shortfall
from extender.core.queues.queue import Entry
from extender.core.state.state import State

_MOST_HOLDERS = 10


def holders(state: State, entry: Entry, lack: Shortfall) -> list[Holder]:
    if not lack.short:
        return []
    short, requester = dict(lack.short), state.requester(entry)
    usable = NodeSet(entry.demand.constraints).nodes(state.room.empty())
    names = set(state.nodes.names_at(np.flatnonzero(usable)))
    part_of = cache(lambda shape: part_taken(shape, short))
    held: dict[tuple[str, str], Counter[str]] = {}

    def add(name: str, how: str, amounts: Amounts) -> None:
        if amounts:
            held.setdefault((name, how), Counter()).update(dict(amounts))

    for pod in chain.from_iterable(state.room.pods_on(name).values() for name in names):
        if part_of(pod.shape) and entry.key not in (keys := gang_keys(pod)):
            kind = "claim" if pod.is_stand_in else "pod"
            title = f"gang {keys[0]}" if keys else f"{kind} {gang_key(pod.namespace, pod.name)}"
            add(title, "running", part_of(pod.shape))
    for each in state.reservations:
        if each.holder != entry.key and each.class_.keeps_out(requester):
            add(each.title, each.purpose.value, tuple(p for p in each.unused if p[0] in short))
            for assignment in each.assignments.values():
                if assignment.node in names:
                    add(each.title, each.purpose.value, part_of(assignment.shape))

    def part_of_short(holder: tuple[str, str]) -> float:
        return max(amount / short[resource] for resource, amount in held[holder].items())

    largest = sorted(held, key=lambda holder: (-part_of_short(holder), holder))[:_MOST_HOLDERS]
    return [Holder(name, how, dict(sorted(held[name, how].items()))) for name, how in largest]
