"""What is charged to a queue, bound and reserved together, and what that leaves to a requester."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from extender.core.api.records import Amounts, Constraints
from extender.core.fit.caps import Cap, Caps, is_within
from extender.core.fit.ledger import Mask
from extender.core.fit.room import Room
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.displacement import NO_QUEUE, Rank, Share, may_displace
from extender.core.reservations.precedence import PLANS
from extender.core.reservations.reservation import Reservation
from extender.core.reservations.reservations import Counts, Reservations
from extender.core.tenancy.accounts import Account, is_counted
from extender.core.tenancy.books import Books
from extender.core.tenancy.tree import Branch, Path

_NEVER = -(2**62)
"""What is left of a cap that no eviction can ease."""


class Charges:
    def __init__(self, room: Room, books: Books, reservations: Reservations) -> None:
        self._room, self._books, self._reservations = room, books, reservations

    def reserved(
        self, branch: Branch, account: Account, counts: Counts, lifting: Sequence[Reservation] = ()
    ) -> Mapping[str, int]:
        pool = account.nodes(self._room.nodes)
        return self._reservations.total(branch.key, counts, pool, lifting)

    def use(self, branch: Branch, account: Account) -> Mapping[str, int]:
        """As it counts towards the guarantee and the share."""
        use = account.staying.copy()
        for name, amount in self.reserved(branch, account, lambda class_: class_.is_use).items():
            if amount and is_counted(name):
                use[name] = use.get(name, 0) + amount
        return use

    def limits(
        self, path: Path, at_most: Amounts, counts: Counts, lifting: Sequence[Reservation] = ()
    ) -> Caps | None:
        """Those that work in this queue could pass by taking so much."""
        found = []
        for branch, account in self._books.tree.at(path).limited:
            reserved = self.reserved(branch, account, counts, lifting)
            for resource, amount in at_most:
                if (limit := account.limit.get(resource)) is None:
                    continue
                terminating = account.terminating.get(resource, 0)
                left = (
                    limit
                    - account.staying.get(resource, 0)
                    - terminating
                    - reserved.get(resource, 0)
                )
                if left < amount:
                    nodes = account.nodes(self._room.nodes)
                    found.append(
                        (Cap(branch, account.pool, resource, limit, nodes, terminating), left)
                    )
        return Caps.of(found)

    def share(
        self,
        rank: Rank,
        wanted: Amounts,
        where: tuple[Constraints, ...],
        lifting: Sequence[Reservation] = (),
        given_back: Amounts = (),
    ) -> Share:
        """How far it stays within its guarantee, if its queues used so much less."""
        if not (path := rank.share.path):
            return NO_QUEUE
        lineage, depths = self._books.tree.at(path).lineage, list[int]()
        credit = dict(given_back)
        for depth in reversed(range(len(lineage))):
            # Room that it may take from a sibling queue must not cost it their parent's guarantee.
            counts = _counts_against(Rank(rank.priority, Share(path, tuple(depths))))
            branch = lineage[depth]
            is_within = self._is_within(branch, wanted, where, counts, lifting, credit)
            if is_within is False or (branch.fault and branch is lineage[-1]):
                break
            if is_within or depths:  # A queue that guarantees none of this goes by its parent's.
                depths.append(depth)
        return Share(path, tuple(depths))

    def guarantees(
        self, rank: Rank, at_most: Amounts, lifting: Sequence[Reservation]
    ) -> Caps | None:
        """The caps within which a layout is as guaranteed as this rank says."""
        lineage = self._books.tree.at(rank.share.path).lineage[min(rank.share.guaranteed) :]
        counts = _counts_against(rank)
        found = (
            each for one in lineage for each in self._guarantees(one, counts, at_most, lifting)
        )
        wanted = dict(at_most)
        return Caps.of([(cap, left) for cap, left in found if left < wanted[cap.resource]])

    def _is_within(
        self,
        branch: Branch,
        wanted: Amounts,
        where: tuple[Constraints, ...],
        counts: Counts,
        lifting: Sequence[Reservation],
        credit: Mapping[str, int],
    ) -> bool | None:
        """None if the queue guarantees none of it."""
        if branch.pools:
            caps = self._guarantees(branch, counts, wanted, lifting)
            caps = [(cap, left + credit.get(cap.resource, 0)) for cap, left in caps]
            return self._may_hold(caps, wanted, where) if caps else None
        account, found = branch.whole, None
        for resource, amount in wanted:
            if (size := account.guarantee.get(resource)) is not None:
                left = size - account.staying.get(resource, 0) + credit.get(resource, 0) - amount
                if left < 0 or left < self.reserved(branch, account, counts, lifting).get(
                    resource, 0
                ):
                    return False
                found = True
        return found

    def _guarantees(
        self, branch: Branch, counts: Counts, wanted: Amounts, lifting: Sequence[Reservation]
    ) -> list[tuple[Cap, int]]:
        found = []
        for resource, _ in wanted:
            for account, nodes in self._guarantors(branch, resource):
                size, reserved = (
                    account.guarantee[resource],
                    self.reserved(branch, account, counts, lifting),
                )
                left = size - account.staying.get(resource, 0) - reserved.get(resource, 0)
                found.append((Cap(branch, account.pool, resource, size, nodes), left))
        pools = [cap.nodes for cap, _ in found if cap.nodes is not None]
        if pools and len(pools) == len(found):
            elsewhere = ~np.logical_or.reduce(pools)
            resources = dict.fromkeys(cap.resource for cap, _ in found)
            found += [(Cap(branch, "", each, 0, elsewhere), _NEVER) for each in resources]
        return found

    def _guarantors(self, branch: Branch, resource: str) -> Iterator[tuple[Account, Mask | None]]:
        """`Branch.guarantor` for all nodes at once."""
        rest: Mask | None = None
        for account in branch.pools:
            if (
                resource in account.guarantee
                and (pool := account.nodes(self._room.nodes)) is not None
            ):
                yield account, pool if rest is None else pool & rest
                rest = ~pool if rest is None else rest & ~pool
        if resource in branch.whole.guarantee:
            yield branch.whole, rest

    def _may_hold(
        self, caps: Sequence[tuple[Cap, int]], wanted: Amounts, where: tuple[Constraints, ...]
    ) -> bool:
        amounts, pools = dict(wanted), [each for each in caps if each[0].nodes is not None]
        if any(cap.nodes is None and left < amounts[cap.resource] for cap, left in caps):
            return False
        if not pools:
            return True
        usable = NodeSet(where).nodes(self._room.empty())
        for resource in {cap.resource for cap, _ in pools}:
            masks = [
                (c.nodes, n) for c, n in pools if c.resource == resource and c.nodes is not None
            ]
            covered = np.logical_or.reduce([nodes for nodes, _ in masks])
            left = sum(max(n, 0) for nodes, n in masks if (nodes & usable).any())
            if left < amounts[resource] and (is_within(usable, covered) or not np.any(usable)):
                return False
        return True


def _counts_against(rank: Rank) -> Counts:
    """Its guarantee."""
    return lambda c: c.is_use and (c.purpose in PLANS or not may_displace(rank, c))
