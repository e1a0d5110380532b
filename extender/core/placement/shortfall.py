"""Why a demand does not fit: how far greedy placement gets, and what stops it there."""

from collections import Counter

from extender.core.api.records import Amounts, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.shortage import least_to_gain
from extender.core.placement.demand import Demand, PodSet
from extender.core.placement.domains import best_scope
from extender.core.placement.place import greedy, unmet_resources
from extender.core.placement.strategy import PACK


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
    """How many of each pod set do not fit."""

    @property
    def fits(self) -> bool:
        """Nothing is short after all."""
        return self.of_min_resources and not self.short


def shortfall(demand: Demand, free: Free) -> Shortfall:
    scope, after = best_scope(demand, free), free.trial()
    layout = greedy(demand, after, [each * scope for each in demand.capacities(free)], PACK)
    placed = [len(rows) for rows in layout]
    if demand.is_met_by(placed):
        unmet = unmet_resources(demand, free, layout)
        return Shortfall(demand.minimum, unmet, of_min_resources=True)

    short: Counter[str] = Counter()
    ruled_out: dict[str, int] = {}
    missing = [max(want - have, 0) for want, have in zip(demand.choose(), placed, strict=True)]
    for each, count in zip(demand.pod_sets, missing, strict=True):
        if count:
            usable = after.permitted(each.shape) & after.open(each.shape)
            usable &= ~free.nodes.named(each.ruled_out)
            short.update(dict(least_to_gain(each.shape, count, after, usable & scope)))
            ruled_out.update(_ruled_out(each, after, scope, demand.root.level.required))
    fit = min(sum(placed), demand.minimum - 1)
    by_reach = sorted(ruled_out.items(), key=lambda pair: (-pair[1], pair[0]))
    return Shortfall(fit, tuple(sorted(short.items())), tuple(by_reach), left_over=tuple(missing))


def _ruled_out(pod_set: PodSet, free: Free, scope: Mask, topology: str) -> dict[str, int]:
    roomy = free.space(pod_set.shape) > 0
    allowed = free.permitted(pod_set.shape) & free.open(pod_set.shape)
    if not (allowed & scope).any():
        roomy = free.nodes.everywhere()
    exclusions = [
        *free.exclusions(pod_set.shape),
        ("kube-scheduler's own filters", free.nodes.named(pod_set.ruled_out)),
        (f"required topology {topology}", allowed & ~scope),
    ]
    named: dict[str, Mask] = {}
    for words, nodes in exclusions:
        named[words] = nodes | named.get(words, False)
    counts = {words: int((nodes & roomy).sum()) for words, nodes in named.items()}
    return {words: count for words, count in counts.items() if count}
