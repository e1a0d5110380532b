"""The queue of gangs that have their quorum and wait for room.

Gangs that ask for the same form an equivalence class. If the first of a class does not fit, none
behind it does, so only the heads of classes are ever tried, however many gangs wait. The one
exception is a gang that ends soon enough to use held room.

Split gangs come first. The rest stand in one lane for each team's queue, and which lane goes next
is for `fair_order` to say. Without such queues there is one lane.
"""

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, islice, takewhile
from operator import attrgetter
from typing import TypeAlias

from msgspec.structs import replace

from extender.core.api.records import Tenant, Value
from extender.core.placement.demand import Demand
from extender.core.reservations.displacement import NO_QUEUE, Share
from extender.core.tenancy.tree import Path

Order: TypeAlias = tuple[bool, Path, int, int, float, str]

_order = attrgetter("order")


class Entry(Value, frozen=True):
    key: str
    """A gang's key, or the UID of an ordinary pod."""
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
    share: Share = NO_QUEUE
    """Its queue alone: whether it is within the guarantee changes with every pod."""
    tenant: Tenant = ("", "")
    is_asleep: bool = False
    """Its victims are leaving, and nothing has happened on its nodes."""
    pod_of: str | None = None
    """Of an ordinary pod: its gang, which has started, or ""."""

    @property
    def order(self) -> Order:
        lane = () if self.underway else self.share.path
        return (not self.underway, lane, -self.priority, self.age, self.quorum_at, self.key)

    @property
    def seniority(self) -> tuple[object, ...]:
        """Its order, were there only one lane."""
        return not self.underway, *self.order[2:]

    @property
    def equivalence_class(self) -> Hashable:
        if self.is_asleep:
            return self.demand, self.share
        # Its own reservations, or what kube-scheduler has shown it, give it a view of its own.
        if self.underway or self.holds_room or self.demand.unjudged:
            return self.key
        rights = self.priority, self.preempts, self.evicts_no_more
        return self.demand, rights, self.share, self.pod_of


class Queue:
    def __init__(
        self,
        entries: Iterable[Entry] = (),
        untried: Iterable[str] = (),
        on_change: Callable[[Path], None] = lambda _: None,
    ) -> None:
        """`on_change` hears of each team's queue in which an entry comes or goes."""
        self._on_change = on_change
        self.untried = set(untried)
        """Heads that must be tried even if no room has come free."""
        self.version = 0
        """Counts the gangs that are underway as they come and go."""
        self.changes = 0
        self._all = sorted(entries, key=_order)
        self._orders = [entry.order for entry in self._all]
        self._by_key = {entry.key: entry for entry in self._all}
        self._with_ties = {entry.key for entry in self._all if entry.demand.has_ties}
        self.waiting = Counter(key for entry in self._all for key in entry.share.path)
        """How many entries are in or below each team's queue."""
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
        changes = self.changes + (self._by_key.get(entry.key) != entry)
        self.remove(entry.key)
        self.changes = changes
        alike = self._classes.setdefault(entry.equivalence_class, [])
        self._by_key[entry.key] = entry
        self.version += entry.underway
        if entry.share.path:
            self._count(entry.share.path, 1)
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
        elif entry.lifetime:
            self.untried.add(alike[0].key)

    def remove(self, key: str) -> None:
        entry = self._by_key.pop(key, None)
        if entry is None:
            return
        self.changes += 1
        self.version += entry.underway
        if entry.share.path:
            self._count(entry.share.path, -1)
        self._with_ties.discard(key)
        position = self.position(entry)
        del self._all[position], self._orders[position]
        alike = self._classes[entry.equivalence_class]
        index = 0 if alike[0] is entry else bisect_left(alike, entry.order, key=_order)
        del alike[index]
        if index == 0:
            self._demote(entry)
            if alike:
                self._promote(alike[0])
            else:
                del self._classes[entry.equivalence_class]

    def position(self, entry: Entry) -> int:
        """Among all entries, lane after lane."""
        return bisect_left(self._orders, entry.order)

    def place(self, entry: Entry) -> int:
        """From 1, among the split gangs and those of its own lane."""
        ahead = self.position(entry)
        if entry.share.path and not entry.underway:
            ahead -= self._start_of(entry.share.path) - self._start_of(())
        return ahead + 1

    def before(self, entry: Entry) -> Iterator[Entry]:
        """Those that its place counts, the nearest first."""
        position = self.position(entry)
        if entry.share.path and not entry.underway:
            own = range(position - 1, self._start_of(entry.share.path) - 1, -1)
            return map(self._all.__getitem__, chain(own, reversed(range(self._start_of(())))))
        return map(self._all.__getitem__, reversed(range(position)))

    def lane(self, path: Path) -> list[Entry]:
        return self._all[self._start_of(path) : self._start_of((*path, ""))]

    def first_from(self, path: Path) -> Entry | None:
        """In that lane or one below it."""
        start = self._start_of(path)
        is_there = start < len(self._all) and self._all[start].share.path[: len(path)] == path
        return self._all[start] if is_there and (path or not self._all[start].share.path) else None

    def heads(self, after: tuple[object, ...] = ()) -> Iterator[Entry]:
        """In order, following the changes that are made meanwhile."""
        index = bisect_right(self._heads, after, key=_order) if after else 0
        while index < len(self._heads):
            head = self._heads[index]
            yield head
            is_unmoved = index < len(self._heads) and self._heads[index] is head
            index = index + 1 if is_unmoved else bisect_right(self._heads, head.order, key=_order)

    def is_head(self, entry: Entry) -> bool:
        return self._classes[entry.equivalence_class][0] is entry

    def next_within(self, entry: Entry, lifetime: float) -> Entry | None:
        """The first of its class that is behind it and declares no more than so long."""
        alike = self._classes.get(entry.equivalence_class, [])
        behind = islice(alike, bisect_right(alike, entry.order, key=_order), None)
        return next((each for each in behind if 0 < each.lifetime <= lifetime), None)

    def heads_in(self, path: Path, after: Order | None) -> Iterator[Entry]:
        return takewhile(lambda head: head.share.path == path, self.heads(after or (True, path)))

    def try_again(self, keys: Iterable[str]) -> None:
        for entry in filter(None, map(self._by_key.get, keys)):
            if entry.is_asleep:
                self.put(replace(entry, is_asleep=False))
            elif self.is_head(entry):
                self.untried.add(entry.key)

    def note_tried(self, key: str) -> None:
        self.untried.discard(key)

    def note_all_tried(self) -> None:
        self.untried.clear()

    def _start_of(self, path: Path) -> int:
        return bisect_left(self._orders, (True, path))

    def _count(self, path: Path, entries: int) -> None:
        self._on_change(path)
        for key in path:
            self.waiting[key] += entries
            if not self.waiting[key]:
                del self.waiting[key]

    def _promote(self, entry: Entry) -> None:
        insort(self._heads, entry, key=_order)
        self.untried.add(entry.key)

    def _demote(self, entry: Entry) -> None:
        del self._heads[bisect_left(self._heads, entry.order, key=_order)]
        self.untried.discard(entry.key)
