"""The objects of all files, by kind."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from extender.core.api.records import Record
from extender.offline.manifests.manifest import Json, Manifest

R = TypeVar("R", bound=Record)


class Contents:
    def __init__(self, manifests: Iterable[Manifest], notes: list[str]) -> None:
        self._notes = notes
        self._by_kind: dict[str, list[Manifest]] = defaultdict(list)
        for each in manifests:
            self._by_kind[each.kind].append(each)

    def __getitem__(self, kind: str) -> Sequence[Manifest]:
        return self._by_kind.get(kind, ())

    def decode(self, decoder: Callable[[bytes], R], origin: Manifest, body: Json) -> R:
        """A cluster's object that we cannot read gives a note. Its API may be newer than we are."""
        record = decoder(origin.encode(body))
        if record.problem:
            if not origin.is_stored:
                raise origin.error(record.problem)
            self._notes.append(f"{origin.origin}: {record.problem}")
        return record

    def records(self, kind: str, decoder: Callable[[bytes], R]) -> list[R]:
        return [self.decode(decoder, each, each.body) for each in self[kind]]
