"""Filter and bind: who is asking, and which rule applies to them."""

from collections.abc import Sequence

from extender.core.api.effects import Answer, Filtered
from extender.core.api.events import BindCall, Mode
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Pod
from extender.core.gangs import refusals
from extender.core.gangs.refusals import Refusal
from extender.core.holds import ordinary
from extender.core.plans import barrier, offers
from extender.core.plans.assignment import Seating
from extender.core.plans.planning import planned
from extender.core.plans.wakes import note_answer
from extender.core.reconcile import waiting
from extender.core.state.memory import Gang
from extender.core.state.state import State

NOT_ACTING = {
    Mode.SYNCING: "gang-extender has not finished reading the cluster; try again",
    Mode.STANDBY: "this gang-extender is on standby: its scheduler does not hold the Lease",
    Mode.STOPPING: "gang-extender is shutting down",
}
_STARTED_OVER = "kube-scheduler has started over"


def is_bystander(state: State, pod: Pod) -> bool:
    """Another scheduler's ordinary pod: we neither plan around it nor stand in its way."""
    return not pod.memberships and not state.is_ours(pod)


def _waiting_gang(state: State, pod: Pod) -> Gang | None:
    """The gang that the pod has to wait for, if any."""
    for key in gang_keys(pod):
        if not state.has_started_for(key, pod):
            return state.gangs[key]
    return None


def may_preempt(state: State, pod: Pod) -> bool:
    return pod.pending and not _on_sight(state, pod) and not _waiting_gang(state, pod)


def filter_nodes(state: State, asked: Pod, offered: Sequence[str]) -> Filtered:
    if is_bystander(state, asked):
        return Filtered(offered)
    if not state.acting:
        return Filtered(error=NOT_ACTING[state.memory.mode])
    pod = state.cluster.find(asked.namespace, asked.name, asked.uid)
    if pod is None or not pod.pending:
        return Filtered(error=_not_pending(asked.namespace, asked.name, pod))
    if refusal := _on_sight(state, pod):
        return refusal.reply()
    gang = _waiting_gang(state, pod)
    if gang is None:
        for key in gang_keys(pod):
            note_answer(state.gangs[key], pod, None)
        return ordinary.filter_nodes(state, pod, offered)
    answer = _filter_member(state, gang, pod, offered)
    note_answer(gang, pod, answer if isinstance(answer, Refusal) else None)
    return answer.reply() if isinstance(answer, Refusal) else Filtered(answer)


def _filter_member(
    state: State, gang: Gang, pod: Pod, offered: Sequence[str]
) -> Sequence[str] | Refusal:
    state.memory.kept_out.pop(pod.uid, None)
    offers.note_offered(state, gang, pod, offered)
    plan = gang.plan
    if plan is None:
        if gang.failures or "volumes" in pod.shape.unjudged:
            offers.note_not_offered(state, gang, pod, offered)
        return waiting.refusal(state, gang)
    if pod.uid in plan.parked:
        barrier.give_up(state, gang, _STARTED_OVER, back_off=True)
    elif (answer := Seating(state, gang, plan, pod).answer(offered)) is not None:
        return answer
    else:
        barrier.fail(state, gang, f"kube-scheduler offers {pod.name} no node that the plan can use")
    return refusals.backing_off(gang.key, gang.setback)


def bind(state: State, call: BindCall) -> None:
    error = _bind(state, call)
    if error is not None:
        state.effects.append(Answer(call.call, error))


def _bind(state: State, call: BindCall) -> str | None:
    """The answer, "" for success; None if it comes later."""
    binding = state.memory.bindings.get(call.uid)
    if binding is not None and binding.node == call.node:
        binding.calls.append(call.call)
        return None
    pod = state.cluster.find(call.namespace, call.name, call.uid)
    if pod is not None and pod.node == call.node:
        return ""
    passes = pod is not None and is_bystander(state, pod)
    if not (state.acting or (passes and state.memory.mode is Mode.SYNCING)):
        return NOT_ACTING[state.memory.mode]
    if pod is None or not pod.pending:
        return _not_pending(call.namespace, call.name, pod)
    if not passes:
        if refusal := _on_sight(state, pod):
            return refusal.text
        if gang := _waiting_gang(state, pod):
            return _park(state, gang, pod, call)
        bounds = ordinary.Bounds(state, pod)
        if not bounds.passing([call.node]):
            return bounds.refusal([call.node]).text
    barrier.bind(state, pod, call.node, [call.call], next(iter(gang_keys(pod)), ""))
    return None


def _park(state: State, gang: Gang, pod: Pod, call: BindCall) -> str | None:
    plan = gang.plan
    if plan is None:
        return waiting.refusal(state, gang).text
    if pod.uid in plan.parked:
        if planned(state, plan).seats[pod.uid].node != call.node:
            barrier.give_up(state, gang, _STARTED_OVER, back_off=True)
            return refusals.backing_off(gang.key, gang.setback).text
    else:
        plan.sent.discard(pod.uid)
        seating = Seating(state, gang, plan, pod)
        if pod.uid not in seating.seats and not seating.stand_in([call.node]):
            return refusals.beyond_minimum(gang.key).text
        if not seating.move_to([call.node]):
            return f"gang {gang.key}: its plan has no room for this member on {call.node}"
    barrier.park(state, gang, plan, pod, call.call)
    return None


def _on_sight(state: State, pod: Pod) -> Refusal | None:
    """Why this member cannot be scheduled, whatever its gang does."""
    for key in gang_keys(pod):
        if not state.is_ours(pod):
            return refusals.other_scheduler(key, pod)
        if pod.problem:
            return refusals.bad_member(key, pod)
    return None


def _not_pending(namespace: str, name: str, pod: Pod | None) -> str:
    if pod is None:
        why = "is not known under this UID"
    else:
        why = f"is bound to {pod.node}" if pod.node else "is gated, ended or being deleted"
    return f"pod {gang_key(namespace, name)} {why}"
