"""The barrier: bind calls wait here until the whole minimum has come, then all go or none."""

from extender.core.api.effects import Answer, Verify
from extender.core.api.records import Pod
from extender.core.gangs.gang import Gang
from extender.core.gangs.plan import Plan
from extender.core.plans import tenure
from extender.core.plans.giving_up import give_up
from extender.core.plans.release import release
from extender.core.reservations.precedence import PLANS
from extender.core.state.state import State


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


def open_if_full(state: State, key: str) -> None:
    gang = state.gangs.get(key)
    if gang is not None and gang.plan is not None and gang.plan.is_full:
        if objection := tenure.objection(state, state.members(key), gang.plan):
            give_up(state, gang, objection)
        else:
            release(state, gang, gang.plan, is_direct=False)
