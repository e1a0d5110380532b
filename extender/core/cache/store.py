"""Pods by namespace and name, with indexes that are kept in step. Empty buckets are dropped."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from typing import TypeAlias

from extender.core.api.records import Pod

KeyFunction: TypeAlias = Callable[[Pod], Collection[str]]


class Index:
    """Pods by the keys that a function gives them. A key never spans namespaces."""

    def __init__(self, keys: KeyFunction) -> None:
        self._keys = keys
        self._buckets: dict[str, dict[str, Pod]] = {}

    def __len__(self) -> int:
        return len(self._buckets)

    def get(self, key: str) -> Collection[Pod]:
        bucket = self._buckets.get(key)
        return () if bucket is None else bucket.values()

    def find(self, key: str, name: str) -> Pod | None:
        bucket = self._buckets.get(key)
        return None if bucket is None else bucket.get(name)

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

    def everything(self) -> list[Pod]:
        return list(chain.from_iterable(bucket.values() for bucket in self._buckets.values()))


class PodStore:
    """Its named indexes are asked only about pods that are in a gang."""

    def __init__(self, indexes: Mapping[str, KeyFunction] | None = None) -> None:
        self.indexes = {name: Index(keys) for name, keys in (indexes or {}).items()}
        self._namespaces = Index(lambda pod: (pod.namespace,))
        self._all_indexes = (self._namespaces, *self.indexes.values())
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Pod]:
        return iter(self.everything())

    def everything(self) -> list[Pod]:
        return self._namespaces.everything()

    def get(self, namespace: str, name: str) -> Pod | None:
        return self._namespaces.find(namespace, name)

    def in_namespace(self, namespace: str) -> Collection[Pod]:
        return self._namespaces.get(namespace)

    def put(self, pod: Pod) -> Pod | None:
        """Store the pod; the one that it replaces."""
        old = self.get(pod.namespace, pod.name)
        for index in self._concerned(old, pod):
            index.replace(old, pod)
        self._count += old is None
        return old

    def delete(self, namespace: str, name: str) -> Pod | None:
        old = self.get(namespace, name)
        if old is not None:
            for index in self._concerned(None, old):
                index.replace(old, None)
            self._count -= 1
        return old

    def _concerned(self, old: Pod | None, pod: Pod) -> tuple[Index, ...]:
        is_in_a_gang = (
            pod.memberships or pod.native_gang or (old and (old.memberships or old.native_gang))
        )
        return self._all_indexes if is_in_a_gang else self._all_indexes[:1]
