"""The bound pods that a query includes. The first asking scans a namespace; later ones nothing."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias, TypeVar

from extender.core.api.records import Namespace, Pod, PodTerm
from extender.core.fit.queries import Holding, Query, Resident, Selected
from extender.core.fit.terms import HeldTerms, Namespaces, anti_affinity, first_value

PodsIn: TypeAlias = Callable[[str | None], Iterable[Pod]]
"""Of one namespace, or of all. Pods that take no room may be among them."""
R = TypeVar("R", bound=Resident)

_MAX_QUERIES = 1024
_UNREAD_FOR = 20_000
"""After so many changes, keeping an unread answer has cost as much as finding it again."""


class Neighbours:
    def __init__(self, pods_in: PodsIn) -> None:
        self.namespaces = Namespaces()
        self.terms = HeldTerms()
        self._pods_in = pods_in
        self._holders: dict[PodTerm, dict[str, Pod]] = {}
        self._answers: dict[Selected, dict[str, Pod]] = {}
        self._by_label: dict[str, dict[str, set[Selected]]] = {}
        """Each query that has an answer, under a label that its pods must have."""
        self._changes = 0

    def follow_namespace(self, name: str, new: Namespace | None) -> None:
        if new is None:
            self.namespaces.remove(name)
        else:
            self.namespaces.put(name, new.labels)
        self._forget()

    def add(self, pod: Pod) -> None:
        for term in set(anti_affinity(pod.shape)) if pod.shape.relations else ():
            self.terms.add(term)
            self._holders.setdefault(term, {})[pod.uid] = pod
        for query in self._near(pod) if self._answers else ():
            if query.includes(pod, self.namespaces):
                self._answers[query][pod.uid] = pod

    def remove(self, pod: Pod) -> None:
        for term in set(anti_affinity(pod.shape)) if pod.shape.relations else ():
            self.terms.remove(term)
            del self._holders[term][pod.uid]
            if not self._holders[term]:
                del self._holders[term]
        for query in self._near(pod) if self._answers else ():
            self._answers[query].pop(pod.uid, None)

    def pods(self, query: Query) -> Collection[Pod]:
        if isinstance(query, Holding):
            return self._holders.get(query.term, {}).values()
        if not isinstance(query, Selected):
            return ()
        self._changes = 0
        if query not in self._answers:
            if len(self._answers) == _MAX_QUERIES:
                self._forget()
            self._answers[query] = {pod.uid: pod for pod in self._scan(query) if pod.takes_room}
            filed = first_value(query.selectors[0])
            for value in filed.values if filed else ("",):
                by_value = self._by_label.setdefault(filed.key if filed else "", {})
                by_value.setdefault(value, set()).add(query)
        return self._answers[query].values()

    def among(self, query: Query, pods: Iterable[R]) -> list[R]:
        filed = first_value(query.selectors[0]) if isinstance(query, Selected) else None
        if filed is not None:
            key, values = filed.key, filed.values
            pods = [pod for pod in pods if pod.labels.get(key) in values]
        return [pod for pod in pods if query.includes(pod, self.namespaces)]

    def selected(self, term: PodTerm, pods: Iterable[R]) -> list[R]:
        return self.among(Selected((term.selector,)), pods)

    def _scan(self, query: Selected) -> list[Pod]:
        selector = query.selectors[0]
        scopes = set(selector.namespaces) if selector.namespace_labels is None else {None}
        return [pod for scope in scopes for pod in self.among(query, self._pods_in(scope))]

    def _near(self, pod: Pod) -> list[Selected]:
        self._changes += 1
        if self._changes > _UNREAD_FOR:
            self._forget()
        return [
            query
            for key, by_value in self._by_label.items()
            for query in by_value.get(pod.labels.get(key, ""), ())
        ]

    def _forget(self) -> None:
        self._answers, self._by_label = {}, {}
