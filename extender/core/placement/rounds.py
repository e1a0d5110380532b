"""Placing members that bear on each other, in an order that kube-scheduler accepts.

It judges one pod at a time. A round is as many like members as pass in any order: one in each
domain of every label in which they affect each other.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from extender.core.api.records import Shape
from extender.core.fit import rules
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.rule import Tie
from extender.core.placement.demand import Demand, Ordered, Part
from extender.core.placement.domains import Domains
from extender.core.placement.strategy import Strategy


def in_rounds(
    demand: Demand, free: Free, capacities: Sequence[Column], strategy: Strategy
) -> Ordered:
    """As many members as fit this way. This takes their room from the view."""
    limits, placed = demand.reach(capacities), [0] * len(capacities)
    rounds: list[tuple[int, Column]] = []
    counts = demand.choose(limits)
    while True:
        before = len(rounds)
        for index in demand.hardest_first(counts, capacities):
            shape, scope = demand.pod_sets[index].shape, capacities[index] > 0
            while (wanted := counts[index] - placed[index]) > 0:
                capacity = free.capacity(shape) * (scope & free.open(shape))
                rows = _round(shape, wanted, free, capacity, strategy)
                if not len(rows):
                    break
                free.add(shape, rows)
                rounds.append((index, rows))
                placed[index] += len(rows)
        if demand.is_met_by(placed):
            break
        if len(rounds) == before:  # Members beyond the minimum may do in place of those left.
            limits = [p if p < c else n for p, c, n in zip(placed, counts, limits, strict=True)]
            counts = demand.choose(limits)
            if all(p >= c for p, c in zip(placed, counts, strict=True)):
                break
    return demand.in_order(rounds)


def openings(
    demand: Demand, free: Free, capacities: Sequence[Column]
) -> Iterator[Sequence[Column]]:
    """The capacities to try: anywhere, and then each domain that members could gather in."""
    yield capacities
    counts = demand.choose(demand.reach(capacities))
    for key, drawn in _gatherings(demand):
        part = Part(sum(counts[index] for index in drawn), drawn)
        domains = Domains(key, demand, part, free, capacities)
        for nodes in map(domains.nodes, domains.large_enough()):
            yield [each * nodes if i in drawn else each for i, each in enumerate(capacities)]
        nodes = domains.largest()
        yield [each * nodes if i in drawn else each for i, each in enumerate(capacities)]


def are_exact(demand: Demand, free: Free) -> bool:
    """Whether rounds, tried in each opening, find a layout if there is one."""
    if len(demand.pod_sets) > 1:
        return False
    shape = demand.pod_sets[0].shape
    own = [tie for tie in rules.ties(shape) if tie.query.includes_member(shape)]
    # Anti-affinity between single nodes is only a capacity.
    wide = [tie for tie in own if tie.has_order or not free.nodes.are_singled_out_by(tie.key)]
    keys = {(tie.key, tie.query.is_wanted) for tie in wide}
    return len(keys) + len(free.shared_pools(shape)) <= 1


def _round(shape: Shape, most: int, free: Free, capacity: Column, strategy: Strategy) -> Column:
    own = [tie for tie in rules.ties(shape) if tie.query.includes_member(shape)]
    for tie in own:
        if tie.query.is_wanted:
            present = free.present.count(tie.query) > 0
            if not (present & free.nodes.labelled(tie.key)).any():  # The first sets the place.
                most = 1
    apart = [free.nodes.domain_ids(key) for key in {t.key for t in own if not t.query.is_wanted}]
    apart += [pools.of_row for pools in free.shared_pools(shape).values()]
    if not apart:
        return strategy.fill(shape, most, free, capacity)
    rows = strategy.fill(shape, len(capacity), free, np.minimum(capacity, 1))
    for domains in sorted(apart, key=lambda each: each.tobytes()):
        rows = rows[np.sort(np.unique(domains[rows], return_index=True)[1])]
    return rows[:most]


def _gatherings(demand: Demand) -> list[tuple[str, tuple[int, ...]]]:
    """Each label by which members are drawn to each other, and their pod sets."""
    drawn: dict[str, set[int]] = {}
    shapes = [each.shape for each in demand.pod_sets]
    wishes: dict[Tie, list[int]] = {}
    for index, shape in enumerate(shapes):
        for tie in rules.ties(shape):
            if tie.query.is_wanted:
                wishes.setdefault(tie, []).append(index)
    for tie, wishing in wishes.items():
        if wanted := [i for i, shape in enumerate(shapes) if tie.query.includes_member(shape)]:
            drawn.setdefault(tie.key, set()).update(wishing, wanted)
    return [(key, tuple(sorted(indexes))) for key, indexes in drawn.items()]
