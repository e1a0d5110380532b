"""All reservations, and the room that they leave to a requester.

Those of one class are summed in one ledger, so a view of the room costs the same for one plan as
for a thousand.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TypeAlias

from extender.core.api.records import Amounts, Pod, PodTerm, Shape
from extender.core.fit.caps import is_within
from extender.core.fit.free import Free, Unused
from extender.core.fit.ledger import Column, Ledger, Mask, add_at
from extender.core.fit.room import Room
from extender.core.fit.rules import takes, ties
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.precedence import PLANS, Purpose, Requester, ReservationClass
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.tenancy.books import Books

Counts: TypeAlias = Callable[[ReservationClass], bool]
"""Which classes of reservation a question takes into account."""

_Anywhere: TypeAlias = dict[tuple[ReservationClass, NodeSet], Counter[str]]


class Reservations:
    def __init__(self, room: Room, books: Books, reservations: Iterable[Reservation] = ()) -> None:
        self.version = 0
        self._room, self._books = room, books
        self._all: dict[Purpose, dict[str, Reservation]] = {purpose: {} for purpose in Purpose}
        self.by_holder: dict[str, dict[Purpose, Reservation]] = {}
        self._preempting: dict[str, set[str]] = {}
        self._terms: dict[tuple[str, Purpose], set[PodTerm]] = {}
        self._spreads: dict[tuple[str, Purpose], set[PodTerm]] = {}
        self.rebook()
        for each in reservations:
            self.add(each)

    def __bool__(self) -> bool:
        return bool(self.by_holder and (self._ledgers() or self._unused or self._quota))

    def __iter__(self) -> Iterator[Reservation]:
        return self.made_for(*self._all)

    def made_for(self, *purposes: Purpose) -> Iterator[Reservation]:
        return (each for purpose in purposes for each in self._all[purpose].values())

    def count(self, purpose: Purpose) -> int:
        return len(self._all[purpose])

    def holders_for(self, purpose: Purpose) -> Collection[str]:
        """It follows later changes."""
        return self._all[purpose].keys()

    def get(self, holder: str, purpose: Purpose) -> Reservation | None:
        return self._all[purpose].get(holder)

    def of(self, holder: str) -> list[Reservation]:
        made = self.by_holder.get(holder)
        return [made[each] for each in self._all if each in made] if made else []

    @property
    def has_terms(self) -> bool:
        return bool(self._terms)

    @property
    def has_spread(self) -> bool:
        return bool(self._spreads)

    def preempting_on(self, node: str) -> list[str]:
        return sorted(self._preempting.get(node, ()))

    def terms_of(self, reservation: Reservation) -> Collection[PodTerm]:
        """The anti-affinity terms of its pods."""
        return self._terms.get((reservation.holder, reservation.purpose), ())

    def ledgers(self, *purposes: Purpose) -> list[Ledger]:
        return [ledger for each, ledger in self._ledgers().items() if each.purpose in purposes]

    def pods(self, *purposes: Purpose) -> int:
        """How many have an assignment."""
        return sum(ledger.totals[POD_SLOTS] for ledger in self.ledgers(*purposes))

    @property
    def has_unused(self) -> bool:
        return bool(self._unused)

    def keep_unused(self, *purposes: Purpose) -> bool:
        """Whether any of these holds unused `minResources`."""
        return any(each.purpose in purposes for each, _ in self._unused)

    def add(self, reservation: Reservation) -> None:
        self._book(reservation, 1)
        self._all[reservation.purpose][reservation.holder] = reservation
        self.by_holder.setdefault(reservation.holder, {})[reservation.purpose] = reservation
        for node in _cleared_for(reservation):
            self._preempting.setdefault(node, set()).add(reservation.holder)
        relations = {each.shape.relations for each in reservation.assignments.values()}
        if not any(relations):
            return
        if terms := {term for each in filter(None, relations) for term in each.anti_affinity}:
            self._terms[reservation.holder, reservation.purpose] = terms
            for term in terms:
                self._room.neighbours.terms.add(term)
        spreads = {one.term for each in filter(None, relations) for one in each.spread}
        if spreads and reservation.purpose in (*PLANS, Purpose.PREEMPTION):
            self._spreads[reservation.holder, reservation.purpose] = spreads

    def remove(self, reservation: Reservation) -> None:
        self._book(reservation, -1)
        self._drop(reservation)

    def move(self, reservation: Reservation, assignments: Mapping[str, Assignment]) -> None:
        old = [reservation.assignments[uid] for uid in assignments]
        self._book_assignments(reservation.class_, assignments.values(), 1)
        self._book_assignments(reservation.class_, old, -1)
        reservation.reassign(assignments)

    def discard(self, holder: str) -> None:
        """Drop all of one holder's, trusting nothing that was booked for them."""
        for reservation in self.of(holder):
            self._drop(reservation)
        self.rebook()

    def rebook(self) -> None:
        self.version += 1
        self._rows_version = self._room.rows_version
        self._by_class: dict[ReservationClass, Ledger] = {}
        self._unused: _Anywhere = {}
        self._quota: _Anywhere = {}
        self._classes_in: dict[str, dict[ReservationClass, int]] = {}
        for reservation in self:
            self._book(reservation, 1)

    def classes(self, counts: Counts) -> frozenset[ReservationClass]:
        return frozenset(filter(counts, (*self._ledgers(), *(each for each, _ in self._unused))))

    def free(
        self,
        counts: Counts,
        lifting: Sequence[Reservation] = (),
        absent: Sequence[Reservation] = (),
    ) -> Free:
        """The room left by bound pods and by the reservations that count.

        Those in `lifting` do not count at all. Those in `absent` take their room, but no pod has
        an affinity or an anti-affinity to them.
        """
        taken = [ledger for each, ledger in self._ledgers().items() if counts(each)]
        free = self._room.free(taken, partial(self._present, counts, [*lifting, *absent]))
        unused: dict[NodeSet, Counter[str]] = {}
        for (each, node_set), amounts in self._unused.items():
            if counts(each):
                unused.setdefault(node_set, Counter()).update(amounts)
        for reservation in lifting:
            if counts(reservation.class_):
                for shape, rows in self._rows_by_shape(reservation.assignments.values()):
                    free.lift(shape, rows)
                if reservation.unused:
                    unused[reservation.unused_on] -= Counter(dict(reservation.unused))
        if unused:
            free.keep_free(Unused(on.nodes(free), left) for on, left in unused.items() if left)
        return free

    def total(
        self, queue: str, counts: Counts, pool: Mask | None, lifting: Sequence[Reservation] = ()
    ) -> Mapping[str, int]:
        """Of those in or below a team's queue. An amount is in a pool if all its nodes are."""
        ledgers, classes = self._ledgers(), self._classes_in.get(queue)
        if not classes:
            return {}
        total: Counter[str] = Counter()
        for class_ in filter(counts, classes):
            if ledger := ledgers.get(class_):
                total.update(ledger.totals if pool is None else ledger.totals_on(pool))
        for (class_, on), amounts in (*self._unused.items(), *self._quota.items()):
            if class_ in classes and counts(class_) and self._is_in(on, pool):
                total.update(amounts)
        for held in (each for each in lifting if each.class_ in classes and counts(each.class_)):
            for shape, rows in self._rows_by_shape(held.assignments.values()):
                pods = len(rows) if pool is None else int(pool[rows].sum())
                total.subtract({resource: amount * pods for resource, amount in takes(shape)})
            if (held.unused or held.quota) and self._is_in(held.unused_on, pool):
                total.subtract(dict(held.unused or held.quota))
        return total

    def repel(self, shape: Shape, counts: Counts, lifting: Sequence[Reservation]) -> Mask:
        """Where anti-affinity, on either side, forbids such a pod beside a reserved one."""
        nodes, neighbours = self._room.nodes, self._room.neighbours
        mask = ~nodes.everywhere()
        repelling = [tie for tie in ties(shape) if not tie.has_order]
        present = self._present(counts, lifting, with_held_room=True) if repelling else []
        for tie in repelling:
            if found := neighbours.among(tie.query, present):
                mask |= nodes.sharing_a_domain(tie.key, nodes.named(each.node for each in found))
        return mask

    def skewed_by(self, pod: Pod, counts: Counts, lifting: Sequence[Reservation]) -> Mask:
        """Where the pod would count against the spread of a gang that is about to start."""
        nodes = self._room.nodes
        mask = ~nodes.everywhere()
        for (holder, purpose), terms in self._spreads.items():
            held = self._all[purpose][holder]
            if counts(held.class_) and not any(each is held for each in lifting):
                for term in (t for t in terms if self._room.neighbours.selected(t, [pod])):
                    there = nodes.named(each.node for each in held.assignments.values())
                    mask |= nodes.sharing_a_domain(term.key, there)
        return mask

    def free_for(self, requester: Requester) -> Free:
        return self.free(lambda each: each.keeps_out(requester), self.of(requester.holder))

    def nodes(self, counts: Counts, lifting: Sequence[Reservation] = ()) -> Mask:
        """Where the reservations that count have an assignment, but for those in `lifting`."""
        pods = self._room.nodes.filled(0).copy()
        for each, ledger in self._ledgers().items():
            if counts(each):
                pods += ledger.columns[POD_SLOTS]
        for held in (each for each in lifting if counts(each.class_)):
            add_at(pods, self._room.nodes.rows([a.node for a in held.assignments.values()]), -1)
        return pods > 0

    def holders(self, requester: Requester, nodes: Mask) -> list[str]:
        """The titles of the oldest few that keep the requester off any of these nodes."""
        rivals = (each for each in self if each.holder != requester.holder)
        by_age = sorted(rivals, key=lambda each: (each.age, each.title))
        in_the_way = (
            each.title
            for each in by_age
            if each.class_.keeps_out(requester) and (self._where(each) & nodes).any()
        )
        return list(dict.fromkeys(islice(in_the_way, 3)))

    def _is_in(self, node_set: NodeSet, pool: Mask | None) -> bool:
        return pool is None or is_within(node_set.nodes(self._room.empty()), pool)

    def _drop(self, reservation: Reservation) -> None:
        del self._all[reservation.purpose][reservation.holder]
        made = self.by_holder[reservation.holder]
        del made[reservation.purpose]
        if not made:
            del self.by_holder[reservation.holder]
        for node in _cleared_for(reservation):
            self._preempting[node].remove(reservation.holder)
            if not self._preempting[node]:
                del self._preempting[node]
        self._spreads.pop((reservation.holder, reservation.purpose), None)
        for term in self._terms.pop((reservation.holder, reservation.purpose), ()):
            self._room.neighbours.terms.remove(term)

    def _present(
        self, counts: Counts, absent: Sequence[Reservation], with_held_room: bool
    ) -> list[Assignment]:
        gone = {(each.holder, each.purpose): each.assignments for each in absent}
        present: list[Assignment] = []
        for held in self if with_held_room else self.made_for(*PLANS):
            if counts(held.class_):
                if but := gone.get((held.holder, held.purpose)):
                    present += (each for uid, each in held.assignments.items() if uid not in but)
                else:
                    present += held.assignments.values()
        return present

    def _where(self, reservation: Reservation) -> Mask:
        assigned = self._room.nodes.named(each.node for each in reservation.assignments.values())
        return assigned | reservation.unused_on.nodes(self._room.empty())

    def _ledgers(self) -> dict[ReservationClass, Ledger]:
        if self._rows_version != self._room.rows_version:  # Nodes have come or gone.
            self.rebook()
        return self._by_class

    def _rows_by_shape(self, assignments: Iterable[Assignment]) -> list[tuple[Shape, Column]]:
        nodes: dict[Shape, list[str]] = {}
        for each in assignments:
            nodes.setdefault(each.shape, []).append(each.node)
        return [(shape, self._room.nodes.rows(names)) for shape, names in nodes.items()]

    def _book(self, reservation: Reservation, times: int) -> None:
        self._book_assignments(reservation.class_, reservation.assignments.values(), times)
        class_ = reservation.class_
        for queue in class_.share.path or ("",):
            classes = self._classes_in.setdefault(queue, {})
            classes[class_] = classes.get(class_, 0) + times
            if not classes[class_]:
                del classes[class_]
            if not classes:
                del self._classes_in[queue]
        if reservation.unused:
            _sum_up(self._unused, reservation, reservation.unused, times)
        if reservation.quota:
            _sum_up(self._quota, reservation, reservation.quota, times)

    def _book_assignments(
        self, class_: ReservationClass, assignments: Iterable[Assignment], times: int
    ) -> None:
        ledgers = self._ledgers()
        self.version += 1
        self._books.see_change(class_.share.path)
        ledger = ledgers.get(class_) or ledgers.setdefault(class_, Ledger(len(self._room.nodes)))
        for shape, rows in self._rows_by_shape(assignments):
            ledger.add_each(rows, takes(shape), times)
        if not ledger.columns:
            del ledgers[class_]


def _sum_up(sums: _Anywhere, reservation: Reservation, amounts: Amounts, times: int) -> None:
    key = (reservation.class_, reservation.unused_on)
    total = sums.setdefault(key, Counter())
    total += Counter({resource: amount * times for resource, amount in amounts})
    if not total:
        del sums[key]


def _cleared_for(reservation: Reservation) -> Collection[str]:
    is_preempting = reservation.purpose is Purpose.PREEMPTION
    return {each.node for each in reservation.assignments.values()} if is_preempting else ()
