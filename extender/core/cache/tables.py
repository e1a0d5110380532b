"""The objects of one kind other than pods. A new kind needs nothing here."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any, Generic, TypeVar, get_args

from extender.core.api.records import Node, Pod, Readable, Record
from extender.core.fit.room import Room

R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    def __init__(self) -> None:
        self._by_namespace: dict[str, dict[Hashable, R]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._by_namespace.values()))

    def get(self, namespace: str, name: Hashable) -> R | None:
        records = self._by_namespace.get(namespace)
        return None if records is None else records.get(name)

    def in_namespace(self, namespace: str) -> Collection[R]:
        return self._by_namespace.get(namespace, {}).values()

    def everything(self) -> list[R]:
        return [each for records in self._by_namespace.values() for each in records.values()]

    def put(self, record: R) -> None:
        namespace, name = record.address
        self._by_namespace.setdefault(namespace, {})[name] = record

    def delete(self, record: R) -> None:
        namespace, name = record.address
        del self._by_namespace[namespace][name]
        if not self._by_namespace[namespace]:
            del self._by_namespace[namespace]


class NodeTable(Table[Node]):
    """Keeps the room's rows in step."""

    def __init__(self, room: Room) -> None:
        super().__init__()
        self._room = room

    def put(self, record: Node) -> None:
        super().put(record)
        self._room.put_node(record)

    def delete(self, record: Node) -> None:
        super().delete(record)
        self._room.remove_node(record.name)


class Tables:
    def __init__(self, room: Room) -> None:
        self._tables: dict[type, Table[Any]] = {
            kind: NodeTable(room) if kind is Node else Table()
            for kind in get_args(Record)
            if kind is not Pod
        }

    def __getitem__(self, kind: type[R]) -> Table[R]:
        return self._tables[kind]

    def everything(self) -> list[Record]:
        return [record for table in self._tables.values() for record in table.everything()]

    def has_all(self, kinds: Iterable[type[Record]]) -> bool:
        """Whether an object of these kinds that is not here does not exist."""
        return all(self[Readable].get("", kind.__name__) for kind in kinds)
