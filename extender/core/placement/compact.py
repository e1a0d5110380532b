"""A preferred level: the fewest domains of each wider level first, and then of that one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from math import comb
from typing import NamedTuple, TypeAlias

import numpy as np

from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.domains import Domains

PlaceWithin: TypeAlias = Callable[[Mask], Layout | None]

_SETS_COMPARED = 64


def compactly(
    demand: Demand, free: Free, capacities: Sequence[Column], place_within: PlaceWithin
) -> Layout | None:
    root, keys = demand.root, demand.root.level.preferences
    if (len(keys) > 1 or demand.is_divided) and not root.level.anchors:
        nodes = _by_counting(demand, free, capacities, keys)
        if nodes is not None and (layout := place_within(nodes)):
            return layout
    layout, nodes = None, free.nodes.everywhere()
    for key in keys:
        within = demand.confined(capacities, root, nodes)
        found = Domains(key, demand, root, free, within).fewest(_inside(nodes, place_within))
        if found is None:
            break
        layout, used = found, free.nodes.named(root.level.anchors)
        used[np.concatenate(found)] = True
        nodes = free.nodes.sharing_a_domain(key, used)
    return layout


def _inside(outer: Mask, place_within: PlaceWithin) -> PlaceWithin:
    return lambda nodes: place_within(nodes & outer)


class _Choice(NamedTuple):
    domains: tuple[int, ...]
    """How many of each level."""
    chosen: Column
    """Those of the narrowest."""


def _by_counting(
    demand: Demand, free: Free, capacities: Sequence[Column], keys: Sequence[str]
) -> Mask | None:
    """Exact for like members, unless there are too many sets of domains to compare."""
    merged, nodes = demand.merged(demand.root, capacities), free.nodes
    capacity = max(merged, key=lambda pair: pair[0].count)[1] * nodes.labelled(keys[-1])
    capacity = _in_whole_slices(demand, free, np.minimum(capacity, demand.minimum))
    narrowest = nodes.by_label(keys[-1]).of_row
    holds = np.bincount(narrowest, capacity).astype(np.int64)
    if holds.sum() < demand.minimum or (len(merged) > 1 and holds.max() >= demand.minimum / 2):
        return None
    wider = np.zeros((len(keys) - 1, len(holds)), np.int64)
    for depth, key in enumerate(keys[:-1]):
        wider[depth, narrowest] = nodes.by_label(key).of_row
    free.meter.spend_on_columns(40 * len(keys), len(nodes))
    is_one_enough = holds.max() >= demand.minimum
    best = _best(
        holds, wider[:0] if is_one_enough else wider, np.flatnonzero(holds), demand.minimum
    )
    mask: Mask = np.isin(narrowest, best.chosen)
    return mask


def _in_whole_slices(demand: Demand, free: Free, capacity: Column) -> Column:
    """Without what is left over in each domain, if the gang is like slices and nothing else."""
    slices = {(each.level.required, each.minimum) for each in demand.root.children}
    if len(slices) != 1 or not (found := slices.pop())[0]:
        return capacity
    (key, size), capacity = found, capacity * free.nodes.labelled(found[0])
    domains = free.nodes.by_label(key).of_row
    whole = np.bincount(domains, capacity).astype(np.int64) // size * size
    return first_of_each(domains, capacity, whole)


def first_of_each(domains: Column, capacity: Column, wanted: Column) -> Column:
    """As much of each node's capacity as its domain is still short of."""
    order = domains.argsort(kind="stable")
    before = capacity[order].cumsum() - capacity[order]
    before -= before[np.searchsorted(domains[order], domains[order])]
    taken = np.empty_like(capacity)
    taken[order] = np.clip(wanted[domains[order]] - before, 0, capacity[order])
    return taken


def _best(holds: Column, wider: Column, among: Column, members: int) -> _Choice:
    if not len(wider):
        chosen = among[list(next(_least_sets(holds[among], members, most=0)))]
        return _Choice((len(chosen),), chosen)
    _, parents = np.unique(wider[0][among], return_inverse=True)
    sizes, best = np.bincount(parents, holds[among]).astype(np.int64), None
    ideal = tuple(_fewest(np.bincount(each[among], holds[among]), members) for each in wider[1:])
    ideal += (_fewest(holds[among], members),)
    for each in _least_sets(sizes, members, _SETS_COMPARED):
        below = _best(holds, wider[1:], among[np.isin(parents, each)], members)
        if best is None or below.domains < best.domains[1:]:
            best = _Choice((len(each), *below.domains), below.chosen)
        if below.domains == ideal:
            break
    assert best is not None
    return best


def _fewest(sizes: np.ndarray, members: int) -> int:
    return int(np.searchsorted(np.sort(sizes)[::-1].cumsum(), members)) + 1


def _least_sets(sizes: Column, members: int, most: int) -> Iterator[tuple[int, ...]]:
    """Sets of as few as can hold the members. The largest with the tightest last come first."""
    by_size, count = np.argsort(-sizes, kind="stable"), _fewest(sizes, members)
    largest, rest = by_size[: count - 1].tolist(), by_size[count - 1 :]
    enough = rest[sizes[rest] >= members - sizes[largest].sum()]
    lasts = enough[sizes[enough].argsort(kind="stable")].tolist()
    yield from ((*largest, last) for last in islice(lasts, max(most, 1)))
    if count > 1 and comb(len(sizes), count) <= most:
        every = combinations(range(len(sizes)), count)
        yield from (each for each in every if sizes[list(each)].sum() >= members)
