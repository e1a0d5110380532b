"""Pods that need no plan: those in no gang, and members of a gang that has started.

kube-scheduler has judged their fit. We keep them only from what it cannot see: reservations and
the gang's required topology.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import ties
from extender.core.fit.shortage import Lack, part_taken
from extender.core.fit.situations import situated
from extender.core.gangs import refusals
from extender.core.gangs.refusal import Refusal
from extender.core.placement.level import Level
from extender.core.reservations.displacement import are_peers
from extender.core.reservations.precedence import Purpose, Requester, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State


class Bounds:
    """Where one such pod must not go. It is false if the pod may go anywhere."""

    def __init__(self, state: State, pod: Pod) -> None:
        self.pod = pod
        self._state = state
        self._key = key = next(iter(gang_keys(pod)), "")
        own = state.reservations.get(key, Purpose.MIN_RESOURCES)
        self._paid_for = own.unused if own else ()
        is_executor = bool(key) and pod.owner is not None and pod.owner.kind == "Pod"
        underway = is_executor or bool(own and part_taken(pod.shape, dict(own.unused)))
        ends = state.now + pod.lifetime if pod.lifetime else None
        self._requester = Requester(pod.uid, pod.priority, pod.created, False, underway, ends)
        self._required = state.gangs[key].summary.topology.required if key else ""

    def __bool__(self) -> bool:
        return bool(self._state.reservations or self._required)

    @cached_property
    def shape(self) -> Shape:
        return situated(self._state.room.neighbours, self.pod)

    def view(self) -> Free:
        return self._state.reservations.free(self._keeps_out, self._lifted())

    def barred(self, free: Free) -> Mask:
        barred = self._state.reservations.nodes(self._keeps_out)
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
        if free.unused:
            barred |= free.exhausted(self.pod.shape, self._paid_for)
        return barred | ~self._in_domain() if self._required else barred

    def passing(self, offered: Sequence[str]) -> Sequence[str]:
        if not self:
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

        has_spread = self._state.reservations.has_spread
        if self._required or self._lifted() or ties(self.shape) or self.pod.uses or has_spread:
            return work_out()
        classes = self._state.reservations.classes(self._keeps_out)
        return self._state.worked_out((self.shape, self._paid_for, classes), work_out)

    def refusal(self, offered: Sequence[str]) -> Refusal:
        nodes = self._state.nodes.named(offered)
        if self._required:
            nodes &= self._in_domain()
            if not nodes.any():
                return refusals.outside_domain(self._key, self._required)
        return refusals.reserved(self._state.reservations.holders(self._requester, nodes))

    def _taken_back(self, free: Free) -> Mask:
        """Where its claim has devices from an earlier pod, and a reservation waits for them."""
        state, nodes = self._state, ~free.nodes.everywhere()
        for each in state.cluster.stand_ins_of([self.pod]):
            if each.terminating and (row := state.nodes.row(each.node)) is not None:
                nodes[row] |= bool(Lack.of_those_in([each.shape], free, row))
        return nodes

    def _keeps_out(self, class_: ReservationClass) -> bool:
        return class_.keeps_out(self._requester)

    def _lifted(self) -> list[Reservation]:
        """Its own nomination and, if it has waited long, the plans of gangs that came after it.

        Gangs are planned the moment room comes free, so a stream of them would starve it.
        """
        state, pod = self._state, self.pod
        lifted, after = state.reservations.of(pod.uid), state.settings.reserve_after
        if pod.refusal is not None and after is not None and state.now >= pod.created + after:
            plans = state.reservations.made_for(Purpose.PLAN)
            lifted += [p for p in plans if are_peers(p.class_, pod) and p.age > pod.created]
        return lifted

    def _in_domain(self) -> Mask:
        anchors = tuple(set(self._state.cluster.nodes_of(self._key)))
        return Level(self._required, anchors=anchors).permitted(self._state.nodes)
