"""For a gang that waits: the smallest change that would start it."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from extender.core.api.records import HOSTNAME, Amounts, Node
from extender.core.fit.free import Free
from extender.core.fit.room import Room
from extender.core.fit.rules import ties
from extender.core.fit.rules.devices import OFFERED
from extender.core.fit.rules.volumes import ATTACHMENTS
from extender.core.fit.stock import Pools, Stock
from extender.core.gangs.members import Members
from extender.core.holds import competition
from extender.core.placement import rounding
from extender.core.placement.demand import Demand
from extender.core.placement.domains import best_scope
from extender.core.placement.node_set import NodeSet
from extender.core.placement.place import fits, greedy
from extender.core.placement.shortfall import Shortfall
from extender.core.placement.strategy import PACK
from extender.core.queues.queue import Entry
from extender.core.state.state import State
from extender.words import count

_MODELS_TRIED = 8


def suggestions(
    state: State, members: Members, entry: Entry | None, lack: Shortfall | None
) -> list[str]:
    if entry is None or lack is None:
        have = members.present + len(members.waiting)
        if members.waiting and not members.problem and have < members.minimum:
            return [f"{count(members.minimum - have, 'more member')}, and room for all"]
        return []
    if lack.fits:
        return []
    demand, free = rounding.up(entry.demand), state.reservations.free_for(state.requester(entry))
    is_behind = next(competition.ahead_of(state, entry), None) is not None
    unless = ", beyond what the gangs ahead of it take" * is_behind
    nodes = (each + unless for each in _more_nodes(state.room, demand, free, lack))
    return [*nodes, *_lower_minimum(members, demand, free)]


def _lower_minimum(members: Members, demand: Demand, free: Free) -> Iterator[str]:
    if demand.is_divided or members.policies:
        return
    least = max(sum(child.minimum for child in demand.root.children), 1)
    too_many = least + bisect_left(
        range(least, demand.minimum), True, key=lambda n: not fits(demand.with_minimum(n), free)
    )
    if too_many > least:
        yield f"minMember {members.present + too_many - 1} fits now"


def _more_nodes(room: Room, demand: Demand, free: Free, lack: Shortfall) -> Iterator[str]:
    models = (
        ()
        if demand.root.level.is_one_node or demand.is_divided
        else _models(room, demand, free, lack)
    )
    anywhere = NodeSet(demand.constraints).nodes(free)
    short = lack.short if lack.of_min_resources else free.lacking(anywhere, demand.resources)
    needed = ((_copies_needed(room, demand, lack, short, node), node.name) for node in models)
    options = [each for each in needed if each[0]]
    if options:
        number, name = min(options)
        yield f"{count(number, 'more node')} like {name}"


def _models(room: Room, demand: Demand, free: Free, lack: Shortfall) -> list[Node]:
    """One node of each size that the members which are left over could use."""
    empty, usable = room.empty(), best_scope(demand, free, demand.capacities(free))
    left_over = lack.left_over or [1] * len(demand.pod_sets)
    for each, left in zip(demand.pod_sets, left_over, strict=True):
        if left:
            usable = usable & (each.capacity(empty) > 0)
    sizes = {room.nodes.records[row].allocatable: row for row in np.flatnonzero(usable)[::-1]}
    return [room.nodes.records[row] for row in sorted(sizes.values())[:_MODELS_TRIED]]


def _new_node(room: Room, like: Node) -> Free:
    """With the same agents, and a name that no member can have asked for."""
    name = f"like {like.name}"
    labels = {key: name if key == HOSTNAME else value for key, value in like.labels.items()}
    model = Room(stock=_of_a_new_node(room, like))
    model.put_node(replace(like, name=name, labels=labels))
    model.put_devices(name, room.devices_of(like.name))
    for pod in room.pods_on(like.name).values():
        if pod.is_node_agent:
            model.add(replace(pod, node=name))
    return model.free()


def _of_a_new_node(room: Room, like: Node) -> Stock:
    """It has the devices and attach limits of its like, but none of the volumes."""

    def stock(resource: str) -> Pools | None:
        pools = room.free().stock(resource)
        if pools is None:
            return None
        comes_with_it = resource.startswith((OFFERED, ATTACHMENTS))
        return Pools.of_each_node(pools.by_node[room.nodes.rows([like.name])] * comes_with_it)

    return stock


def _copies_needed(room: Room, demand: Demand, lack: Shortfall, short: Amounts, node: Node) -> int:
    """How many new nodes like this one make up for the members and `minResources`; 0 if none do."""
    keys = {tie.key for each in demand.pod_sets for tie in ties(each.shape)}
    if not all(map(room.nodes.are_singled_out_by, keys)):
        return 0  # It would depend on the domains that the new nodes are in.
    free = _new_node(room, node)
    each_has = {resource: int(free[resource][0]) for resource, _ in short}
    if min(each_has.values(), default=1) <= 0:
        return 0
    least = max((-(-amount // each_has[resource]) for resource, amount in short), default=0)
    left, copies = list(lack.left_over), 0
    while any(left):
        pairs = zip(demand.pod_sets, left, strict=True)
        rest = Demand.for_all([replace(each, count=n) for each, n in pairs])
        load = [len(rows) for rows in greedy(rest, free.trial(), rest.capacities(free), PACK)]
        if not any(load):
            return 0
        times = min(n // each for n, each in zip(left, load, strict=True) if each)
        left = [n - each * times for n, each in zip(left, load, strict=True)]
        copies += times
    return max(copies, least)
