"""The questions that rules ask about who is on each node."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Protocol, TypeAlias

from extender.core.api.records import Pod, PodSelector, PodTerm, Shape, Situation, Value
from extender.core.fit.terms import Labelled, Namespaces, anti_affinity


class Resident(Labelled, Protocol):
    """A bound pod, or one with an assignment."""

    @property
    def node(self) -> str: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def terminating(self) -> bool: ...


class Selected(Value, frozen=True, cache_hash=True):
    """The pods that every one of the selectors selects."""

    selectors: tuple[PodSelector, ...]
    counts_terminating: bool = True
    counts_held_room: bool = True
    """If not, of the reserved pods only those that are about to be bound."""
    is_wanted: bool = False
    """Their leaving is never a best case."""

    def includes(self, pod: Resident, namespaces: Namespaces) -> bool:
        if pod.terminating and not self.counts_terminating:
            return False
        if isinstance(pod, Pod) and pod.is_stand_in:  # It has no labels, which `NotIn` selects.
            return False
        return all(namespaces.selects(each, pod) for each in self.selectors)

    def includes_member(self, shape: Shape) -> bool:
        return _selected_by(shape.situation).issuperset(self.selectors)

    def includes_members(self, shapes: Iterable[Shape]) -> Iterator[bool]:
        """The same for each of many, with no call in Python."""
        situations = map(attrgetter("situation"), shapes)
        return map(frozenset(self.selectors).issubset, map(_selected_by, situations))


class Holding(Value, frozen=True):
    """The pods that have any of these anti-affinity terms."""

    terms: frozenset[PodTerm]
    counts_held_room = True
    is_wanted = False

    def includes(self, pod: Resident, _namespaces: Namespaces) -> bool:
        return self.includes_member(pod.shape)

    def includes_member(self, shape: Shape) -> bool:
        return not self.terms.isdisjoint(anti_affinity(shape))

    def includes_members(self, shapes: Iterable[Shape]) -> Iterator[bool]:
        return map(self.includes_member, shapes)


class Sharing(Value, frozen=True):
    """The pods that wait for this claim to be met."""

    claim: str
    counts_held_room = False
    is_wanted = True

    def includes(self, pod: Resident, _namespaces: Namespaces) -> bool:
        return self.includes_member(pod.shape)

    def includes_member(self, shape: Shape) -> bool:
        return shape.resolved is not None and self.claim in shape.resolved.shares

    def includes_members(self, shapes: Iterable[Shape]) -> Iterator[bool]:
        return map(self.includes_member, shapes)


Query: TypeAlias = Selected | Holding | Sharing


@lru_cache(maxsize=4096)
def _selected_by(situation: Situation | None) -> frozenset[PodSelector]:
    return frozenset(situation.selected_by if situation else ())
