"""Releasing a plan: the one way in which members that wait for their gang get bound."""

from extender.core.api.effects import Step
from extender.core.api.records import Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.plans import bindings
from extender.core.state.bind_calls import Binding
from extender.core.state.state import State
from extender.words import count

_STEPS_A_MEMBER = 40


def release(state: State, gang: Gang, plan: Plan, *, is_direct: bool) -> None:
    """Unless it is direct, every member is parked."""
    key, held, members = gang.key, state.planned(plan), state.members(gang.key)
    waiting, assignments = members.waiting_by_uid, held.assignments
    # All are looked up first, so that an error here binds none.
    released = [
        Binding(Ref.to(waiting[uid]), assignments[uid].node, plan.parked.get(uid, []), key)
        for uid in (assignments if is_direct else plan.parked)
    ]
    state.meter.spend(_STEPS_A_MEMBER * len(released))
    waited = state.now - (gang.lifecycle.quorum_at or state.now)
    message = f"gang {key}: binding {count(len(released), 'member')}" + " directly" * is_direct
    state.report(key, Step.RELEASED, message, waited, is_direct)
    # The pods take the room that was reserved, so none comes free but places at the barrier.
    state.reservations.remove(held)
    if not is_direct and state.bind_calls.take_crowding():
        state.work.see_room_grow()
    gang.lifecycle.enter(GangPhase.RUNNING)
    gang.lifecycle.lose_quorum()
    if not members.placed:
        # The plan of a run that is resumed has no room for them, so it has to ask.
        gang.grant.give(() if members.present else plan.terms.resources)
    gang.run.begin(members, plan.terms.group, plan.requester.age, is_direct)
    gang.right_to_preempt.see_release()
    gang.losses.see_replaced([each.node for each in released])
    state.bind_calls.unpark(plan.calls)
    bindings.begin(state, released, plan.borrows_from)
