"""Bind: a member of a gang that has not started is parked, and any other pod is bound at once."""

from dataclasses import dataclass
from typing import TypeAlias

from extender.core.api.effects import Answer
from extender.core.api.events import BindCall, Mode
from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.holds import limits, unseen
from extender.core.holds.ordinary import Bounds
from extender.core.plans import backfill, barrier, bindings, giving_up
from extender.core.plans.assignment import Turn
from extender.core.reconcile import waiting
from extender.core.reconcile.modes import NOT_ACTING
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.bind_calls import Binding
from extender.core.state.state import State
from extender.core.verbs import screening


class Parked:
    """At the barrier. The call is answered when the plan ends."""


class InFlight:
    """The call is answered when the API server has taken the binding, or has not."""


class Bound:
    """To that node, by an earlier call."""


@dataclass(frozen=True)
class Failed:
    error: str


Outcome: TypeAlias = Parked | InFlight | Bound | Failed


def bind(state: State, call: BindCall) -> None:
    outcome = _decide(state, call)
    if isinstance(outcome, Bound):
        state.emit(Answer(call.call))
    elif isinstance(outcome, Failed):
        state.emit(Answer(call.call, outcome.error))


def _decide(state: State, call: BindCall) -> Outcome:
    binding = state.bind_calls.bindings.get(call.uid)
    if binding is not None and binding.node == call.node:
        binding.join(call.call)
        return InFlight()
    pod, mode = state.cluster.find(call.pod), state.activity.mode
    if pod is not None and pod.node == call.node:
        return Bound()
    is_bystander = pod is not None and screening.is_bystander(state, pod)
    if not (state.activity.is_acting or (is_bystander and mode is Mode.SYNCING)):
        return Failed(NOT_ACTING[mode])
    if pod is None or not pod.pending:
        return Failed(screening.why_not_pending(call.pod, pod))
    lender = ""
    if not is_bystander:
        if refusal := screening.refusal_on_sight(state, pod):
            return Failed(refusal.text)
        if gang := screening.awaited_gang(state, pod):
            return _park(state, gang, pod, call)
        bounds = Bounds(state, pod)
        if not bounds.passing([call.node]):
            return Failed(bounds.refusal([call.node]).text)
        if pod.run_time and state.is_ours(pod):
            wanted = Reservation.for_pod(pod, ReservationClass(Purpose.PLAN, 0), call.node)
            lent = backfill.lender(state, bounds.requester, wanted)
            lender = lent.holder if lent else ""
    if not unseen.allows(state, pod, call.node):
        return Failed(unseen.TAKEN)
    key = next(iter(gang_keys(pod)), "")
    bindings.begin(state, [Binding(call.pod, call.node, [call.call], key)], lender)
    if pod.native_gang or pod.uses:
        limits.keep_quota(state, pod)
    return InFlight()


def _park(state: State, gang: Gang, pod: Pod, call: BindCall) -> Parked | Failed:
    plan = gang.plan
    if plan is None:
        return Failed(waiting.refusal(state, gang).text)
    if pod.uid in plan.parked:
        if state.planned(plan).assignments[pod.uid].node != call.node:
            return Failed(giving_up.start_over(state, gang).text)
    elif pod.uid not in plan.sent or state.planned(plan).assignments[pod.uid].node != call.node:
        turn = Turn(state, gang, plan, pod)
        if not turn.join([call.node]):
            return Failed(refusals.beyond_minimum(gang.key).text)
        if not turn.move_to([call.node]):
            return Failed(f"gang {gang.key}: its plan has no room for this member on {call.node}")
    barrier.park(state, gang, plan, pod, call.call)
    return Parked()
