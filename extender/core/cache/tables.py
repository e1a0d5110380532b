"""The objects of one kind other than pods. A new kind needs nothing here."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Generic, TypeVar, get_args

from extender.core.api.records import Budget, Node, Pod, Readable, Record
from extender.core.fit.room import Room
from extender.core.fit.selectors import ByLabel, selects

R = TypeVar("R", bound=Record)


class Table(Generic[R]):
    def __init__(self) -> None:
        self._by_namespace: dict[str, dict[Hashable, R]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._by_namespace.values()))

    def get(self, namespace: str, name: Hashable) -> R | None:
        records = self._by_namespace.get(namespace)
        return None if records is None else records.get(name)

    def by_name(self, namespace: str) -> Mapping[Hashable, R]:
        return self._by_namespace.get(namespace, {})

    def in_namespace(self, namespace: str) -> Collection[R]:
        return self.by_name(namespace).values()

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


class BudgetTable(Table[Budget]):
    """A namespace may have a budget for each of hundreds of workloads."""

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[str, ByLabel[str]] = {}

    def over(self, pod: Pod) -> list[Budget]:
        filed, budgets = self._names.get(pod.namespace), self.by_name(pod.namespace)
        near = [budgets[name] for name in sorted(filed.near([pod.labels]))] if filed else ()
        return [b for b in near if b.selector is not None and selects(b.selector, pod.labels)]

    def put(self, record: Budget) -> None:
        if old := self.get(*record.address):
            self.delete(old)
        super().put(record)
        self._names.setdefault(record.namespace, ByLabel()).add(record.selector, record.name)

    def delete(self, record: Budget) -> None:
        super().delete(record)
        if filed := self._names.get(record.namespace):
            filed.remove(record.selector, record.name)
        if not filed:
            self._names.pop(record.namespace, None)


class Tables:
    def __init__(self, room: Room) -> None:
        self.budgets = BudgetTable()
        self._tables: dict[type, Table[Any]] = {kind: Table() for kind in get_args(Record)}
        self._tables |= {Node: NodeTable(room), Budget: self.budgets}
        del self._tables[Pod]

    def __getitem__(self, kind: type[R]) -> Table[R]:
        return self._tables[kind]

    def everything(self) -> list[Record]:
        return [record for table in self._tables.values() for record in table.everything()]

    def has_all(self, kinds: Iterable[type[Record]]) -> bool:
        """Whether an object of these kinds that is not here does not exist."""
        return all(self[Readable].get("", kind.__name__) for kind in kinds)
