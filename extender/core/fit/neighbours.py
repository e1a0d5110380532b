"""The bound pods that a query includes. The first asking scans a namespace; later ones nothing."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias, TypeVar

from extender.core.api.records import Namespace, Pod, PodTerm
from extender.core.fit.queries import Holding, Query, Resident, Selected
from extender.core.fit.selectors import ByLabel, needed_label
from extender.core.fit.terms import HeldTerms, Namespaces, anti_affinity

PodsIn: TypeAlias = Callable[[str | None], Iterable[Pod]]
"""Of one namespace, or of all. Pods that take no room may be among them."""
R = TypeVar("R", bound=Resident)

_MAX_QUERIES, _MAX_LABELS = 4096, 16
_UNREAD_FOR = 20_000
"""After so many changes, keeping an unread answer has cost as much as finding it again."""


class Neighbours:
    def __init__(self, pods_in: PodsIn) -> None:
        self.namespaces = Namespaces()
        self.terms = HeldTerms()
        self._pods_in = pods_in
        self._holders: dict[PodTerm, dict[str, Pod]] = {}
        self._answers: dict[Selected, dict[str, Pod]] = {}
        self._by_label = ByLabel[Selected]()
        """Each query that has an answer."""
        self._labelled: dict[tuple[str | None, str], dict[str, Pod]] = {}
        """By namespace and label key. A gang may bring a query for each value of one label."""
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
        for (scope, key), pods in self._labelled.items():
            if key in pod.labels and scope in (None, pod.namespace):
                pods[pod.uid] = pod

    def remove(self, pod: Pod) -> None:
        for term in set(anti_affinity(pod.shape)) if pod.shape.relations else ():
            self.terms.remove(term)
            del self._holders[term][pod.uid]
            if not self._holders[term]:
                del self._holders[term]
        for query in self._near(pod) if self._answers else ():
            self._answers[query].pop(pod.uid, None)
        for pods in self._labelled.values():
            pods.pop(pod.uid, None)

    def pods(self, query: Query) -> Collection[Pod]:
        if isinstance(query, Holding):
            holders: dict[str, Pod] = {}
            for term in query.terms.intersection(self._holders):
                holders.update(self._holders[term])
            return holders.values()
        if not isinstance(query, Selected):
            return ()
        self._changes = 0
        if query not in self._answers:
            if len(self._answers) == _MAX_QUERIES:
                self._forget()
            self._answers[query] = {pod.uid: pod for pod in self._scan(query) if pod.takes_room}
            self._by_label.add(query.selectors[0].labels, query)
        return self._answers[query].values()

    def among(self, query: Query, pods: Iterable[R]) -> list[R]:
        need = needed_label(query.selectors[0].labels) if isinstance(query, Selected) else None
        if need is not None:
            key, values = need.key, need.values
            pods = [pod for pod in pods if key in pod.labels]
            pods = [pod for pod in pods if pod.labels[key] in values] if values else pods
        elif isinstance(query, Holding):
            pods = [pod for pod in pods if pod.shape.relations]
        return [pod for pod in pods if query.includes(pod, self.namespaces)]

    def selected(self, term: PodTerm, pods: Iterable[R]) -> list[R]:
        return self.among(Selected((term.selector,)), pods)

    def _scan(self, query: Selected) -> list[Pod]:
        selector = query.selectors[0]
        scopes = set(selector.namespaces) if selector.namespace_labels is None else {None}
        need = needed_label(selector.labels)
        key = need.key if need else None
        return [pod for scope in scopes for pod in self.among(query, self._with(scope, key))]

    def _with(self, scope: str | None, key: str | None) -> Iterable[Pod]:
        """All that have this label, and perhaps some more."""
        if key is None:
            return self._pods_in(scope)
        if (scope, key) not in self._labelled:
            if len(self._labelled) == _MAX_LABELS:
                del self._labelled[next(iter(self._labelled))]
            pods = (pod for pod in self._pods_in(scope) if key in pod.labels and pod.takes_room)
            self._labelled[scope, key] = {pod.uid: pod for pod in pods}
        return self._labelled[scope, key].values()

    def _near(self, pod: Pod) -> set[Selected]:
        self._changes += 1
        if self._changes > _UNREAD_FOR:
            self._forget()
        return self._by_label.near([pod.labels])

    def _forget(self) -> None:
        self._answers, self._by_label, self._labelled = {}, ByLabel(), {}
