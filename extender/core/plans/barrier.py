"""The barrier: bind calls wait here until the whole minimum has come, then all go or none.

Only `release` lets a waiting member through, and only with every member of its plan parked.
"""

from extender.core.api.effects import Answer, Step, Verify
from extender.core.api.records import Pod, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.plans import bindings
from extender.core.plans.giving_up import give_up
from extender.core.reservations.precedence import PLANS
from extender.core.state.bind_calls import Binding
from extender.core.state.state import State
from extender.words import count


def has_room(state: State, members: int) -> bool:
    """Gangs that shared too few connections would each wait for the others' to close."""
    return state.reservations.pods(*PLANS) + members <= state.settings.max_parked


def park(state: State, gang: Gang, plan: Plan, pod: Pod, call: int) -> None:
    plan.park(pod.uid, call)
    state.bind_calls.park(call, gang.key, pod.uid)
    if plan.is_full:
        state.emit(Verify(gang.key, plan.calls))
    else:
        state.timers.remind(gang.key, plan.stragglers.expect_more(state.now))


def hang_up(state: State, gang: Gang, uid: str, call: int) -> None:
    """kube-scheduler has forgotten this member's place, so its siblings' are in doubt too."""
    assert gang.plan is not None
    if len(gang.plan.parked[uid]) == 1:
        give_up(state, gang, "kube-scheduler closed a bind call", back_off=True)
        return
    gang.plan.drop_call(uid, call)
    state.bind_calls.unpark([call])
    state.emit(Answer(call, "the connection has closed"))


def release(state: State, key: str) -> None:
    gang = state.gangs.get(key)
    if gang is None or gang.plan is None or not gang.plan.is_full:
        return
    plan, held, waiting = gang.plan, state.planned(gang.plan), state.members(key).waiting_by_uid
    # All are looked up first, so that an error here binds none.
    released = [
        Binding(Ref.to(waiting[uid]), held.assignments[uid].node, calls, key)
        for uid, calls in plan.parked.items()
    ]
    waited = state.now - (gang.lifecycle.quorum_at or state.now)
    state.report(
        key, Step.RELEASED, f"gang {key}: binding {count(len(released), 'member')}", waited
    )
    # The pods take the room that was reserved, so none comes free but places at the barrier.
    state.reservations.remove(held)
    if state.bind_calls.take_crowding():
        state.work.see_room_grow()
    gang.lifecycle.enter(GangPhase.RUNNING)
    gang.lifecycle.lose_quorum()
    members = state.members(key)
    if not members.placed:
        gang.grant.give(plan.terms.resources)
    gang.run.begin(members, plan.terms.group, plan.requester.age)
    gang.right_to_preempt.see_release()
    gang.losses.see_replaced([each.node for each in released])
    state.bind_calls.unpark(plan.calls)
    bindings.begin(state, released)
