"""Waking members: kube-scheduler retries a refused pod when it changes, not when its gang does.

Every wake is an API write, so each has a reason: the member would now be admitted, the cause of
its refusal has changed, or a plan waits for it.
"""

from extender.core.api.effects import Wake
from extender.core.api.records import Pod, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.plan import Plan
from extender.core.gangs.refusal import Refusal
from extender.core.plans import turns
from extender.core.plans.offers import SAMPLE
from extender.core.state.state import State


def wake_planned(state: State, gang: Gang, plan: Plan) -> None:
    waiting = state.members(gang.key).waiting_by_uid
    assignments = state.planned(plan).assignments
    for uid, assignment in assignments.items():
        _call_to(state, gang, waiting[uid], assignment.node)
    if len(waiting) > len(assignments):
        state.timers.remind(gang.key, plan.stragglers.expect_more(state.now))


def wake_stragglers(state: State, gang: Gang, plan: Plan) -> None:
    """Those whose node was not on offer and, if the gang has stalled, all that could fill in.

    A member with an affinity to a sibling fails in kube-scheduler until that sibling is parked.
    """
    waiting, assignments = state.members(gang.key).waiting_by_uid, state.planned(plan).assignments
    stragglers = plan.stragglers
    due = stragglers.take_recalls(state.now)
    if stragglers.take_stall(state.now):
        vacant = [uid for uid in assignments if plan.is_open(uid)]
        shapes = {assignments[uid].shape for uid in vacant}
        spares = [u for u, pod in waiting.items() if u not in assignments and pod.shape in shapes]
        spares.sort(key=lambda uid: (stragglers.times_woken(uid), gang.lessons.times_absent(uid)))
        due = [u for u in (*vacant, *spares[: 2 * len(vacant)]) if u not in stragglers.recalls]
    for uid in due:
        if uid in waiting and plan.is_open(uid) and stragglers.may_wake(uid):
            node = assignments[uid].node if uid in assignments else None
            if _call_to(state, gang, waiting[uid], node):
                stragglers.count_wake(uid)
    for at in stragglers.reminders():
        state.timers.remind(gang.key, at)


def wake_due(state: State, gang: Gang, plan: Plan) -> None:
    """Those that came before their turn, once they could take one."""
    if not gang.told.refused:
        return
    held, waiting = state.planned(plan), state.members(gang.key).waiting_by_uid
    shapes = {each.shape for each in turns.current(plan, held).values()}
    for uid, each in held.assignments.items():
        is_refused = uid in gang.told.refused and uid not in plan.stragglers.recalls
        if is_refused and each.shape in shapes and plan.is_open(uid):
            _call_to(state, gang, waiting[uid], each.node)


def wake_started(state: State, gang: Gang, members: Members) -> None:
    """Members beyond the minimum that were refused before the gang had started."""
    for pod in members.pending if len(members.pending) > len(members.waiting) else ():
        may_go = members.has_started_for(pod) and not pod.problem
        if may_go and gang.told.has_refused(state.cluster.latest(pod), gang.key):
            gang.told.admit(pod)
            state.emit(Wake(Ref.to(pod)))


def wake_misinformed(state: State, gang: Gang, members: Members, truth: Refusal) -> None:
    for pod in members.waiting:
        if gang.told.has_refused_otherwise(state.cluster.latest(pod), gang.key, truth):
            gang.told.refuse(pod, truth)
            state.emit(Wake(Ref.to(pod)))


def _call_to(state: State, gang: Gang, pod: Pod, node: str | None) -> bool:
    """Wake the member if it has been turned away; kube-scheduler has any other in its queue."""
    if pod.uid not in gang.told.refused and state.cluster.latest(pod).refusal is None:
        return False
    gang.told.admit(pod)
    is_sampled, nominated = len(state.nodes) > SAMPLE, state.cluster.latest(pod).nominated
    # The planned node may not be in the next sample, unless it is nominated.
    state.emit(Wake(Ref.to(pod), node if is_sampled or nominated not in ("", node) else None))
    return True
