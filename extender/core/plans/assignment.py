"""A member of a planned gang meets kube-scheduler's offer, and the offer wins.

The member takes its own seat, or a like member's, or spare room, or the open seats are planned
anew around it. Only when its node is shown to be unusable is the plan given up.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from extender.core.api.records import Pod, Topology
from extender.core.api.settings import Placement
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.rules import needs
from extender.core.gangs import refusals
from extender.core.gangs.refusals import Refusal
from extender.core.placement.demand import Demand, Kind
from extender.core.placement.domains import beside
from extender.core.placement.place import fill
from extender.core.plans import offers, planning
from extender.core.plans.wakes import SAMPLE
from extender.core.reservations.reservations import Reservation, Seat
from extender.core.state.memory import Gang, Plan
from extender.core.state.state import State

# kube-scheduler may learn of freed room a moment after we do.
_GRACE = 0.25


class Seating:
    """One member's turn."""

    def __init__(self, state: State, gang: Gang, plan: Plan, pod: Pod) -> None:
        self.state, self.gang, self.plan, self.pod = state, gang, plan, pod
        self.census = state.census(gang.key)
        self.held = planning.planned(state, plan)
        self.seats = self.held.seats
        self.has_topology = gang.topology != Topology()

    @property
    def node(self) -> str:
        return self.seats[self.pod.uid].node

    def answer(self, offered: Sequence[str]) -> Sequence[str] | Refusal | None:
        """The nodes that the member may use, or why it must wait, or None to give the plan up."""
        uid, plan = self.pod.uid, self.plan
        plan.sent.discard(uid)
        if uid not in self.seats and not self.stand_in(offered):
            return refusals.beyond_minimum(self.gang.key)
        if self.state.settings.placement is Placement.SCHEDULER:
            choices = self._choices(offered)
            if len(choices) > 1:  # The bind call will tell which it took.
                return choices
        if not self.move_to(offered):
            if not self._is_unusable(offered):
                return self._recall()
            offers.note_not_offered(self.state, self.gang, self.pod, offered, [self.node])
            del plan.missed[uid]
            if not planning.replan(self.state, self.gang, plan, {uid: offered}):
                is_sample = not offers.is_complete(self.pod, offered)
                elsewhere = is_sample and planning.replan(self.state, self.gang, plan, {})
                return self._recall() if elsewhere else None
        plan.sent.add(uid)
        plan.missed.pop(uid, None)
        return [self.node]

    def stand_in(self, offered: Sequence[str]) -> bool:
        """A member beyond the minimum tries to take the place of a like one that has not come."""
        pod, seats, waiting = self.pod, self.seats, self.census.waiting_by_uid
        like = (
            uid
            for uid, seat in seats.items()
            if self.plan.is_open(uid) and seat.shape == pod.shape and waiting[uid].role == pod.role
        )
        other = next(like, None) if pod.uid in waiting else None
        if other is None:
            return False
        seats[pod.uid] = seats.pop(other)
        if self.move_to(offered):
            return True
        seats[other] = seats.pop(pod.uid)
        return False

    def move_to(self, offered: Sequence[str]) -> bool:
        """Get the member a seat on one of these nodes, keeping the rest of the plan possible."""
        uid, seats = self.pod.uid, self.seats
        if self.node in offered:
            return True
        on_offer = set(offered)
        for gang, held in chain([(self.gang, self.held)], self._like_plans(offered)):
            for other in self._swaps(gang, held, on_offer):
                seats[uid], held.seats[other] = held.seats[other], seats[uid]
                return True
        free, capacity = self._spare(offered)
        demand = Demand((Kind(self.pod.shape, 1),), 1)
        rows = fill(
            self.pod.shape, 1, free, capacity, planning.taste(self.state, self.gang, demand)
        )
        if len(rows):
            seat = Seat(self.state.nodes.names[rows[0]], self.pod.shape)
            planning.reseat(self.state, self.plan, {uid: seat})
            return True
        # A gang is not moved out of its best domain on the word of one offer.
        return not self.has_topology and planning.replan(
            self.state, self.gang, self.plan, {uid: offered}
        )

    def _swaps(self, gang: Gang, held: Reservation, offered: Collection[str]) -> Iterator[str]:
        """Open members of that gang that could trade seats with this one."""
        shape, node = self.pod.shape, self.node
        return (
            uid
            for uid, seat in held.seats.items()
            if seat.node in offered
            and gang.plan is not None
            and gang.plan.is_open(uid)
            and seat.shape == shape
            and node not in offers.ruled_out(gang, uid)
        )

    def _like_plans(self, offered: Sequence[str]) -> Iterator[tuple[Gang, Reservation]]:
        """Other gangs to which any seat is as good. A sample may have no room but theirs."""
        if len(offered) < SAMPLE or self.has_topology or self.held.owed:
            return
        reservations = self.state.reservations
        planned_nodes = reservations.nodes(lambda tier: tier == self.held.tier)
        if not planned_nodes[self.state.nodes.rows(offered)].any():
            return
        for held in reservations.made_for(self.held.tier.purpose):
            gang = self.state.gangs[held.holder]
            # A member that we have answered or woken may be on its way to its node.
            is_particular = gang.told or held.owed or gang.topology != Topology()
            if held is not self.held and held.tier == self.held.tier and not is_particular:
                yield gang, held

    def _spare(self, offered: Sequence[str]) -> tuple[Free, Column]:
        """Room on these nodes that nobody has a claim to, within the gang's domains."""
        state, pod, asker = self.state, self.pod, self.plan.asker
        own_seat = replace(self.held, seats={pod.uid: self.seats[pod.uid]}, owed=())
        free = state.reservations.free(lambda tier: planning.polite(asker, tier), [own_seat])
        usable = state.nodes.named(offered)
        if self.has_topology:
            anchors = [each.node for each in self.census.placed]
            anchors += [seat.node for seat in self.seats.values()]
            usable &= beside(self.census.topology, anchors, state.nodes)
        return free, free.capacity(pod.shape) * usable

    def _choices(self, offered: Sequence[str]) -> list[str]:
        free, capacity = self._spare(offered)
        for nodes, limit in free.allowances(needs(self.pod.shape)):
            if not limit:
                capacity[nodes] = 0
        choices = {self.node, *self.state.nodes.names_at(np.flatnonzero(capacity))}
        choices.update(
            self.seats[uid].node for uid in self._swaps(self.gang, self.held, set(offered))
        )
        return [node for node in offered if node in choices]

    def _is_unusable(self, offered: Sequence[str]) -> bool:
        """Absence from a sample proves nothing, unless the node was nominated: it goes first."""
        since = self.plan.missed.setdefault(self.pod.uid, self.state.now)
        was_tried = offers.is_complete(self.pod, offered) or self.pod.nominated == self.node
        return was_tried and self.state.now >= since + _GRACE

    def _recall(self) -> Refusal:
        # Not at once: kube-scheduler clears a nomination as it records this refusal.
        at = self.plan.recalls[self.pod.uid] = self.state.now + _GRACE
        self.state.timers.remind(self.gang.key, at)
        return refusals.not_offered(self.gang.key)
