"""Which pods name each claim, and which of them must be resolved again."""

from collections.abc import Iterable, Iterator, Set
from typing import TypeAlias

from extender.core.api.records import Pod
from extender.core.cache.claims.multimap import Multimap

Name: TypeAlias = tuple[str, str]
"""Namespace and name."""


class Users:
    """Of the claims of one kind. A pod that has ended is no user."""

    def __init__(self, stale: set[Name]) -> None:
        self._stale = stale
        self._users: Multimap[Name, str] = Multimap()

    def of(self, namespace: str, claim: str) -> Set[str]:
        return self._users[namespace, claim]

    def is_first(self, pod: Pod, claim: str) -> bool:
        """What a claim takes is counted for one of its pods only."""
        return pod.name == min(self.of(pod.namespace, claim), default=pod.name)

    def claims(self) -> Iterator[Name]:
        return iter(self._users)

    def mark_stale(self, claims: Iterable[Name]) -> None:
        for name in claims:
            self._stale.update((name[0], pod) for pod in self._users[name])

    def count(self, pod: Pod, claim: str, times: int) -> None:
        self._users.count((pod.namespace, claim), pod.name, times)
        if pod.node and len(self.of(pod.namespace, claim)) > 2:  # It is met, and stays shared.
            return
        # Only the first of the others can have been, or have become, the first or the only one.
        others = (name for name in self.of(pod.namespace, claim) if name != pod.name)
        if first := min(others, default=""):
            self._stale.add((pod.namespace, first))
