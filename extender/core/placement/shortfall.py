"""Why a demand does not fit: how far greedy placement gets, and what stops it there."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from extender.core.api.records import Amounts, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.nodes import label_of
from extender.core.fit.shortage import least_to_gain
from extender.core.placement import rounding
from extender.core.placement.demand import Demand, PodSet
from extender.core.placement.domains import best_scope
from extender.core.placement.level import Domain
from extender.core.placement.parts import one_by_one
from extender.core.placement.place import greedy, place, unmet_resources
from extender.core.placement.strategy import PACK, in_any_order


class Shortfall(Value, frozen=True):
    fit: int
    """How many of the needed members fit."""
    short: Amounts = ()
    """The least that the nodes would have to gain."""
    ruled_out: tuple[tuple[str, int], ...] = ()
    """Constraints that keep a member off nodes with room for it, and off how many."""
    of_min_resources: bool = False
    """The members fit, but the rest of `minResources` is not free."""
    left_over: tuple[int, ...] = ()
    """How many do not fit of each pod set, after `rounding.up`."""
    domain: Domain | None = None
    """The required domain that comes closest. It is there that they are short."""

    @property
    def fits(self) -> bool:
        """Nothing is short after all."""
        return self.of_min_resources and not self.short


def shortfall(demand: Demand, free: Free, within: Sequence[Column] | None = None) -> Shortfall:
    """`within` are the capacities that a wider part leaves it."""
    demand = demand if within else rounding.up(demand)
    main, capacities = demand.main, demand.capacities(free)
    if within:
        capacities = [np.minimum(*pair) for pair in zip(capacities, within, strict=True)]
    scope, after = best_scope(demand, free, capacities), free.trial()
    capacities = capacities if scope.all() else demand.confined(capacities, main, scope)
    domain = main.level.domain_at(free.nodes.records[scope.argmax()] if scope.any() else None)
    if demand.is_divided:
        return _of_parts(demand, free, capacities, domain)
    takes_all = len(capacities) == 1 and capacities[0].sum() < demand.minimum
    has_choice = not takes_all or free.unused or demand.is_entangled(free)
    layout = greedy(demand, after, capacities, PACK if has_choice else in_any_order(free))
    placed = [len(rows) for rows in layout]
    if demand.is_met_by(placed):
        unmet = unmet_resources(demand, free, layout)
        return Shortfall(demand.minimum, unmet, of_min_resources=True)

    short: Counter[str] = Counter()
    ruled_out: dict[str, int] = {}
    missing = [max(want - have, 0) for want, have in zip(demand.choose(), placed, strict=True)]
    for each, count in zip(demand.pod_sets, missing, strict=True):
        if count:
            allowed = after.permitted(each.shape) & after.open(each.shape)
            usable = allowed & ~free.nodes.named(each.ruled_out) if each.ruled_out else allowed
            short.update(dict(least_to_gain(each.shape, count, after, usable & scope)))
            ruled_out.update(_ruled_out(each, after, allowed, scope, demand.root.level.required))
    fit = min(sum(placed), demand.minimum - 1)
    by_reach = sorted(ruled_out.items(), key=lambda pair: (-pair[1], pair[0]))
    amounts = tuple(sorted(short.items()))
    return Shortfall(fit, amounts, tuple(by_reach), left_over=tuple(missing), domain=domain)


def _of_parts(
    demand: Demand, free: Free, capacities: Sequence[Column], domain: Domain | None
) -> Shortfall:
    """That of the first part which finds no room."""
    after = free.trial()
    layout, stuck = one_by_one(demand, after, capacities, PACK, place)
    if stuck is None:
        return Shortfall(
            demand.minimum, unmet_resources(demand, free, layout), of_min_resources=True
        )
    lack = shortfall(demand.only(stuck), after, [capacities[each] for each in stuck.pod_sets])
    fit = min(sum(map(len, layout)) + lack.fit, demand.minimum - 1)
    left_over = tuple(
        each.count - len(rows) for each, rows in zip(demand.pod_sets, layout, strict=True)
    )
    return Shortfall(fit, lack.short, lack.ruled_out, False, left_over, lack.domain or domain)


def _ruled_out(
    pod_set: PodSet, free: Free, allowed: Mask, scope: Mask, topology: str
) -> dict[str, int]:
    if not (pod_set.ruled_out or topology) and allowed.all():
        return {}
    roomy = free.space(pod_set.shape) > 0
    if not (allowed & scope).any():
        roomy = free.nodes.everywhere()
    exclusions = [
        *free.exclusions(pod_set.shape),
        ("kube-scheduler's own filters", free.nodes.named(pod_set.ruled_out)),
        (f"required topology {label_of(topology)}", allowed & ~scope),
    ]
    named: dict[str, Mask] = {}
    for words, nodes in exclusions:
        named[words] = nodes | named.get(words, False)
    counts = {words: int((nodes & roomy).sum()) for words, nodes in named.items()}
    return {words: count for words, count in counts.items() if count}
