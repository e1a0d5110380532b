"""A quick proof that unlike members do not fit: together they take more than is free in all."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from extender.core.api.records import Amounts, Shape
from extender.core.fit.caps import at_most
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.room import Room
from extender.core.fit.rules import takes
from extender.core.placement.demand import Demand, Part, PodSet

# The sums are floats.
_ROUNDING = 1 + 1e-9
_FEW_NODES = 64


def add_up(
    demand: Demand,
    part: Part,
    free: Free,
    capacities: Sequence[Column],
    domains: Column | None = None,
) -> Mask:
    """For each domain, or for all nodes as one, whether it has enough of every resource."""
    domains = free.nodes.filled(0) if domains is None else domains
    merged = demand.merged(part, capacities)
    counts, wants = [each.count for each, _ in merged], [dict(takes(e.shape)) for e, _ in merged]
    usable = [capacity > 0 for _, capacity in merged]
    enough = np.ones(int(domains.max(initial=0)) + 1, bool)
    for resource in {name for each in wants for name in each}:
        amounts = [each.get(resource, 0) for each in wants]
        where = np.logical_or.reduce([nodes for nodes, n in zip(usable, amounts, strict=True) if n])
        left = np.bincount(domains, np.maximum(free[resource], 0) * where, len(enough))
        enough &= left * _ROUNDING >= least_total(amounts, counts, part.minimum)
        free.meter.spend_on_columns(5 + len(wants) // 4, len(domains))
    return enough


def lack_room(demand: Demand, free: Free) -> bool:
    """Wherever they went. Like members count as one pod set, whatever slices or ties part them."""
    merged = _merged_by_request(demand)
    is_simpler = len(merged.pod_sets) < len(demand.pod_sets)
    return is_simpler and not merged.is_met_by(merged.reach(merged.capacities(free)))


@lru_cache(256)
def _merged_by_request(demand: Demand) -> Demand:
    counts: Counter[Shape] = Counter()
    for each in demand.pod_sets:
        counts[each.shape.untied] += each.count
    return Demand.for_all([PodSet(*each) for each in counts.items()]).with_minimum(demand.minimum)


@lru_cache(4096)
def least_taken(demand: Demand) -> Amounts:
    """In all, whichever members are chosen."""
    counts = [each.count for each in demand.pod_sets]
    wants = [dict(takes(each.shape)) for each in demand.pod_sets]
    total = dict(demand.resources)
    for resource in {name for each in wants for name in each}:
        amounts = [each.get(resource, 0) for each in wants]
        total[resource] = max(least_total(amounts, counts, demand.minimum), total.get(resource, 0))
    return tuple(sorted(each for each in total.items() if each[1]))


@lru_cache(256)
def most_taken(demand: Demand) -> Amounts:
    total: Counter[str] = Counter()
    for each in demand.pod_sets:
        total.update({resource: amount * each.count for resource, amount in at_most(each.shape)})
    return tuple(sorted((total | Counter(dict(demand.resources))).items()))


def may_add_up_around(demand: Demand, room: Room, node: str) -> bool:
    """The same for the gang's required domain at one node, by requests and bound pods alone."""
    key, row = demand.root.level.required, room.nodes.row(node)
    if not key or row is None or any(each.shape.resolved for each in demand.pod_sets):
        return True
    of_row = room.nodes.by_label(key).of_row
    rows = (of_row == of_row[row]).nonzero()[0]
    if len(rows) > _FEW_NODES:
        return True
    room.meter.spend(10 + len(rows) * len(demand.pod_sets))
    counts = [each.count for each in demand.pod_sets]
    wants = [dict(each.shape.requests) for each in demand.pod_sets]
    size, used, nodes = room.size, room.used, rows.tolist()
    return all(
        sum(max(size.at(at, resource) - used.at(at, resource), 0) for at in nodes)
        >= least_total([each.get(resource, 0) for each in wants], counts, demand.minimum)
        for resource in sorted({name for each in wants for name in each}, reverse=True)
    )


def least_total(amounts: Sequence[int], available: Sequence[int], members: int) -> int:
    """The least of one resource that this many of the available members take."""
    total = 0
    for amount, count in sorted(zip(amounts, available, strict=True)):
        chosen = max(min(count, members), 0)
        total += amount * chosen
        members -= chosen
    return total
