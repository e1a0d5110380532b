"""A map to sets that nearly all have one member, and so are stored as that member."""

from collections.abc import Hashable, Iterator, Set
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)


class Multimap(Generic[K, V]):
    def __init__(self) -> None:
        self._values: dict[K, V | set[V]] = {}

    def __bool__(self) -> bool:
        return bool(self._values)

    def __contains__(self, key: K) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[K]:
        return iter(self._values)

    def __getitem__(self, key: K) -> Set[V]:
        if key not in self._values:
            return frozenset()
        values = self._values[key]
        return values if isinstance(values, set) else {values}

    def count(self, key: K, value: V, times: int) -> None:
        """Add the value or, with -1, remove it."""
        values = self._values.get(key)
        if isinstance(values, set):
            (values.add if times > 0 else values.remove)(value)
            if not values:
                del self._values[key]
        elif times < 0:
            del self._values[key]
        else:
            self._values[key] = value if values is None else {values, value}
