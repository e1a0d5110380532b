"""Pods that need no plan: those in no gang, and members of a gang that has started.

kube-scheduler has judged their fit. We keep them only from what it cannot see: reservations, their
queue's limits and the gang's required topology. A pod that is not ours is held only to the limits.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod, Shape
from extender.core.fit.caps import Caps
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import takes, ties
from extender.core.fit.shortage import Lack, part_taken
from extender.core.fit.situations import situated
from extender.core.gangs import refusals
from extender.core.gangs.refusal import Refusal
from extender.core.holds.limits import Limits
from extender.core.placement.level import Level
from extender.core.plans import extra_slices
from extender.core.reservations.displacement import NO_QUEUE, are_peers
from extender.core.reservations.precedence import Purpose, Requester, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State


class Bounds:
    """Where one such pod must not go. It is false if the pod may go anywhere."""

    def __init__(self, state: State, pod: Pod) -> None:
        self.pod = pod
        self._state = state
        self._key = key = gang_keys(pod)[0] if pod.memberships else ""
        own = state.reservations.get(key, Purpose.MIN_RESOURCES) if key else None
        self._paid_for = own.unused if own else ()
        is_executor = bool(key) and pod.owner is not None and pod.owner.kind == "Pod"
        underway = is_executor or bool(own and part_taken(pod.shape, dict(own.unused)))
        ends = state.now + seconds if (seconds := pod.run_time) else None
        self._limits = Limits(state, pod, own) if state.books.are_kept else None
        share = self._limits.share() if self._limits else NO_QUEUE
        self.requester = Requester(
            pod.uid, pod.priority, pod.created, False, underway, ends, False, share
        )
        self._levels = required_levels(state, pod) if key else []
        self._required = self._levels[-1].required if self._levels else ""

    def __bool__(self) -> bool:
        is_bound = self._required or (self._limits and self._limits.apply)
        return bool(is_bound or (self._state.reservations and self._state.is_ours(self.pod)))

    @property
    def has_room_kept(self) -> bool:
        """By its gang's `minResources`."""
        return bool(part_taken(self.pod.shape, dict(self._paid_for)))

    @cached_property
    def shape(self) -> Shape:
        return situated(self._state.room.neighbours, self.pod)

    def view(self) -> Free:
        free = self._state.reservations.free(self._keeps_out, self._lifted())
        free.cap(self._caps)
        return free

    def barred(self, free: Free) -> Mask:
        if self._limits and self._limits.objection:
            return free.nodes.everywhere()
        own = self._state.reservations.of(self.pod.uid)
        barred = self._state.reservations.nodes(self._keeps_out, own)
        if barred.any():
            barred &= free.space(self.pod.shape) == 0
        if self.pod.shape.relations or self._state.reservations.has_terms:
            barred |= self._state.reservations.repel(self.shape, self._keeps_out, self._lifted())
        if self._state.reservations.has_spread:
            barred |= self._state.reservations.skewed_by(self.pod, self._keeps_out, self._lifted())
        if pooled := free.shared_pools(self.pod.shape):
            unreserved = self._state.room.free()
            for resource, amount in part_taken(self.pod.shape, pooled):
                left = free.left(resource)
                barred |= (left < amount) & (left < unreserved.left(resource))
        if self.pod.uses:
            barred |= self._taken_back(free)
        if free.has_allowances:
            barred |= free.exhausted(self.pod.shape, self._paid_for)
        if self._required:
            barred |= ~self.in_domain()
            barred |= self._too_small(free, barred)
        return barred

    def passing(self, offered: Sequence[str]) -> Sequence[str]:
        if not self:
            return offered
        if self._limits and self._limits.apply:
            if self._is_stopped:
                return []
            # What is bound to a node that we do not know would be charged to nobody.
            offered = self._state.nodes.known(offered)
        if not (self._caps or self._required or self._state.reservations):
            return offered
        barred = self.barred(self.view())
        if not barred.any():
            return offered
        names = set(self._state.nodes.names_at(np.flatnonzero(barred)))
        return [node for node in offered if node not in names]

    def usable(self) -> Mask:
        """The nodes that have room for the pod and would pass."""

        def work_out() -> Mask:
            free = self.view()
            return (free.capacity(self.shape) > 0) & ~self.barred(free)

        if self._is_stopped:
            return ~self._state.nodes.everywhere()
        has_spread = self._state.reservations.has_spread
        if self._required or ties(self.shape) or self.pod.uses or has_spread or self._caps:
            return work_out()
        classes = self._state.reservations.classes(self._keeps_out)
        lifted = tuple((each.holder, each.purpose) for each in self._lifted())
        return self._state.worked_out((self.shape, self._paid_for, classes, lifted), work_out)

    def refusal(self, offered: Sequence[str]) -> Refusal:
        if self._limits and self._limits.objection:
            return refusals.wrong_queue(None, self._limits.objection)
        for cap, pods in self._caps.allowances(self.pod.shape) if self._caps else ():
            if not pods and (cap.nodes is None or cap.nodes[self._state.nodes.rows(offered)].any()):
                return refusals.over_limit(None, cap)
        nodes = self._state.nodes.named(offered)
        if self._required:
            nodes &= self.in_domain()
            if not nodes.any():
                return refusals.outside_domain(self._key, self._required)
        return refusals.reserved(self._state.reservations.holders(self.requester, nodes))

    @cached_property
    def _caps(self) -> Caps | None:
        return self._limits.caps(self.requester) if self._limits else None

    @property
    def _is_stopped(self) -> bool:
        """By its queue, on every node."""
        is_over = self._caps and any(self._caps.passed_by(takes(self.pod.shape)))
        return bool(is_over or (self._limits and self._limits.objection))

    def _taken_back(self, free: Free) -> Mask:
        """Where its claim has devices from an earlier pod, and a reservation waits for them."""
        state, nodes = self._state, ~free.nodes.everywhere()
        for each in state.cluster.stand_ins_of([self.pod]):
            if each.terminating and (row := state.nodes.row(each.node)) is not None:
                nodes[row] |= bool(Lack.of_those_in([each.shape], free, row))
        return nodes

    def _keeps_out(self, class_: ReservationClass) -> bool:
        return class_.keeps_out(self.requester) and self._state.is_ours(self.pod)

    def _lifted(self) -> list[Reservation]:
        """Its own nomination and, if it has waited long, the plans of gangs that came after it.

        Gangs are planned the moment room comes free, so a stream of them would starve it. One in a
        team's queue has its turn among them instead.
        """
        state, pod = self._state, self.pod
        lifted, after = state.reservations.of(pod.uid), state.settings.reserve_after
        is_starved = (
            pod.refusal is not None and after is not None and state.now >= pod.created + after
        )
        if is_starved and not self.requester.share.path:
            plans = state.reservations.made_for(Purpose.PLAN)
            state.meter.spend(state.reservations.count(Purpose.PLAN))
            lifted += [
                p for p in plans if are_peers(p.class_, self.requester) and p.age > pod.created
            ]
        return lifted

    def _too_small(self, free: Free, barred: Mask) -> Mask | bool:
        """The first of a slice decides where the rest must go, so they should fit there."""
        if not (size := len(extra_slices.starting_with(self._state, self.pod))):
            return False
        of_row = free.nodes.by_label(self._required).of_row
        for view in free, self._state.room.empty():  # Now or, failing that, ever.
            room = np.bincount(of_row, view.capacity(self.shape) * ~barred)
            small: Mask = (room < size)[of_row]
            if not small.all():
                return small
        return False

    def in_domain(self) -> Mask:
        nodes = self._state.nodes
        mask: Mask = np.logical_and.reduce([each.permitted(nodes) for each in self._levels])
        return mask


def required_levels(state: State, member: Pod) -> list[Level]:
    """The domains that it has to join, the widest first."""
    key = gang_keys(member)[0]
    summary = state.gangs[key].summary
    if not (summary.is_divided or summary.topology.required):
        return []
    network = state.members.network(state.members(key), member)
    return [each for each in network.levels_of(member) if each.required] if network else []
