"""All reservations, and the room that they leave to a requester.

Those of one class are summed in one ledger, so a view of the room costs the same for one plan as
for a thousand.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TypeAlias

from extender.core.api.records import Pod, PodTerm, Shape
from extender.core.fit.free import Free, Unused
from extender.core.fit.ledger import Column, Ledger, Mask
from extender.core.fit.room import Room
from extender.core.fit.rules import takes, ties
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.precedence import PLANS, Purpose, Requester, ReservationClass
from extender.core.reservations.reservation import Assignment, Reservation

Counts: TypeAlias = Callable[[ReservationClass], bool]
"""Which classes of reservation a question takes into account."""


class Reservations:
    def __init__(self, room: Room, reservations: Iterable[Reservation] = ()) -> None:
        self.version = 0
        self._room = room
        self._all: dict[Purpose, dict[str, Reservation]] = {purpose: {} for purpose in Purpose}
        self._terms: dict[tuple[str, Purpose], set[PodTerm]] = {}
        self._spreads: dict[tuple[str, Purpose], set[PodTerm]] = {}
        self.rebook()
        for each in reservations:
            self.add(each)

    def __bool__(self) -> bool:
        return bool(self._ledgers() or self._unused)

    def __iter__(self) -> Iterator[Reservation]:
        return self.made_for(*Purpose)

    def made_for(self, *purposes: Purpose) -> Iterator[Reservation]:
        return (each for purpose in purposes for each in self._all[purpose].values())

    def get(self, holder: str, purpose: Purpose) -> Reservation | None:
        return self._all[purpose].get(holder)

    def of(self, holder: str) -> list[Reservation]:
        return [made[holder] for made in self._all.values() if holder in made]

    @property
    def has_terms(self) -> bool:
        return bool(self._terms)

    @property
    def has_spread(self) -> bool:
        return bool(self._spreads)

    def terms_of(self, reservation: Reservation) -> Collection[PodTerm]:
        """The anti-affinity terms of its pods."""
        return self._terms.get((reservation.holder, reservation.purpose), ())

    def ledgers(self, *purposes: Purpose) -> list[Ledger]:
        return [ledger for each, ledger in self._ledgers().items() if each.purpose in purposes]

    def pods(self, *purposes: Purpose) -> int:
        """How many have an assignment."""
        return sum(ledger.totals[POD_SLOTS] for ledger in self.ledgers(*purposes))

    def keep_unused(self, *purposes: Purpose) -> bool:
        """Whether any of these holds unused `minResources`."""
        return any(each.purpose in purposes for each, _ in self._unused)

    def add(self, reservation: Reservation) -> None:
        self._book(reservation, 1)
        self._all[reservation.purpose][reservation.holder] = reservation
        relations = {each.shape.relations for each in reservation.assignments.values()}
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
        self._unused: dict[tuple[ReservationClass, NodeSet], Counter[str]] = {}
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
        taken = (ledger for each, ledger in self._ledgers().items() if counts(each))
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

    def nodes(self, counts: Counts) -> Mask:
        """Where the reservations that count have an assignment."""
        mask = ~self._room.nodes.everywhere()
        for each, ledger in self._ledgers().items():
            if counts(each):
                mask |= ledger.columns[POD_SLOTS] > 0
        return mask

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

    def _drop(self, reservation: Reservation) -> None:
        del self._all[reservation.purpose][reservation.holder]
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
        if reservation.unused:
            key = (reservation.class_, reservation.unused_on)
            total = self._unused.setdefault(key, Counter())
            total += Counter({resource: amount * times for resource, amount in reservation.unused})
            if not total:
                del self._unused[key]

    def _book_assignments(
        self, class_: ReservationClass, assignments: Iterable[Assignment], times: int
    ) -> None:
        ledgers = self._ledgers()
        self.version += 1
        ledger = ledgers.setdefault(class_, Ledger(len(self._room.nodes)))
        for shape, rows in self._rows_by_shape(assignments):
            ledger.add_each(rows, takes(shape), times)
        if not ledger.columns:
            del ledgers[class_]
