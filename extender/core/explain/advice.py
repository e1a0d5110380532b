"""For a gang that waits: who holds the room, and the smallest change that would start it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.naming import gang_key, gang_keys
from extender.core.fit.free import Free
from extender.core.fit.node_set import Pool
from extender.core.fit.room import Room
from extender.core.fit.rules import needs
from extender.core.gangs.members import Census
from extender.core.placement.demand import Demand
from extender.core.placement.place import PACK, greedy, place
from extender.core.placement.shortfall import Shortfall, best_scope
from extender.core.queues.queue import Entry
from extender.core.state.state import State
from extender.words import count

_MOST_HOLDERS = 10
_MODELS_TRIED = 8


class Holder(Struct, frozen=True):
    name: str
    """ "gang namespace/name" or "pod namespace/name"."""
    how: str
    """ "running", or the purpose of its reservation."""
    amounts: dict[str, int]


def holders(state: State, entry: Entry, lack: Shortfall) -> list[Holder]:
    if not lack.short:
        return []
    short, asker = dict(lack.short), state.asker(entry)
    usable = Pool(entry.demand.constraints).nodes(state.room.empty())
    names = set(state.nodes.names_at(np.flatnonzero(usable)))
    held: dict[tuple[str, str], Counter[str]] = {}

    def add(name: str, how: str, amounts: tuple[tuple[str, int], ...]) -> None:
        for resource, amount in amounts:
            if resource in short:
                held.setdefault((name, how), Counter())[resource] += amount

    takes_some = cache(lambda shape: any(resource in short for resource, _ in needs(shape)))
    tenants = chain.from_iterable(state.room.tenants(name).values() for name in names)
    for pod in (pod for pod in tenants if takes_some(pod.shape)):
        keys = gang_keys(pod)
        if entry.key not in keys:
            title = f"gang {keys[0]}" if keys else f"pod {gang_key(pod.namespace, pod.name)}"
            add(title, "running", needs(pod.shape))
    for each in state.reservations:
        if each.holder != entry.key and each.tier.keeps_out(asker):
            add(each.title, each.tier.purpose.value, each.owed)
            for seat in each.seats.values():
                if seat.node in names:
                    add(each.title, each.tier.purpose.value, needs(seat.shape))

    def share_of_short(holder: tuple[str, str]) -> float:
        return max(amount / short[resource] for resource, amount in held[holder].items())

    largest = sorted(held, key=lambda holder: (-share_of_short(holder), holder))[:_MOST_HOLDERS]
    return [Holder(name, how, dict(sorted(held[name, how].items()))) for name, how in largest]


def suggestions(
    state: State, census: Census, entry: Entry | None, lack: Shortfall | None
) -> list[str]:
    if entry is None or lack is None:
        have = len(census.present) + len(census.waiting)
        if census.waiting and not census.problem and have < census.minimum:
            return [f"{count(census.minimum - have, 'more member')}, and room for all"]
        return []
    if lack.fits:
        return []
    free = state.reservations.free_for(state.asker(entry))
    found = (
        _more_nodes(state, entry.demand, free, lack),
        _lower_minimum(census, entry.demand, free),
    )
    return [each for each in found if each]


def _lower_minimum(census: Census, demand: Demand, free: Free) -> str:
    least = max(sum(number for _, number in demand.roles), 1)
    too_many = least + bisect_left(
        range(least, demand.need), True, key=lambda n: place(replace(demand, need=n), free) is None
    )
    return f"minMember {len(census.present) + too_many - 1} fits now" if too_many > least else ""


def _more_nodes(state: State, demand: Demand, free: Free, lack: Shortfall) -> str:
    if demand.topology.required == "kubernetes.io/hostname":
        return ""
    options = [
        (number, name)
        for name in _models(state, demand, free, lack)
        if (number := _copies_needed(state, demand, lack, name))
    ]
    if not options:
        return ""
    number, name = min(options)
    return f"{count(number, 'more node')} like {name}"


def _models(state: State, demand: Demand, free: Free, lack: Shortfall) -> Iterator[str]:
    """One node of each size that the members which are left over could use."""
    empty, usable = state.room.empty(), best_scope(demand, free)
    for kind, left in zip(demand.kinds, lack.left_over or [1] * len(demand.kinds), strict=True):
        if left:
            usable = usable & (kind.capacity(empty) > 0)
    sizes = {state.nodes.records[row].allocatable: row for row in np.flatnonzero(usable)[::-1]}
    return (state.nodes.names[row] for row in sorted(sizes.values())[:_MODELS_TRIED])


def _copies_needed(state: State, demand: Demand, lack: Shortfall, name: str) -> int:
    """How many new nodes like this one make up for the shortfall; 0 if none would."""
    model = Room()
    model.put_node(state.nodes.records[state.nodes.row(name) or 0])
    for pod in state.room.tenants(name).values():
        if pod.is_node_agent:
            model.add(pod)
    free = model.free()
    if lack.of_min_resources:
        room = {resource: int(free[resource][0]) for resource, _ in lack.short}
        enough = min(room.values()) > 0
        return max(-(-amount // room[resource]) for resource, amount in lack.short) if enough else 0
    left, copies = list(lack.left_over), 0
    while any(left):
        kinds = tuple(replace(k, count=n) for k, n in zip(demand.kinds, left, strict=True))
        layout = greedy(
            Demand(kinds, sum(left)), free.trial(), [k.capacity(free) for k in kinds], PACK
        )
        load = [len(rows) for rows in layout]
        if not any(load):
            return 0
        times = min(n // each for n, each in zip(left, load, strict=True) if each)
        left = [n - each * times for n, each in zip(left, load, strict=True)]
        copies += times
    return copies
