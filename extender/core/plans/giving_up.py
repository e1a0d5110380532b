"""The ways in which a plan ends with nobody bound, and which of them mean back-off."""

from extender.core.api.effects import Answer, Step
from extender.core.api.records import Pod, Unjudged
from extender.core.fit.rules import ties
from extender.core.gangs import condition
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.gangs.refusal import Refusal
from extender.core.gangs.refusals import backing_off, listed
from extender.core.plans import leaning
from extender.core.state.state import State


def time_out(state: State, gang: Gang, plan: Plan) -> None:
    members, assignments = state.members(gang.key), state.planned(plan).assignments
    absent = [members.waiting_by_uid[uid] for uid in assignments if uid not in plan.parked]
    names = listed(sorted(pod.name for pod in absent), 1) or "its members"
    unjudged = sorted({kind for pod in absent for kind in pod.shape.all_unjudged})
    reason = f"kube-scheduler did not place {names} within {members.timeout} s"
    if plan.stragglers.wake_error:
        reason += f" (a wake failed: {plan.stragglers.wake_error})"
    elif unjudged:
        reason += f" (check {listed(unjudged, 5)})"
    fail(state, gang, reason, Step.TIMED_OUT)


def note_latecomer(state: State, gang: Gang, pod: Pod) -> None:
    """kube-scheduler kept every member from us, and now lets one through: back-off is over.

    A pod that it has rejected itself may not be retried for five minutes, however it is woken.
    Once any member has come to a plan, the failure may be the gang's own, and back-off stands.
    """
    lessons = gang.lessons
    if not gang.backoff.may_be_cut_short(state.now) or lessons.came or gang.told.refused:
        return
    was_rejected = pod.refusal is not None and not condition.is_refused_for_gang(pod, gang.key)
    if was_rejected and lessons.times_absent(pod.uid):
        gang.backoff.cut_short(state.now)
        state.work.reconcile(gang.key)


def start_over(state: State, gang: Gang) -> Refusal:
    """A parked member has come again, so the scheduler that parked it is gone."""
    reason = "kube-scheduler has started over"
    give_up(state, gang, reason, back_off=True)
    return backing_off(gang.key, reason)


def fail(state: State, gang: Gang, reason: str, step: Step = Step.GAVE_UP) -> None:
    """kube-scheduler would not carry the plan out."""
    gang.right_to_preempt.see_plan_fail(state.now)
    give_up(state, gang, reason, back_off=True, step=step)


def give_up(
    state: State, gang: Gang, reason: str, back_off: bool = False, step: Step = Step.GAVE_UP
) -> None:
    """Fail the parked binds and free the room."""
    plan = gang.plan
    assert plan is not None
    message = f"gang {gang.key}: plan given up: {reason}"
    state.bind_calls.unpark(plan.calls)
    for call in plan.calls:
        state.emit(Answer(call, message))
    if plan.parked:
        # What was offered to a member that follows a sibling held only for where that one was.
        for pod in state.members(gang.key).waiting:
            follows = any(tie.has_order for tie in ties(pod.shape))
            if follows or Unjudged.POD_AFFINITY in pod.shape.all_unjudged:
                gang.lessons.unlearn(pod.uid)
    if plan.parked or back_off:
        gang.lessons.count_absent(filter(plan.is_open, state.planned(plan).assignments))
    gang.lessons.count_come((*plan.sent, *plan.parked))
    held = state.planned(plan)
    leaning.see_leave(state, held, held.assignments.values())
    state.cancel(gang.key, plan.purpose)
    gang.lifecycle.enter(GangPhase.UNDECIDED)
    state.work.reconcile(gang.key)
    state.report(gang.key, step, message)
    if back_off:
        gang.backoff.begin(reason, state.now, stagger_by=gang.key if plan.unjudged_on else "")
