"""What the labels of a gang's members mean, so that a demand needs to hold none of them."""

from collections.abc import Iterable

from msgspec.structs import replace

from extender.core.api.records import Pod, PodTerm, Relations, Shape, Situation
from extender.core.fit.neighbours import Neighbours
from extender.core.fit.queries import Resident
from extender.core.fit.terms import Labelled


class Situations:
    """For pods of one namespace. It is false if no label of theirs matters."""

    def __init__(
        self, neighbours: Neighbours, relations: Iterable[Relations], others: Iterable[PodTerm]
    ) -> None:
        """`relations` are the pods' own, and `others` the anti-affinity terms of anybody else."""
        self._namespaces = neighbours.namespaces
        own, repelling = set[PodTerm](), set(others)
        for each in relations:
            own.update(each.affinity, each.anti_affinity, (spread.term for spread in each.spread))
            repelling.update(each.anti_affinity)
        self._selectors = sorted({term.selector for term in own}, key=repr)
        self._terms = sorted(repelling, key=repr)
        selectors = (*self._selectors, *(term.selector for term in self._terms))
        self._keys = list({need.key for each in selectors for need in each.labels or ()})
        self._known: dict[tuple[str | None, ...], Situation | None] = {}
        self._shapes: dict[tuple[Shape, Situation], Shape] = {}

    def __bool__(self) -> bool:
        return bool(self._selectors or self._terms)

    def of(self, pod: Labelled) -> Situation | None:
        values = tuple(map(pod.labels.get, self._keys))
        if values not in self._known:
            selects = self._namespaces.selects
            situation = Situation(
                tuple(each for each in self._selectors if selects(each, pod)),
                tuple(term for term in self._terms if selects(term.selector, pod)),
            )
            self._known[values] = None if situation == Situation() else situation
        return self._known[values]

    def shape_of(self, pod: Resident) -> Shape:
        situation = self.of(pod) if self else None
        if situation is None:
            return pod.shape
        shape = self._shapes.get((pod.shape, situation))
        if shape is None:
            shape = self._shapes[pod.shape, situation] = replace(pod.shape, situation=situation)
        return shape


def situated(neighbours: Neighbours, pod: Pod) -> Shape:
    """The shape of a pod that is placed alone."""
    relations, terms = pod.shape.relations, neighbours.terms.near([pod])
    if not (relations or terms):
        return pod.shape
    return Situations(neighbours, [relations] if relations else [], terms).shape_of(pod)
