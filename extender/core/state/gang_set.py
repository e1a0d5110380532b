"""The few gangs that something holds for, so that finding them need not visit all."""

from collections.abc import Iterable


class GangSet:
    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = set(keys)

    def __bool__(self) -> bool:
        return bool(self.keys)

    def note(self, key: str, belongs: bool) -> None:
        (self.keys.add if belongs else self.keys.discard)(key)
