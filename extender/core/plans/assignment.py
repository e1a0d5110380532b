"""A member of a planned gang meets kube-scheduler's offer, and the offer wins.

The member takes its own assignment, or a like member's, or spare room, or the open members are
planned anew around it. Only when its node is shown to be unusable is the plan given up.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from extender.core.api.records import Pod
from extender.core.api.settings import Placement
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.plan import Plan
from extender.core.gangs.refusal import Refusal
from extender.core.placement.level import Level
from extender.core.plans import offers, planning
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.state.state import State

# kube-scheduler may learn of freed room a moment after we do.
_GRACE = 0.25


class Passed(NamedTuple):
    nodes: Sequence[str]


class Unusable:
    """No node that kube-scheduler offers leaves the plan possible."""


class Turn:
    """Of one member."""

    def __init__(self, state: State, gang: Gang, plan: Plan, pod: Pod) -> None:
        self._state, self._gang, self._plan, self._pod = state, gang, plan, pod
        self._members = state.members(gang.key)
        self._held = state.planned(plan)
        self._assignments = self._held.assignments
        self._has_topology = bool(Level.of(gang.summary.topology))

    def answer(self, offered: Sequence[str]) -> Passed | Refusal | Unusable:
        state, gang, plan, uid = self._state, self._gang, self._plan, self._pod.uid
        if not self.join(offered):
            return refusals.beyond_minimum(gang.key)
        if state.settings.placement is Placement.SCHEDULER:
            choices = self._choices(offered)
            if len(choices) > 1:  # The bind call will tell which it took.
                return Passed(choices)
        if not self.move_to(offered):
            if not self._is_shown_unusable(offered):
                return self._recall()
            offers.note_not_offered(state, gang, self._pod, offered, [self._node])
            plan.stragglers.forget_miss(uid)
            if not planning.replan(state, gang, plan, {uid: offered}):
                is_sample = not offers.is_complete(self._pod, offered)
                elsewhere = is_sample and planning.replan(state, gang, plan, {})
                return self._recall() if elsewhere else Unusable()
        plan.send(uid)
        return Passed([self._node])

    def join(self, offered: Sequence[str]) -> bool:
        """A member beyond the minimum may take the place of a like one that has not come."""
        pod, waiting = self._pod, self._members.waiting_by_uid
        self._plan.reopen(pod.uid)
        if pod.uid in self._assignments:
            return True
        like = (
            uid
            for uid, each in self._assignments.items()
            if self._plan.is_open(uid) and each.shape == pod.shape and waiting[uid].role == pod.role
        )
        other = next(like, None) if pod.uid in waiting else None
        if other is None:
            return False
        self._held.hand_over(other, pod.uid)
        if self.move_to(offered):
            return True
        self._held.hand_over(pod.uid, other)
        return False

    def move_to(self, offered: Sequence[str]) -> bool:
        """Assign the member to one of these nodes, keeping the rest of the plan possible."""
        state, pod = self._state, self._pod
        if self._node in offered:
            return True
        on_offer = set(offered)
        for gang, held in chain([(self._gang, self._held)], self._like_plans(offered)):
            for other in self._traders(gang, held, on_offer):
                self._held.trade(pod.uid, held, other)
                return True
        strategy = planning.strategy(state.settings, self._gang, bool(pod.shape.unjudged))
        for node in state.nodes.names_at(strategy.fill(pod.shape, 1, *self._spare(offered))):
            planning.move(state, self._plan, {pod.uid: Assignment(node, pod.shape)})
            return True
        # A gang is not moved out of its best domain on the word of one offer.
        return not self._has_topology and planning.replan(
            state, self._gang, self._plan, {pod.uid: offered}
        )

    @property
    def _node(self) -> str:
        return self._assignments[self._pod.uid].node

    def _traders(self, gang: Gang, held: Reservation, offered: Collection[str]) -> Iterator[str]:
        """Open members of that gang that could trade assignments with this one."""
        shape, node = self._pod.shape, self._node
        return (
            uid
            for uid, each in held.assignments.items()
            if each.node in offered
            and gang.plan is not None
            and gang.plan.is_open(uid)
            and each.shape == shape
            and node not in gang.lessons.nodes_ruled_out(uid)
        )

    def _like_plans(self, offered: Sequence[str]) -> Iterator[tuple[Gang, Reservation]]:
        """Other gangs to which any node is as good. A sample may have no room but theirs."""
        state, own = self._state, self._held
        if len(offered) < offers.SAMPLE or self._has_topology or own.unused:
            return
        planned_nodes = state.reservations.nodes(lambda class_: class_ == own.class_)
        if not planned_nodes[state.nodes.rows(offered)].any():
            return
        for held in state.reservations.made_for(own.purpose):
            gang = state.gangs[held.holder]
            # A member that we have answered or woken may be on its way to its node.
            is_particular = gang.told.anybody or held.unused or Level.of(gang.summary.topology)
            if held is not own and held.class_ == own.class_ and not is_particular:
                yield gang, held

    def _spare(self, offered: Sequence[str]) -> tuple[Free, Column]:
        """Room on these nodes that is reserved for nobody, within the gang's domains."""
        state, pod, requester = self._state, self._pod, self._plan.requester
        own = self._held.only({pod.uid: self._assignments[pod.uid]})
        free = state.reservations.free(lambda class_: class_.deters(requester), [own])
        placed = (member.node for member in self._members.placed)
        planned = (each.node for each in self._assignments.values())
        alongside = Level.of(self._members.topology, chain(placed, planned)).alongside(state.nodes)
        return free, free.capacity(pod.shape) * (state.nodes.named(offered) & alongside)

    def _choices(self, offered: Sequence[str]) -> list[str]:
        free, capacity = self._spare(offered)
        capacity[free.exhausted(self._pod.shape)] = 0
        traders = self._traders(self._gang, self._held, set(offered))
        choices = {self._node, *self._state.nodes.names_at(np.flatnonzero(capacity))}
        choices.update(self._assignments[uid].node for uid in traders)
        return [node for node in offered if node in choices]

    def _is_shown_unusable(self, offered: Sequence[str]) -> bool:
        """Absence from a sample proves nothing, unless the node was nominated: it goes first."""
        since = self._plan.stragglers.miss(self._pod.uid, self._state.now)
        was_tried = offers.is_complete(self._pod, offered) or self._pod.nominated == self._node
        return was_tried and self._state.now >= since + _GRACE

    def _recall(self) -> Refusal:
        # Not at once: kube-scheduler clears a nomination as it records this refusal.
        at = self._state.now + _GRACE
        self._plan.stragglers.recall(self._pod.uid, at)
        self._state.timers.remind(self._gang.key, at)
        return refusals.not_offered(self._gang.key)
