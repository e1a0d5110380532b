"""Pods by namespace and name, with indexes that are kept in step. Empty buckets are dropped."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from typing import TypeAlias

from extender.core.api.records import Address, Pod

KeyFunction: TypeAlias = Callable[[Pod], Collection[str]]


class Index:
    """Pods by the keys that a function gives them. A key never spans namespaces."""

    def __init__(self, keys: KeyFunction) -> None:
        self._keys = keys
        self._buckets: dict[str, dict[str, Pod]] = {}

    def __len__(self) -> int:
        return len(self._buckets)

    def __iter__(self) -> Iterator[str]:
        return iter(self._buckets)

    def get(self, key: str) -> Collection[Pod]:
        bucket = self._buckets.get(key)
        return () if bucket is None else bucket.values()

    def replace(self, old: Pod | None, new: Pod | None) -> None:
        """Of one name."""
        keys = self._keys(new) if new else ()
        if old is not None:
            for key in self._keys(old):
                if key not in keys:
                    del self._buckets[key][old.name]
                    if not self._buckets[key]:
                        del self._buckets[key]
        if new is not None:
            for key in keys:
                self._buckets.setdefault(key, {})[new.name] = new


class PodStore:
    """Its named indexes are asked only about pods that are in a gang."""

    def __init__(self, indexes: Mapping[str, KeyFunction] | None = None) -> None:
        self.indexes = {name: Index(keys) for name, keys in (indexes or {}).items()}
        self._namespaces: dict[str, dict[str, Pod]] = {}
        self._count = 0
        self.unbound: dict[Address, Pod] = {}
        self.unbound_with_relations: dict[Address, Pod] = {}

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Pod]:
        return iter(self.everything())

    def everything(self) -> list[Pod]:
        return list(chain.from_iterable(pods.values() for pods in self._namespaces.values()))

    def get(self, namespace: str, name: str) -> Pod | None:
        pods = self._namespaces.get(namespace)
        return None if pods is None else pods.get(name)

    def in_namespace(self, namespace: str) -> Collection[Pod]:
        return self._namespaces.get(namespace, {}).values()

    def put(self, pod: Pod) -> Pod | None:
        """Store the pod; the one that it replaces."""
        pods = self._namespaces.setdefault(pod.namespace, {})
        old = pods.get(pod.name)
        pods[pod.name] = pod
        self._count += old is None
        if old is not None and old.shape.relations:
            self.unbound_with_relations.pop(old.address, None)
        if not pod.node:
            self.unbound[pod.address] = pod
            if pod.shape.relations:
                self.unbound_with_relations[pod.address] = pod
        elif old is not None and not old.node:
            del self.unbound[old.address]
        if pod.memberships or pod.native_gang or (old and (old.memberships or old.native_gang)):
            for index in self.indexes.values():
                index.replace(old, pod)
        return old

    def delete(self, namespace: str, name: str) -> Pod | None:
        pods = self._namespaces.get(namespace, {})
        old = pods.pop(name, None)
        if old is not None:
            self._count -= 1
            if not old.node:
                del self.unbound[old.address]
                self.unbound_with_relations.pop(old.address, None)
            if not pods:
                del self._namespaces[namespace]
            for index in self.indexes.values() if old.memberships or old.native_gang else ():
                index.replace(old, None)
        return old
