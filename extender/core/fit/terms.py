"""Pod selectors, and an index of the anti-affinity terms that bound and reserved pods hold."""

from collections import Counter
from collections.abc import Collection
from typing import Protocol

from extender.core.api.records import Labels, PodSelector, PodTerm, Requirement, Shape
from extender.core.fit.selectors import selects

_ANY = Requirement("", "In", ("",))
"""Where a selector is filed if it asks for no particular value of any label."""


class Labelled(Protocol):
    @property
    def namespace(self) -> str: ...
    @property
    def labels(self) -> Labels: ...


class Namespaces:
    """Their labels, which is all that it takes beside a pod to say if a selector selects it."""

    def __init__(self) -> None:
        self._labels: dict[str, Labels] = {}

    def put(self, name: str, labels: Labels) -> None:
        self._labels[name] = labels

    def remove(self, name: str) -> None:
        del self._labels[name]

    def selects(self, selector: PodSelector, pod: Labelled) -> bool:
        if selector.labels is None or not selects(selector.labels, pod.labels):
            return False
        if pod.namespace in selector.namespaces:
            return True
        if selector.namespace_labels is None:
            return False
        labels = self._labels.get(pod.namespace)
        # Of a namespace that we cannot read, a selector that asks anything selects nothing.
        return (
            selects(selector.namespace_labels, labels) if labels else not selector.namespace_labels
        )


def anti_affinity(shape: Shape) -> tuple[PodTerm, ...]:
    return shape.relations.anti_affinity if shape.relations else ()


def first_value(selector: PodSelector) -> Requirement | None:
    """A requirement that rules out most pods with one lookup."""
    return next((each for each in selector.labels or () if each.operator == "In"), None)


class HeldTerms:
    def __init__(self) -> None:
        self._holders: Counter[PodTerm] = Counter()
        self._by_label: dict[str, dict[str, set[PodTerm]]] = {}

    def __bool__(self) -> bool:
        return bool(self._holders)

    def holders(self, term: PodTerm) -> int:
        return self._holders[term]

    def add(self, term: PodTerm) -> None:
        self._holders[term] += 1
        if self._holders[term] == 1:
            filed = first_value(term.selector) or _ANY
            for value in filed.values:
                self._by_label.setdefault(filed.key, {}).setdefault(value, set()).add(term)

    def remove(self, term: PodTerm) -> None:
        self._holders[term] -= 1
        if self._holders[term]:
            return
        del self._holders[term]
        filed = first_value(term.selector) or _ANY
        for value in set(filed.values):
            by_value = self._by_label[filed.key]
            by_value[value].remove(term)
            if not by_value[value]:
                del by_value[value]
            if not by_value:
                del self._by_label[filed.key]

    def near(self, pods: Collection[Labelled]) -> set[PodTerm]:
        """All that select one of the pods, and perhaps some more."""
        found: set[PodTerm] = set()
        for key, by_value in self._by_label.items():
            for value in {pod.labels.get(key, "") for pod in pods}:
                found.update(by_value.get(value, ()))
        return found
