"""Which pods name each claim, and which of them must be resolved again."""

from collections.abc import Iterable, Iterator, Set
from typing import TypeAlias

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.cache.claims.multimap import Multimap

Name: TypeAlias = tuple[str, str]
"""Namespace and name."""
_NOBODY: Multimap[str, str] = Multimap()


class Users:
    """Of the claims of one kind. A pod that has ended is no user."""

    def __init__(self, stale: set[Name]) -> None:
        self._stale = stale
        self._users: dict[str, Multimap[str, str]] = {}
        """By namespace and claim."""
        self._siblings: Multimap[tuple[str, str, tuple[str, ...]], str] = Multimap()
        """The unbound users, by namespace, claim and gang."""
        self.shared: set[Name] = set()
        """The claims with more than one user."""

    def of(self, namespace: str, claim: str) -> Set[str]:
        return self._users.get(namespace, _NOBODY)[claim]

    def is_first(self, pod: Pod, claim: str) -> bool:
        """What a claim takes is counted once in each gang, since any may be the first to start."""
        return pod.name == min(
            self._siblings[pod.namespace, claim, gang_keys(pod)], default=pod.name
        )

    def claims(self) -> Iterator[Name]:
        return ((namespace, claim) for namespace, claims in self._users.items() for claim in claims)

    def mark_stale(self, claims: Iterable[Name]) -> None:
        for name in claims:
            self._stale.update((name[0], pod) for pod in self.of(*name))

    def count(self, pod: Pod, claim: str, times: int) -> None:
        self._users.setdefault(pod.namespace, Multimap()).count(claim, pod.name, times)
        if not self._users[pod.namespace]:
            del self._users[pod.namespace]
        users = self.of(pod.namespace, claim)
        if len(users) <= 2:  # It may have begun or ceased to be shared.
            (self.shared.add if len(users) > 1 else self.shared.discard)((pod.namespace, claim))
            self._stale.update((pod.namespace, name) for name in users if name != pod.name)
        if pod.memberships and not pod.node:
            key = (pod.namespace, claim, gang_keys(pod))
            self._siblings.count(key, pod.name, times)
            if first := min((name for name in self._siblings[key] if name != pod.name), default=""):
                self._stale.add((pod.namespace, first))
