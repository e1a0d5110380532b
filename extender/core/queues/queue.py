"""The line of gangs that have their quorum and wait for room.

Gangs that ask for the same form a lane. If the first of a lane does not fit, none behind it does,
so only the heads of lanes are ever tried, however many gangs wait.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter
from typing import TypeAlias

from extender.core.api.records import Value
from extender.core.placement.demand import Demand

Rank: TypeAlias = tuple[bool, int, int, float, str]

_rank = attrgetter("rank")


class Entry(Value, frozen=True):
    key: str
    demand: Demand
    priority: int
    age: int
    complete_at: float
    split: bool = False
    """Left below its minimum with members bound."""
    preempts: bool = True
    lifetime: int = 0
    """The longest that a member may run; 0 if one has no limit."""
    holds_room: bool = False
    evicts_no_more: bool = False

    @property
    def rank(self) -> Rank:
        return (not self.split, -self.priority, self.age, self.complete_at, self.key)

    @property
    def lane(self) -> Hashable:
        if self.split or self.holds_room:  # Its own reservations give it a view of its own.
            return self.key
        return (self.demand, self.priority, self.preempts, self.evicts_no_more, self.lifetime)


class Line:
    def __init__(self, entries: Iterable[Entry], untried: set[str]) -> None:
        self.untried = untried
        """Heads that must be tried even if no room has come free."""
        self._all = sorted(entries, key=_rank)
        self._lanes: dict[Hashable, list[Entry]] = {}
        for entry in self._all:
            self._lanes.setdefault(entry.lane, []).append(entry)
        self._heads = [lane[0] for lane in self._lanes.values()]

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def add(self, entry: Entry) -> None:
        insort(self._all, entry, key=_rank)
        lane = self._lanes.setdefault(entry.lane, [])
        insort(lane, entry, key=_rank)
        if lane[0] is entry:
            if len(lane) > 1:
                self._demote(lane[1])
            self._promote(entry)

    def remove(self, entry: Entry) -> None:
        del self._all[self.position(entry)]
        lane = self._lanes[entry.lane]
        index = bisect_left(lane, entry.rank, key=_rank)
        del lane[index]
        if index == 0:
            self._demote(entry)
            if lane:
                self._promote(lane[0])
            else:
                del self._lanes[entry.lane]

    def position(self, entry: Entry) -> int:
        """How many gangs are ahead."""
        return bisect_left(self._all, entry.rank, key=_rank)

    def before(self, entry: Entry) -> Entry | None:
        position = self.position(entry)
        return self._all[position - 1] if position else None

    def heads(self) -> Iterator[Entry]:
        """In order, following the changes that are made meanwhile."""
        index = 0
        while index < len(self._heads):
            head = self._heads[index]
            yield head
            index = bisect_right(self._heads, head.rank, key=_rank)

    def _promote(self, entry: Entry) -> None:
        insort(self._heads, entry, key=_rank)
        self.untried.add(entry.key)

    def _demote(self, entry: Entry) -> None:
        del self._heads[bisect_left(self._heads, entry.rank, key=_rank)]
        self.untried.discard(entry.key)
