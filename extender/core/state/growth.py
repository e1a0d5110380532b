"""The running gangs that have asked for more `minResources` than they have been granted."""

from collections.abc import Iterable


class Growth:
    def __init__(self, keys: Iterable[str]) -> None:
        self.keys = set(keys)

    def __bool__(self) -> bool:
        return bool(self.keys)

    def note(self, key: str, is_asking: bool) -> None:
        (self.keys.add if is_asking else self.keys.discard)(key)
