"""Which team's lane goes next.

Level by level: first the queue that is furthest below its guarantee, then the one with the least
weighted dominant share of what is beyond the guarantees, now and in the past.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from extender.core.api.records import Amounts
from extender.core.fit.room import Room
from extender.core.fit.rules import is_device
from extender.core.queues.history import History, average_at
from extender.core.queues.queue import Queue
from extender.core.reservations.charges import Charges
from extender.core.tenancy.books import Books
from extender.core.tenancy.tree import Branch, Tree

_EPOCHS_A_HALF_LIFE = 100
"""Past use changes slowly, so it is read only so often."""


class Standing(NamedTuple):
    """Less goes first, field by field."""

    of_guarantee: float
    """How much of its guarantee it uses; 1 for all of it or more."""
    share: float
    """In the resources that some queue names."""
    share_of_any: float


_Ranked: TypeAlias = list[tuple[Standing, str]]


def beyond_guarantee(branch: Branch, use: Mapping[str, int]) -> Amounts:
    """In the resources by which shares are compared."""
    more = ((name, n - branch.deserved.get(name, 0)) for name, n in use.items() if _is_shared(name))
    return tuple(sorted(each for each in more if each[1] > 0))


class FairOrder:
    """It keeps only what it could work out again."""

    def __init__(
        self, room: Room, books: Books, charges: Charges, history: History, half_life: float
    ) -> None:
        self._room, self._books, self._charges = room, books, charges
        self._history, self._half_life = history, half_life
        self._as_of: tuple[Tree | None, float, Mapping[str, int], int] = None, 0.0, {}, 0
        self._stale: set[str] = set()
        self._standings: dict[str, Standing] = {}
        self._children: dict[Branch | None, _Ranked] = {}

    def standing(self, branch: Branch, now: float) -> Standing:
        use, deserved = self._charges.use(branch, branch.whole), branch.deserved
        part = max((use.get(name, 0) / n for name, n in deserved.items() if n), default=1.0)
        beyond = average_at(self._history.of(branch.key), self._epoch(now), self._half_life)
        for name, amount in beyond_guarantee(branch, use):
            beyond[name] = beyond.get(name, 0.0) + amount
        sizes, weight = self._room.size.totals, max(branch.record.weight, 1)
        shares = {name: n / sizes[name] / weight for name, n in beyond.items() if name in sizes}
        named = (share for name, share in shares.items() if name in self._books.tree.named)
        return Standing(min(part, 1.0), max(named, default=0.0), max(shares.values(), default=0.0))

    def lanes(self, queue: Queue, is_due: Callable[[Branch], bool], now: float) -> Iterator[Branch]:
        """Those in which somebody waits. It is good until the books change."""
        self._stale.update(self._books.take_changed())
        lane = self._books.tree.at(next((each.share.path for each in queue), ()))
        if lane.path and not lane.children and len(queue) == queue.waiting[lane.key]:
            return takewhile(is_due, lane.lineage)  # It has nobody to be compared with.
        self._refresh(now)
        return self._below(None, queue, is_due)

    def _below(
        self, parent: Branch | None, queue: Queue, is_due: Callable[[Branch], bool]
    ) -> Iterator[Branch]:
        tree = self._books.tree
        for _, equals in groupby(self._children.get(parent, ()), itemgetter(0)):
            branches = (tree.get(key) for _, key in equals if not key or key in queue.waiting)
            for branch in _oldest_first([b for b in branches if b and is_due(b)], queue):
                yield branch
                if branch.children:
                    yield from self._below(branch, queue, is_due)

    def _refresh(self, now: float) -> None:
        tree, changed, self._stale = self._books.tree, self._stale, set()
        as_of = tree, self._epoch(now), dict(self._room.size.totals), self._room.rows_version
        if as_of != self._as_of:
            self._as_of, self._standings, self._children = as_of, {}, {}
            changed = {each.key for each in tree.branches}
        for branch in filter(None, map(tree.get, changed)):
            siblings = self._children.setdefault(branch.parent, [])
            if (old := self._standings.get(branch.key)) is not None:
                del siblings[bisect_left(siblings, (old, branch.key))]
            self._standings[branch.key] = new = self.standing(branch, now)
            insort(siblings, (new, branch.key))

    def _epoch(self, now: float) -> float:
        return now - now % (self._half_life / _EPOCHS_A_HALF_LIFE) if self._half_life else 0.0


def _oldest_first(branches: Sequence[Branch], queue: Queue) -> Sequence[Branch]:
    def age(branch: Branch) -> tuple[int, float]:
        first = queue.first_from(branch.path)
        return (first.age, first.quorum_at) if first else (0, 0.0)

    return sorted(branches, key=age) if len(branches) > 1 else branches


def _is_shared(resource: str) -> bool:
    return resource in ("cpu", "memory") or is_device(resource)
