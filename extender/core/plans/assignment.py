"""A member of a planned gang meets kube-scheduler's offer, and the offer wins.

The member takes its own assignment, or a like member's, or spare room, or the open members are
planned anew around it. Only when its node is shown to be unusable is the plan given up.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from msgspec.structs import replace

from extender.core.api.records import Pod, PodTerm, Value
from extender.core.api.settings import Placement
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.situations import Situations
from extender.core.gangs import ranks, refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.plan import Plan
from extender.core.gangs.refusal import Refusal
from extender.core.placement.demand import Demand, PodSet
from extender.core.placement.level import Level
from extender.core.plans import claims, offers, planning, turns
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.state.state import State

# kube-scheduler may learn of freed room a moment after we do.
_GRACE = 0.25


class Passed(Value, frozen=True):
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
        self._network = state.members.network(self._members)
        self._has_topology = self._network is not None
        self._part = self._network.part_of(pod) if self._network else ""
        self._beside_its_ranks = self._level_of_its_ranks() if self._network else ""

    def answer(self, offered: Sequence[str]) -> Passed | Refusal | Unusable:
        state, gang, plan, uid = self._state, self._gang, self._plan, self._pod.uid
        if not self.join(offered):
            return refusals.beyond_minimum(gang.key)
        # Where a node commits a claim or binds a sibling, the bind call would tell us too late.
        has_choice = not (self._pod.uses or self._members.order_keys or self._beside_its_ranks)
        if state.settings.placement is Placement.SCHEDULER and has_choice:
            choices = self._choices(offered)
            if len(choices) > 1:  # The bind call will tell which it took.
                return Passed(choices)
        if gang.told.given_back and claims.is_being_given_back(state, gang, self._pod):
            return self._recall()
        if not self._is_due():
            return refusals.not_its_turn(gang.key)
        if not self.move_to(offered):
            if self._pod.shape.is_provisioning:  # It is recalled when its volume is there.
                return refusals.not_offered(gang.key)
            if not self._is_shown_unusable(offered):
                return self._recall()
            offers.note_not_offered(state, gang, self._pod, offered, [self._node])
            plan.stragglers.forget_miss(uid)
            if not planning.replan(state, gang, plan, {uid: offered}):
                is_sample = not offers.is_complete(self._pod, offered)
                elsewhere = is_sample and planning.replan(state, gang, plan, {})
                return self._recall() if elsewhere else Unusable()
        if self._members.order_keys and uid not in turns.current(plan, self._held):
            return self._recall()  # The plan is new, and others go first in it.
        plan.send(uid)
        return Passed([self._node])

    def join(self, offered: Sequence[str]) -> bool:
        """A member beyond the minimum may take the place of a like one that has not come."""
        pod, waiting = self._pod, self._members.waiting_by_uid
        self._plan.reopen(pod.uid)
        if pod.uid in self._assignments:
            claims.refit(self._state, self._plan, pod)
            return True
        like = (
            uid
            for uid, each in self._assignments.items()
            if self._plan.is_open(uid) and waiting[uid].role == pod.role and self._is_like(each)
        )
        other = next(like, None) if pod.uid in waiting else None
        if other is None:
            return False
        self._held.hand_over(other, pod)
        if self.move_to(offered):
            return True
        self._held.hand_over(pod.uid, waiting[other])
        return False

    def move_to(self, offered: Sequence[str]) -> bool:
        """Assign the member to one of these nodes, keeping the rest of the plan possible."""
        if self._take_turn(offered) if self._members.order_keys else self._take_any(offered):
            return True
        # A gang is not moved out of its best domain on the word of one offer.
        is_settled = self._has_topology or (
            self._members.order_keys and len(offered) >= offers.SAMPLE
        )
        return not is_settled and planning.replan(
            self._state, self._gang, self._plan, {self._pod.uid: offered}
        )

    def _take_any(self, offered: Sequence[str]) -> bool:
        if self._node in offered:
            return True
        on_offer = set(offered)
        for gang, held in chain([(self._gang, self._held)], self._like_plans(offered)):
            for other in self._traders(gang, held, on_offer):
                self._held.trade(self._pod.uid, held, other)
                return True
        node = self._best(*self._spare(offered))
        if node is not None:
            self._move(node)
        return node is not None

    def _take_turn(self, offered: Sequence[str]) -> bool:
        uid, held, due = self._pod.uid, self._held, self._due()
        if self._node in offered and uid in turns.current(self._plan, held):
            return True
        for other in self._traders(self._gang, held, set(offered)):
            if holder := due.holder_at(self._assignments[other].node):
                held.trade_turns(other, holder)
                held.trade(uid, held, other)
                return True
        if due and uid not in due.holders:  # So that it is that node which gets nominated.
            held.trade(uid, held, next(iter(due.holders)))
        due, (free, capacity) = self._due(), self._spare(offered)
        node = self._best(free, capacity * due.nodes())
        if node is None or (holder := due.holder_at(node)) is None:
            return False
        held.trade(uid, held, holder)
        self._move(node)
        return True

    def _is_due(self) -> bool:
        if not self._members.order_keys or self._assignments[self._pod.uid].turn == 0:
            return True
        return bool(self._due())

    def _due(self) -> turns.Due:
        keys = self._members.order_keys
        return turns.Due(self._plan, self._held, self._is_like, self._state.nodes, keys)

    def _is_like(self, other: Assignment) -> bool:
        """Whether no rule can tell the member from the pod that this is for."""
        pod, neighbours = self._pod, self._state.room.neighbours
        if other.shape != pod.shape or other.part != self._part:
            return False
        if not (self._members.relations or neighbours.terms):
            return True
        if other.namespace != pod.namespace:
            return not (pod.shape.relations or neighbours.terms.near([pod, other]))
        situations = self._situations
        if neighbours.terms.near([other]) != self._near:
            situations = self._members.situations(neighbours, [pod, other])
        return situations.of(other) == situations.of(pod)

    def _level_of_its_ranks(self) -> str:
        """That in whose domain a member with a rank stays, unless all are planned anew."""
        has_rank = ranks.index_of(self._pod, self._pod.topology.rank_label) is not None
        return self._members.topology.preferred if has_rank else ""

    @cached_property
    def _near(self) -> set[PodTerm]:
        return self._state.room.neighbours.terms.near([self._pod])

    @cached_property
    def _situations(self) -> Situations:
        return self._members.situations(self._state.room.neighbours, [self._pod])

    def _best(self, free: Free, capacity: Column) -> str | None:
        shape = self._pod.shape
        strategy = planning.strategy(self._state, self._gang, bool(shape.all_unjudged))
        return next(iter(free.nodes.names_at(strategy.fill(shape, 1, free, capacity))), None)

    def _move(self, node: str) -> None:
        moved = replace(self._assignments[self._pod.uid], node=node)
        planning.move(self._state, self._plan, {self._pod.uid: moved})

    @property
    def _node(self) -> str:
        return self._assignments[self._pod.uid].node

    def _traders(self, gang: Gang, held: Reservation, offered: Collection[str]) -> Iterator[str]:
        """Open members of that gang that could trade assignments with this one."""
        node, nodes = self._node, self._state.nodes
        if level := self._beside_its_ranks:
            near = nodes.sharing_a_domain(level, nodes.named([node]))
            offered = set(nodes.names_at(np.flatnonzero(near))).intersection(offered)
        return (
            uid
            for uid, each in held.assignments.items()
            if each.node in offered
            and gang.plan is not None
            and gang.plan.is_open(uid)
            and self._is_like(each)
            and node not in gang.lessons.nodes_ruled_out(uid)
        )

    def _like_plans(self, offered: Sequence[str]) -> Iterator[tuple[Gang, Reservation]]:
        """Other gangs to which any node is as good. A sample may have no room but theirs."""
        state, own = self._state, self._held
        if (
            len(offered) < offers.SAMPLE
            or self._has_topology
            or own.unused
            or self._members.relations
        ):
            return
        planned_nodes = state.reservations.nodes(lambda class_: class_ == own.class_)
        if not planned_nodes[state.nodes.rows(offered)].any():
            return
        for held in state.reservations.made_for(own.purpose):
            gang = state.gangs[held.holder]
            # A member that we have answered or woken may be on its way to its node.
            has_topology = gang.summary.is_divided or Level.of(gang.summary.topology)
            is_particular = gang.told.anybody or held.unused or has_topology
            is_like = held is not own and held.class_ == own.class_ and not is_particular
            if is_like and not state.members(gang.key).relations:
                yield gang, held

    def _spare(self, offered: Sequence[str]) -> tuple[Free, Column]:
        """Room on these nodes that is reserved for nobody, within the gang's domains."""
        state, pod, requester = self._state, self._pod, self._plan.requester
        own = self._held.only({pod.uid: self._assignments[pod.uid]})
        free = planning.view(
            state, Demand.for_all([PodSet(pod.shape, 1)]), requester, [own], is_polite=True
        )
        usable = state.nodes.named(offered)
        planned = planning.as_planned(self._members, self._held) if self._network else ()
        for level in self._network.levels_of(pod, planned) if self._network else ():
            usable &= level.alongside(state.nodes)
        if key := self._beside_its_ranks:
            usable &= state.nodes.sharing_a_domain(key, state.nodes.named([self._node]))
        return free, free.capacity(self._situations.shape_of(pod)) * usable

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
