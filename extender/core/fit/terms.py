"""Pod selectors, and an index of the anti-affinity terms that bound and reserved pods hold."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from extender.core.api.records import Labels, PodSelector, PodTerm, Shape
from extender.core.fit.selectors import ByLabel, selects

_NO_VALUE = "\0"
"""Any value will do that is no integer, and that the API server lets no selector name."""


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


class Selectors:
    """Many, for pods of one namespace. A value of a label matters only to those that name it."""

    def __init__(self, selectors: Sequence[PodSelector]) -> None:
        self._selectors = selectors
        self._naming: dict[tuple[str, str | None], list[int]] = {}
        self._comparing: list[int] = []
        self._usual: dict[tuple[bool, ...], list[bool]] = {}
        """By which labels a pod has: the answers if no selector names their values."""
        needs = [(at, need) for at, each in enumerate(selectors) for need in each.labels or ()]
        self.keys = list({need.key for _, need in needs})
        for at, need in needs:
            if need.operator in ("Gt", "Lt"):
                self._comparing.append(at)
            for value in need.values:
                self._naming.setdefault((need.key, value), []).append(at)

    def selecting(self, pod: Labelled, namespaces: Namespaces) -> list[bool]:
        """For each, whether it selects the pod."""
        has = tuple(key in pod.labels for key in self.keys)
        if has not in self._usual:
            nobody = _Unnamed(pod.namespace, dict.fromkeys(pod.labels, _NO_VALUE))
            self._usual[has] = [namespaces.selects(each, nobody) for each in self._selectors]
        answers = self._usual[has].copy()
        naming = (self._naming.get((key, pod.labels.get(key)), ()) for key in self.keys)
        for at in set(self._comparing).union(*naming):
            answers[at] = namespaces.selects(self._selectors[at], pod)
        return answers


class _Unnamed(NamedTuple):
    namespace: str
    labels: Labels


def anti_affinity(shape: Shape) -> tuple[PodTerm, ...]:
    return shape.relations.anti_affinity if shape.relations else ()


class HeldTerms:
    def __init__(self) -> None:
        self._holders: Counter[PodTerm] = Counter()
        self._by_label = ByLabel[PodTerm]()

    def __bool__(self) -> bool:
        return bool(self._holders)

    def holders(self, term: PodTerm) -> int:
        return self._holders[term]

    def add(self, term: PodTerm) -> None:
        self._holders[term] += 1
        if self._holders[term] == 1:
            self._by_label.add(term.selector.labels, term)

    def remove(self, term: PodTerm) -> None:
        self._holders[term] -= 1
        if not self._holders[term]:
            del self._holders[term]
            self._by_label.remove(term.selector.labels, term)

    def near(self, pods: Collection[Labelled]) -> set[PodTerm]:
        """All that select one of the pods, and perhaps some more."""
        return self._by_label.near([pod.labels for pod in pods]) if self._holders else set()
