"""The questions that rules ask about who is on each node."""

from typing import Protocol, TypeAlias

from extender.core.api.records import PodSelector, PodTerm, Shape, Value
from extender.core.fit.terms import Labelled, Namespaces, anti_affinity


class Resident(Labelled, Protocol):
    """A bound pod, or one with an assignment."""

    @property
    def node(self) -> str: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def terminating(self) -> bool: ...


class Selected(Value, frozen=True):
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
        return all(namespaces.selects(each, pod) for each in self.selectors)

    def includes_member(self, shape: Shape) -> bool:
        selected_by = shape.situation.selected_by if shape.situation else ()
        return all(each in selected_by for each in self.selectors)


class Holding(Value, frozen=True):
    """The pods that have this anti-affinity term."""

    term: PodTerm
    counts_held_room = True
    is_wanted = False

    def includes(self, pod: Resident, _namespaces: Namespaces) -> bool:
        return self.includes_member(pod.shape)

    def includes_member(self, shape: Shape) -> bool:
        return self.term in anti_affinity(shape)


class Sharing(Value, frozen=True):
    """The pods that wait for this claim to be met."""

    claim: str
    counts_held_room = False
    is_wanted = True

    def includes(self, pod: Resident, _namespaces: Namespaces) -> bool:
        return self.includes_member(pod.shape)

    def includes_member(self, shape: Shape) -> bool:
        return shape.resolved is not None and self.claim in shape.resolved.shares


Query: TypeAlias = Selected | Holding | Sharing
