"""What a gang needs placed, with no pod's name in it: gangs of equal demand fit or fail together.

A demand is a tree. Each part has a minimum, a topology level, and pod sets, which it may divide
among children. The root is the gang. Its children are Volcano's roles or, where members have
topologies of their own, pod sets, sub-groups and slices. Those leave no choice of members.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Self, TypeAlias

import numpy as np
from msgspec.structs import replace

from extender.core.api.records import Amounts, Constraints, PodTerm, Shape, Unjudged, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.rule import Tie
from extender.core.fit.rules import ties
from extender.core.fit.shortage import remainder
from extender.core.placement.level import Level
from extender.core.placement.node_set import NodeSet, counted_on

Layout: TypeAlias = list[Column]
"""For each pod set of a demand, the node row of each member that is placed."""

_sum = np.add.reduce


class Ordered(list[Column]):
    """A layout that holds only if the members come in order."""

    def __init__(self, layout: Layout, turns: Layout) -> None:
        super().__init__(layout)
        self.turns = turns
        """For each member, the turn in which it may come."""


class PodSet(Value, frozen=True):
    """Members that can stand in for each other."""

    shape: Shape
    count: int
    ruled_out: tuple[str, ...] = ()
    """Nodes that kube-scheduler would not offer them."""

    def capacity(self, free: Free) -> Column:
        capacity = free.capacity(self.shape)
        if self.ruled_out:
            capacity[free.nodes.rows(self.ruled_out)] = 0
        return capacity


class Part(Value, frozen=True):
    """Any `minimum` of its members will do, if each child has its own."""

    minimum: int
    pod_sets: tuple[int, ...]
    """Positions in the demand, those of its children included. No two children have the same."""
    level: Level = Level()
    children: "tuple[Part, ...]" = ()
    name: str = ""

    def walk(self) -> Iterator["Part"]:
        """Parents before their children."""
        yield self
        for child in self.children:
            yield from child.walk()

    def is_met_by(self, counts: Sequence[int]) -> bool:
        if sum(map(counts.__getitem__, self.pod_sets)) < self.minimum:
            return False
        return all(child.is_met_by(counts) for child in self.children)

    def top_up(self, counts: list[int], limits: Sequence[int]) -> None:
        """Raise the counts to what the children ask for, and then to the minimum."""
        for child in self.children:
            child.top_up(counts, limits)
        left = self.minimum - sum(map(counts.__getitem__, self.pod_sets))
        for index in self.pod_sets:
            more = max(min(limits[index] - counts[index], left), 0)
            counts[index] += more
            left -= more


class Demand(Value, frozen=True, cache_hash=True):
    pod_sets: tuple[PodSet, ...]
    """The most wanted first."""
    root: Part
    resources: Amounts = ()
    """`minResources`, which must be free for the gang to start."""

    @classmethod
    def for_all(cls, pod_sets: Sequence[PodSet], level: Level = Level()) -> Self:  # noqa: B008
        members = sum(each.count for each in pod_sets)
        return cls(tuple(pod_sets), Part(members, tuple(range(len(pod_sets))), level))

    @property
    def minimum(self) -> int:
        return self.root.minimum

    @property
    def takes_all(self) -> bool:
        """There is no choice of members."""
        return self.minimum == sum(each.count for each in self.pod_sets)

    @property
    def constraints(self) -> tuple[Constraints, ...]:
        return tuple(dict.fromkeys(each.shape.constraints for each in self.pod_sets))

    @property
    def unjudged(self) -> tuple[Unjudged, ...]:
        return _unjudged(self)

    @property
    def has_ties(self) -> bool:
        return _has_ties(self)

    @property
    def repelling(self) -> frozenset[PodTerm]:
        """The anti-affinity terms that were known to select a member when it was made."""
        return _repelling(self)

    @property
    def is_divided(self) -> bool:
        """Some of its members have a topology of their own."""
        return bool(self.root.children) and any(each.level for each in self.root.children)

    @property
    def main(self) -> Part:
        """The part whose domain says most about where the gang is."""
        children = () if self.root.level.required else self.root.children
        bound = [each for each in children if each.level.required]
        return bound[0] if len(bound) == 1 else self.root

    def confined(self, capacities: Sequence[Column], part: Part, nodes: Mask) -> list[Column]:
        """Those of the part's pod sets to these nodes."""
        confined, known = list(capacities), dict[int, Column]()
        for index in part.pod_sets:
            if (same := id(capacities[index])) not in known:
                known[same] = capacities[index] * nodes
            confined[index] = known[same]
        return confined

    def only(self, part: Part) -> Self:
        """Its pod sets are in the part's order."""
        positions = {old: new for new, old in enumerate(part.pod_sets)}

        def moved(each: Part) -> Part:
            pod_sets = tuple(map(positions.__getitem__, each.pod_sets))
            return replace(each, pod_sets=pod_sets, children=tuple(map(moved, each.children)))

        return type(self)(tuple(self.pod_sets[each] for each in part.pod_sets), moved(part))

    def with_minimum(self, minimum: int) -> Self:
        return replace(self, root=replace(self.root, minimum=minimum))

    def capacities(self, free: Free) -> list[Column]:
        """At most this many of each pod set on each node. Like pod sets share one column."""
        if len(self.pod_sets) == 1 and self.pod_sets[0].shape.is_plain:
            return [self.pod_sets[0].capacity(free)]
        unlike = {(each.shape, each.ruled_out): each for each in self.pod_sets}
        capacities = {key: each.capacity(free) for key, each in unlike.items()}
        if self.has_ties:
            among_members = self.ties_among_members()
            for (shape, _), capacity in capacities.items():
                if not any(tie.has_order and tie in among_members for tie in ties(shape)):
                    capacity *= free.open(shape)
        return [capacities[each.shape, each.ruled_out] for each in self.pod_sets]

    def ties_among_members(self) -> frozenset[Tie]:
        return _ties_among_members(self)

    def is_entangled(self, free: Free) -> bool:
        """Whether placing a member changes where another can go, beyond its own node's room."""
        shapes = [each.shape for each in self.pod_sets if not each.shape.is_plain]
        if not shapes:
            return False
        # The packing search knows only amounts that are the same on every node.
        varies = len(self.pod_sets) > 1 and any(map(free.surpluses, shapes))
        return varies or bool(self.ties_among_members()) or any(map(free.shared_pools, shapes))

    def in_order(self, rounds: Sequence[tuple[int, Column]]) -> Ordered:
        """From the pod set and the rows of each round."""
        matters = any(tie.has_order for tie in self.ties_among_members())
        rows: list[list[int]] = [[] for _ in self.pod_sets]
        turns: list[list[int]] = [[] for _ in self.pod_sets]
        for turn, (index, placed) in enumerate(rounds):
            rows[index] += placed.tolist()
            turns[index] += [turn if matters else 0] * len(placed)
        return Ordered(*([np.array(each, np.int64) for each in of] for of in (rows, turns)))

    @staticmethod
    def hardest_first(counts: Sequence[int], capacities: Sequence[Column]) -> list[int]:
        """The pod sets that are to be placed, those with the least choice of room first."""
        wanted = [index for index, count in enumerate(counts) if count]
        if len(wanted) < 2:
            return wanted
        return sorted(wanted, key=lambda index: (int(capacities[index].sum()), -counts[index]))

    def reach(self, capacities: Sequence[Column]) -> list[int]:
        """How many of each pod set would fit if it had the room to itself."""
        if len(capacities) == 1:
            return [min(self.pod_sets[0].count, int(_sum(capacities[0])))]
        sums = {same: int(_sum(each)) for same, each in {id(c): c for c in capacities}.items()}
        pairs = zip(self.pod_sets, capacities, strict=True)
        return [min(each.count, sums[id(capacity)]) for each, capacity in pairs]

    def merged(self, part: Part, capacities: Sequence[Column]) -> list[tuple[PodSet, Column]]:
        """The part's pod sets, with those that differ only in their slice taken together."""
        found: dict[int, tuple[PodSet, Column]] = {}
        for index in part.pod_sets:
            each, same = self.pod_sets[index], id(capacities[index])
            if same in found:
                each = replace(each, count=each.count + found[same][0].count)
            found[same] = each, capacities[index]
        return list(found.values())

    def is_met_by(self, counts: Sequence[int]) -> bool:
        """Whether placing this many of each pod set is enough."""
        return self.root.is_met_by(counts)

    def choose(self, at_most: Sequence[int] | None = None) -> list[int]:
        """How many of each pod set to place: what the parts ask for, the most wanted first."""
        counts = [0] * len(self.pod_sets)
        self.root.top_up(counts, at_most or [each.count for each in self.pod_sets])
        return counts

    def unused(self, layout: Layout, free: Free) -> tuple[Amounts, NodeSet]:
        """What `minResources` asks for beyond the members as laid out, and on which nodes."""
        if not self.resources:
            return (), NodeSet()
        pairs = zip(self.pod_sets, layout, strict=True)
        unused = remainder(self.resources, (each.shape for each, rows in pairs for _ in rows))
        if not unused:
            return (), NodeSet()
        main = self.main
        first = next(layout[each][0] for each in main.pod_sets if len(layout[each]))
        domain = main.level.domain_at(free.nodes.records[first])
        return unused, counted_on(self.constraints, self.resources, domain, free)

    def added(self, layout: Layout, free: Free) -> Free:
        """The view with the members in it."""
        trial = free.trial()
        for each, rows in zip(self.pod_sets, layout, strict=True):
            trial.add(each.shape, rows)
        return trial


@lru_cache(256)
def _unjudged(demand: Demand) -> tuple[Unjudged, ...]:
    return tuple(sorted({kind for each in demand.pod_sets for kind in each.shape.all_unjudged}))


@lru_cache(256)
def _has_ties(demand: Demand) -> bool:
    return any(ties(each.shape) for each in demand.pod_sets)


@lru_cache(256)
def _repelling(demand: Demand) -> frozenset[PodTerm]:
    situations = filter(None, (each.shape.situation for each in demand.pod_sets))
    return frozenset[PodTerm]().union(*(each.repelled_by for each in situations))


@lru_cache(256)
def _ties_among_members(demand: Demand) -> frozenset[Tie]:
    shapes = {each.shape for each in demand.pod_sets if not each.shape.is_plain}
    to_itself = {tie for each in shapes for tie in ties(each) if tie.query.includes_member(each)}
    others = {tie for shape in shapes for tie in ties(shape)} - to_itself
    return frozenset(to_itself | {t for t in others if any(t.query.includes_members(shapes))})
