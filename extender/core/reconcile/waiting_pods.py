"""An ordinary pod that kube-scheduler could not place takes its turn in its team's queue.

When its turn comes, a node is kept for it for a while. kube-scheduler still places it.
"""

from collections.abc import Sequence

import numpy as np

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod, ScaleUp
from extender.core.fit.situations import situated
from extender.core.gangs.members import Members
from extender.core.holds import kept_out, limits, scale_up
from extender.core.holds.ordinary import Bounds, required_levels
from extender.core.placement.demand import Demand, PodSet
from extender.core.placement.level import Level
from extender.core.plans import planning
from extender.core.plans.extra_slices import follows_another, starting_with
from extender.core.queues.queue import Entry
from extender.core.reservations.displacement import Share
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State
from extender.core.state.waiting_pod import WaitingPod

# kube-scheduler backs off for up to 10 s, and takes this long for each pod that is ahead.
_TURN, _SECONDS_A_PENDING_POD, _LONGEST_TURN = 15.0, 0.02, 120.0
_STEPS_A_POD = 40


def note(state: State, pod: Pod) -> None:
    """It is pending. A member waits in this way only once its gang has started."""
    is_marked = pod.rare.scale_up_delayed_by is ScaleUp.WE
    if pod.uid in state.waiting_pods:
        state.work.reconcile(pod.uid)
    elif is_marked or (pod.refusal is not None and state.books.path_of(pod)):
        gangs = (state.gangs.get(key) for key in gang_keys(pod))
        if all(each and each.summary.placed for each in gangs):
            state.see_waiting(pod)


def follow_members(state: State, members: Members) -> None:
    for pod in members.pending if members.placed or state.waiting_pods else ():
        needs_no_plan = members.has_started_for(pod)
        if needs_no_plan != (pod.uid in state.waiting_pods):
            note(state, state.cluster.latest(pod))


def reconcile(state: State, waiter: WaitingPod) -> None:
    state.meter.spend(_STEPS_A_POD)
    pod, key = state.cluster.find(waiter.pod), waiter.key
    if pod is None or not pod.pending or not _takes_part(state, pod):
        if pod and pod.pending and _needs_no_plan(state, pod) and not follows_another(state, pod):
            waiter.search.see_beyond_limit(False)
            scale_up.keep_true(state, waiter, [pod])
        state.cancel(key, Purpose.TURN, Purpose.PREEMPTION, Purpose.OVERTAKEN)
        state.forget_waiting_pod(key)
        return
    if waiter.turn_until is not None:
        if not state.has_come(key, waiter.turn_until):
            if pod.nominated:  # Its nomination keeps the room now.
                state.cancel(key, Purpose.TURN)
            return
        waiter.miss_turn(state.now)
        state.cancel(key, Purpose.TURN)
    if pod.nominated or not state.has_come(key, waiter.backoff.until):
        waiter.search.end_survey()
        state.cancel(key, Purpose.PREEMPTION, Purpose.OVERTAKEN)
        state.queue.remove(key)
    else:
        state.enqueue(waiter, _entry_for(state, waiter, pod))


def node_for(state: State, entry: Entry) -> str | None:
    (pod,) = state.waiting_for(entry)
    usable = Bounds(state, pod).usable()
    if held := state.reservations.get(entry.key, Purpose.PREEMPTION):
        cleared = usable & state.nodes.named(each.node for each in held.assignments.values())
        usable = cleared if cleared.any() else usable
    strategy = planning.usual_strategy(state.settings)
    rows = strategy.fill(pod.shape, 1, state.room.free(), usable.astype(np.int64))
    return next(iter(state.nodes.names_at(rows)), None)


def give_turn(state: State, waiter: WaitingPod, entry: Entry, node: str) -> None:
    (pod,) = state.waiting_for(entry)
    state.queue.remove(entry.key)
    cleared = state.reservations.get(entry.key, Purpose.PREEMPTION)
    state.cancel(entry.key, Purpose.PREEMPTION, Purpose.OVERTAKEN)
    if not Bounds(state, pod).has_room_kept:
        class_ = ReservationClass(Purpose.TURN, pod.priority, share=state.share_of(entry))
        others = [each.node for each in cleared.assignments.values()] if cleared else []
        others = _less_one(others, node)  # For the rest of its slice.
        state.reserve(
            Reservation.for_pods(starting_with(state, pod) or [pod], class_, [node, *others])
        )
    seconds = min(_TURN + len(state.cluster.unbound) * _SECONDS_A_PENDING_POD, _LONGEST_TURN)
    waiter.search.end_survey()
    waiter.give_turn(state.now + seconds)
    state.timers.remind(entry.key, state.now + seconds)
    kept_out.wake_for_its_turn(state, pod)


def _less_one(nodes: list[str], node: str) -> list[str]:
    """Nothing, if it is not among them."""
    return nodes[: (at := nodes.index(node))] + nodes[at + 1 :] if node in nodes else []


def is_early(state: State, pod: Pod, offered: Sequence[str]) -> bool:
    """kube-scheduler has seen room come free before we have, and it may be another's turn."""
    waiter = state.waiting_pods.get(pod.uid)
    if waiter is None or state.queue.get(pod.uid) is None or len(state.queue) < 2:
        return False
    has_room = state.room.free().space(pod.shape)[state.nodes.rows(offered)].any()
    return not has_room and waiter.take_early_offer()


def _takes_part(state: State, pod: Pod) -> bool:
    if not (state.books.path_of(pod) and state.is_ours(pod)) or pod.problem or pod.shape.obstacle:
        return False
    if limits.objection(state, pod) or not _needs_no_plan(state, pod):
        return False
    return not follows_another(state, pod)


def _needs_no_plan(state: State, pod: Pod) -> bool:
    return all(key in state.gangs and state.has_started_for(key, pod) for key in gang_keys(pod))


def _entry_for(state: State, waiter: WaitingPod, pod: Pod) -> Entry:
    gang = next(iter(gang_keys(pod)), "")
    levels = required_levels(state, pod) if gang else []
    shape = situated(state.room.neighbours, pod)
    if in_slice := starting_with(state, pod):
        outside = state.nodes.names_at((~Bounds(state, pod).in_domain()).nonzero()[0])
        demand = Demand.for_all([PodSet(shape, len(in_slice), tuple(outside))], levels[-1])
    else:
        anchored = (each for each in reversed(levels) if each.anchors)
        demand = Demand.for_all(
            [PodSet(shape, 1)], next(anchored, levels[-1] if levels else Level())
        )
    return Entry(
        pod.uid,
        demand,
        pod.priority,
        pod.created,
        waiter.since,
        preempts=pod.preempts,
        lifetime=pod.run_time,
        share=Share(state.books.path_of(pod)),
        tenant=pod.tenant,
        pod_of=gang,
    )
