"""The queue of gangs that have their quorum and wait for room.

Gangs that ask for the same form an equivalence class. If the first of a class does not fit, none
behind it does, so only the heads of classes are ever tried, however many gangs wait.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter

from extender.core.api.records import Value
from extender.core.placement.demand import Demand

_order = attrgetter("order")


class Entry(Value, frozen=True):
    key: str
    demand: Demand
    priority: int
    age: int
    quorum_at: float
    underway: bool = False
    """It has members bound, which idle until the rest is."""
    preempts: bool = True
    lifetime: int = 0
    """The longest that a member may run; 0 if one has no limit."""
    holds_room: bool = False
    evicts_no_more: bool = False

    @property
    def order(self) -> tuple[bool, int, int, float, str]:
        return (not self.underway, -self.priority, self.age, self.quorum_at, self.key)

    @property
    def equivalence_class(self) -> Hashable:
        # Its own reservations, or what kube-scheduler has shown it, give it a view of its own.
        if self.underway or self.holds_room or self.demand.unjudged:
            return self.key
        return (self.demand, self.priority, self.preempts, self.evicts_no_more, self.lifetime)


class Queue:
    def __init__(self, entries: Iterable[Entry] = (), untried: Iterable[str] = ()) -> None:
        self.untried = set(untried)
        """Heads that must be tried even if no room has come free."""
        self._all = sorted(entries, key=_order)
        self._orders = [entry.order for entry in self._all]
        self._by_key = {entry.key: entry for entry in self._all}
        self._with_ties = {entry.key for entry in self._all if entry.demand.has_ties}
        self._classes: dict[Hashable, list[Entry]] = {}
        for entry in self._all:
            self._classes.setdefault(entry.equivalence_class, []).append(entry)
        self._heads = [alike[0] for alike in self._classes.values()]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    @property
    def has_ties(self) -> bool:
        """Whether some gang's fit depends on who is in a domain, and not only on room."""
        return bool(self._with_ties)

    def get(self, key: str) -> Entry | None:
        return self._by_key.get(key)

    def put(self, entry: Entry) -> None:
        self.remove(entry.key)
        alike = self._classes.setdefault(entry.equivalence_class, [])
        self._by_key[entry.key] = entry
        if entry.demand.has_ties:
            self._with_ties.add(entry.key)
        position = self.position(entry)
        self._all.insert(position, entry)
        self._orders.insert(position, entry.order)
        insort(alike, entry, key=_order)
        if alike[0] is entry:
            if len(alike) > 1:
                self._demote(alike[1])
            self._promote(entry)

    def remove(self, key: str) -> None:
        entry = self._by_key.pop(key, None)
        if entry is None:
            return
        self._with_ties.discard(key)
        position = self.position(entry)
        del self._all[position], self._orders[position]
        alike = self._classes[entry.equivalence_class]
        index = bisect_left(alike, entry.order, key=_order)
        del alike[index]
        if index == 0:
            self._demote(entry)
            if alike:
                self._promote(alike[0])
            else:
                del self._classes[entry.equivalence_class]

    def position(self, entry: Entry) -> int:
        """How many gangs are ahead."""
        return bisect_left(self._orders, entry.order)

    def ahead_of(self, entry: Entry, most: int) -> list[Entry]:
        """The nearest few, in order."""
        position = self.position(entry)
        return self._all[max(position - most, 0) : position]

    def heads(self) -> Iterator[Entry]:
        """In order, following the changes that are made meanwhile."""
        index = 0
        while index < len(self._heads):
            head = self._heads[index]
            yield head
            is_unmoved = index < len(self._heads) and self._heads[index] is head
            index = index + 1 if is_unmoved else bisect_right(self._heads, head.order, key=_order)

    def try_again(self, keys: Iterable[str]) -> None:
        self.untried.update(keys)

    def note_all_tried(self) -> None:
        self.untried.clear()

    def _promote(self, entry: Entry) -> None:
        insort(self._heads, entry, key=_order)
        self.untried.add(entry.key)

    def _demote(self, entry: Entry) -> None:
        del self._heads[bisect_left(self._heads, entry.order, key=_order)]
        self.untried.discard(entry.key)
