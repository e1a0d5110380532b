"""Room that is kept for somebody, and whom it is kept from.

Reservations that keep out the same askers are summed in one ledger, so a view of the room costs
the same for one plan as for a thousand.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from msgspec import Struct

from extender.core.api.records import Amounts, Shape, Value
from extender.core.fit.free import Debt, Free
from extender.core.fit.ledger import Column, Ledger, Mask
from extender.core.fit.node_set import Pool
from extender.core.fit.room import Room
from extender.core.fit.rules import POD_SLOTS, needs
from extender.core.reservations.precedence import Asker, Purpose, Tier


class Seat(Value, frozen=True):
    node: str
    shape: Shape


class Reservation(Struct, omit_defaults=True):
    """Which room it takes changes only through `Reservations`; whose seat is which may change."""

    holder: str
    title: str
    """The holder as messages name it."""
    tier: Tier
    age: int
    seats: dict[str, Seat] = {}
    """By pod UID."""
    owed: Amounts = ()
    pool: Pool = Pool()


class Reservations:
    def __init__(self, room: Room) -> None:
        self.version = 0
        self._room = room
        self._all: dict[Purpose, dict[str, Reservation]] = {purpose: {} for purpose in Purpose}
        self._ledgers: dict[Tier, Ledger] = {}
        self._debts: dict[tuple[Tier, Pool], Counter[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._ledgers or self._debts)

    def __iter__(self) -> Iterator[Reservation]:
        return self.made_for(*Purpose)

    def made_for(self, *purposes: Purpose) -> Iterator[Reservation]:
        return (each for purpose in purposes for each in self._all[purpose].values())

    def get(self, holder: str, purpose: Purpose) -> Reservation | None:
        return self._all[purpose].get(holder)

    def of(self, holder: str) -> list[Reservation]:
        return [made[holder] for made in self._all.values() if holder in made]

    def ledgers(self, *purposes: Purpose) -> list[Ledger]:
        return [ledger for tier, ledger in self._ledgers.items() if tier.purpose in purposes]

    def seats(self, *purposes: Purpose) -> int:
        return sum(ledger.totals[POD_SLOTS] for ledger in self.ledgers(*purposes))

    def owes(self, *purposes: Purpose) -> bool:
        return any(tier.purpose in purposes for tier, _ in self._debts)

    def add(self, reservation: Reservation) -> None:
        self._all[reservation.tier.purpose][reservation.holder] = reservation
        self._book(reservation, 1)

    def remove(self, reservation: Reservation) -> None:
        del self._all[reservation.tier.purpose][reservation.holder]
        self._book(reservation, -1)

    def reseat(self, reservation: Reservation, seats: Mapping[str, Seat]) -> None:
        old = [reservation.seats[uid] for uid in seats]
        reservation.seats.update(seats)
        self._book_seats(reservation.tier, seats.values(), 1)
        self._book_seats(reservation.tier, old, -1)

    def rebook(self) -> None:
        """Follow the rows after nodes have come or gone."""
        self._ledgers.clear()
        for reservation in self:
            self._book_seats(reservation.tier, reservation.seats.values(), 1)

    def tiers(self, counts: Callable[[Tier], bool]) -> frozenset[Tier]:
        return frozenset(filter(counts, (*self._ledgers, *(tier for tier, _ in self._debts))))

    def free(self, counts: Callable[[Tier], bool], lifting: Iterable[Reservation] = ()) -> Free:
        """The room left by tenants and by reservations of the tiers that count, but for some."""
        room = self._room
        taken = [ledger for tier, ledger in self._ledgers.items() if counts(tier)]
        free = Free(room.nodes, room.size, [room.used, *taken])
        owed: dict[Pool, Counter[str]] = {}
        for (tier, pool), amounts in self._debts.items():
            if counts(tier):
                owed.setdefault(pool, Counter()).update(amounts)
        for reservation in lifting:
            if counts(reservation.tier):
                for shape, rows in self.rows_by_shape(reservation.seats.values()):
                    free.take(shape, rows, -1)
                if reservation.owed:
                    owed[reservation.pool] -= Counter(dict(reservation.owed))
        debts = (Debt(pool.nodes(free), amounts) for pool, amounts in owed.items() if amounts)
        free.debts = sorted(debts, key=lambda debt: debt.nodes.tobytes())
        return free

    def free_for(self, asker: Asker) -> Free:
        return self.free(lambda tier: tier.keeps_out(asker), self.of(asker.holder))

    def nodes(self, counts: Callable[[Tier], bool]) -> Mask:
        """Where the tiers that count have a seat."""
        mask = ~self._room.nodes.everywhere()
        for tier, ledger in self._ledgers.items():
            if counts(tier):
                mask |= ledger.columns[POD_SLOTS] > 0
        return mask

    def holders(self, asker: Asker, nodes: Mask) -> list[str]:
        """The titles of the oldest few that keep the asker off any of these nodes."""
        rivals = (each for each in self if each.holder != asker.holder)
        by_age = sorted(rivals, key=lambda each: (each.age, each.title))
        in_the_way = (
            each.title
            for each in by_age
            if each.tier.keeps_out(asker) and (self.where(each) & nodes).any()
        )
        return list(dict.fromkeys(islice(in_the_way, 3)))

    def where(self, reservation: Reservation) -> Mask:
        seated = self._room.nodes.named(seat.node for seat in reservation.seats.values())
        return seated | reservation.pool.nodes(self._room.empty())

    def rows_by_shape(self, seats: Iterable[Seat]) -> list[tuple[Shape, Column]]:
        nodes: dict[Shape, list[str]] = {}
        for seat in seats:
            nodes.setdefault(seat.shape, []).append(seat.node)
        return [(shape, self._room.nodes.rows(names)) for shape, names in nodes.items()]

    def _book(self, reservation: Reservation, times: int) -> None:
        self._book_seats(reservation.tier, reservation.seats.values(), times)
        if reservation.owed:
            key = (reservation.tier, reservation.pool)
            debt = self._debts.setdefault(key, Counter())
            debt += Counter({resource: amount * times for resource, amount in reservation.owed})
            if not debt:
                del self._debts[key]

    def _book_seats(self, tier: Tier, seats: Iterable[Seat], times: int) -> None:
        self.version += 1
        ledger = self._ledgers.setdefault(tier, Ledger(len(self._room.nodes)))
        for shape, rows in self.rows_by_shape(seats):
            ledger.add_each(rows, needs(shape), times)
        if not ledger.columns:
            del self._ledgers[tier]
