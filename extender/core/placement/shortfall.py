"""Why a demand does not fit: how far greedy placement gets, and what stops it there."""

import numpy as np

from extender.core.api.records import Amounts, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import needs
from extender.core.placement.demand import Demand, Kind
from extender.core.placement.domains import Domains
from extender.core.placement.place import PACK, greedy, unmet_resources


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
    """How many of each kind do not fit."""

    @property
    def fits(self) -> bool:
        """Nothing is short after all."""
        return self.of_min_resources and not self.short


def best_scope(demand: Demand, free: Free) -> Mask:
    """The nodes on which the gang comes nearest to fitting."""
    if not demand.topology.required:
        return free.nodes.everywhere()
    capacities = [kind.capacity(free) for kind in demand.kinds]
    return Domains(demand.topology.required, free.nodes, demand, capacities).largest()


def shortfall(demand: Demand, free: Free) -> Shortfall:
    capacities = [kind.capacity(free) for kind in demand.kinds]
    scope, after = best_scope(demand, free), free.trial()
    layout = greedy(demand, after, [capacity * scope for capacity in capacities], PACK)
    placed = [len(rows) for rows in layout]
    if demand.met_by(placed):
        return Shortfall(demand.need, unmet_resources(demand, free, layout), of_min_resources=True)

    short: dict[str, int] = {}
    ruled_out: dict[str, int] = {}
    missing = [max(want - have, 0) for want, have in zip(demand.choose(), placed, strict=True)]
    for kind, count in zip(demand.kinds, missing, strict=True):
        if count:
            for resource, amount in _short(kind, count, after, scope):
                short[resource] = short.get(resource, 0) + amount
            ruled_out.update(_ruled_out(kind, after, scope, demand.topology.required))
    fit = min(sum(placed), demand.need - 1)
    by_reach = sorted(ruled_out.items(), key=lambda pair: (-pair[1], pair[0]))
    return Shortfall(fit, tuple(sorted(short.items())), tuple(by_reach), left_over=tuple(missing))


def _short(kind: Kind, count: int, free: Free, scope: Mask) -> Amounts:
    """What `count` more members lack on the nodes that come nearest to taking them."""
    usable = scope & free.nodes.allowed(kind.shape.constraints) & ~free.nodes.named(kind.ruled_out)
    rows = np.flatnonzero(usable)
    if not len(rows):
        return ()
    amounts = needs(kind.shape)
    if free.space(kind.shape)[rows].any():  # The room is there, but it is owed.
        return free.lacking(usable, tuple((name, amount * count) for name, amount in amounts))
    left = np.array([np.maximum(free[name][rows], 0) / amount for name, amount in amounts])
    # A node that lacks a device altogether is no nearer for having idle cpu.
    too_small = np.array([free.size(name)[rows] < amount for name, amount in amounts]).sum(axis=0)
    nearest = rows[np.lexsort((np.maximum(1 - left, 0).sum(axis=0), too_small))][:count]
    each = np.full(len(nearest), count // len(nearest))
    each[: count % len(nearest)] += 1
    gaps = {
        name: np.maximum(each * float(amount) - np.maximum(free[name][nearest], 0), 0).sum()
        for name, amount in amounts
    }
    # Many members on few nodes lack everything; name only what stops the very next one.
    return tuple(
        (name, int(gaps[name])) for name, amount in amounts if (free[name][nearest] < amount).any()
    )


def _ruled_out(kind: Kind, free: Free, scope: Mask, topology: str) -> dict[str, int]:
    roomy = free.space(kind.shape) > 0
    allowed = free.nodes.allowed(kind.shape.constraints)
    if not (allowed & scope).any():
        roomy = free.nodes.everywhere()
    exclusions = [
        *free.nodes.exclusions(kind.shape.constraints),
        ("kube-scheduler's own filters", free.nodes.named(kind.ruled_out)),
        (f"required topology {topology}", allowed & ~scope),
    ]
    counts = {words: int((nodes & roomy).sum()) for words, nodes in exclusions}
    return {words: count for words, count in counts.items() if count}
