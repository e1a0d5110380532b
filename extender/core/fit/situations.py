"""What the labels of a gang's members mean, so that a demand needs to hold none of them."""

from collections.abc import Hashable, Iterable
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, TypeVar

from msgspec.structs import replace

from extender.core.api.records import Pod, PodTerm, Relations, Shape, Situation
from extender.core.fit.neighbours import Neighbours
from extender.core.fit.queries import Resident
from extender.core.fit.terms import Labelled, Selectors

T = TypeVar("T", bound=Hashable)


class Situations:
    """For pods of one namespace. It is false if no label of theirs matters."""

    def __init__(
        self, neighbours: Neighbours, relations: Iterable[Relations], others: Iterable[PodTerm]
    ) -> None:
        """`relations` are the pods' own, and `others` the anti-affinity terms of anybody else."""
        self._namespaces = neighbours.namespaces
        own: set[PodTerm]
        own, repelling = set(), set(others)
        for each in relations:
            own.update(each.affinity, each.anti_affinity, (spread.term for spread in each.spread))
            repelling.update(each.anti_affinity)
        self._selectors = sorted({_shared(term.selector) for term in own}, key=repr) if own else []
        self._terms = sorted(map(_shared, repelling), key=repr) if repelling else []
        self._known: dict[tuple[str | None, ...], Situation | None] = {}
        self._shapes: dict[tuple[Shape, Situation], Shape] = {}

    def __bool__(self) -> bool:
        return bool(self._selectors or self._terms)

    @cached_property
    def _all(self) -> Selectors:
        return Selectors([*self._selectors, *(term.selector for term in self._terms)])

    def of(self, pod: Labelled) -> Situation | None:
        values = tuple(map(pod.labels.get, self._all.keys))
        if values not in self._known:
            selecting = self._all.selecting(pod, self._namespaces)
            situation = Situation(
                tuple(compress(self._selectors, selecting)),
                tuple(compress(self._terms, selecting[len(self._selectors) :])),
            )
            self._known[values] = None if situation == Situation() else _shared(situation)
        return self._known[values]

    def shape_of(self, pod: Resident) -> Shape:
        situation = self.of(pod) if self else None
        if situation is None:
            return pod.shape
        shape = self._shapes.get((pod.shape, situation))
        if shape is None:
            shape = _shared(replace(pod.shape, situation=situation))
            self._shapes[pod.shape, situation] = shape
        return shape


def situated(neighbours: Neighbours, pod: Pod) -> Shape:
    """The shape of a pod that is placed alone."""
    relations, terms = pod.shape.relations, neighbours.terms.near([pod])
    if not (relations or terms):
        return pod.shape
    return Situations(neighbours, [relations] if relations else [], terms).shape_of(pod)


def _shared(value: T) -> T:
    """One object for equal values. Else each look-up by shape would compare all of its terms."""
    first: T = _first(value)
    return first


@lru_cache(maxsize=16_384)
def _first(value: Hashable) -> Any:
    return value
