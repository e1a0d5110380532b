"""Waking members: kube-scheduler retries a refused pod when it changes, not when its gang does.

Every wake is an API write, so each has a reason: the member would now be admitted, the cause of
its refusal has changed, or a plan waits for it.
"""

from extender.core.api.effects import Wake
from extender.core.api.records import Pod, Ref
from extender.core.gangs.members import Census
from extender.core.gangs.refusals import Refusal, refused_for_gang
from extender.core.plans.planning import planned
from extender.core.state.memory import Gang, Plan
from extender.core.state.state import State

SAMPLE = 100
"""kube-scheduler offers every feasible node, unless it has found at least this many."""

_MAX_WAKES = 8
_STALLS_AFTER = 0.5
_ADMISSIBLE = ""


def wake_planned(state: State, gang: Gang, plan: Plan) -> None:
    waiting = state.census(gang.key).waiting_by_uid
    seats = planned(state, plan).seats
    for uid, seat in seats.items():
        _call_to(state, gang, waiting[uid], seat.node)
    if len(waiting) > len(seats):
        expect_more(state, gang, plan)


def expect_more(state: State, gang: Gang, plan: Plan) -> None:
    """If no other member comes soon, the gang has stalled."""
    plan.stalls_at = state.now + _STALLS_AFTER
    state.timers.remind(gang.key, plan.stalls_at)


def wake_stragglers(state: State, gang: Gang, plan: Plan) -> None:
    """Those whose node was not on offer and, if the gang has stalled, all that could fill a seat.

    A member with an affinity to a sibling fails in kube-scheduler until that sibling is parked.
    """
    waiting, seats = state.census(gang.key).waiting_by_uid, planned(state, plan).seats
    due = [uid for uid, at in plan.recalls.items() if at <= state.now]
    for uid in due:
        del plan.recalls[uid]
    if plan.stalls_at is not None and plan.stalls_at <= state.now:
        plan.stalls_at = None
        vacant = [uid for uid in seats if plan.is_open(uid)]
        shapes = {seats[uid].shape for uid in vacant}
        spares = [uid for uid, pod in waiting.items() if uid not in seats and pod.shape in shapes]
        spares.sort(key=lambda uid: (plan.wakes.get(uid, 0), gang.absences.get(uid, 0)))
        due = [uid for uid in (*vacant, *spares[: 2 * len(vacant)]) if uid not in plan.recalls]
    for uid in due:
        wakes = plan.wakes.get(uid, 0)
        if uid in waiting and plan.is_open(uid) and wakes < _MAX_WAKES:
            node = seats[uid].node if uid in seats else None
            plan.wakes[uid] = wakes + _call_to(state, gang, waiting[uid], node)
    for at in (plan.stalls_at, *plan.recalls.values()):
        if at is not None:
            state.timers.remind(gang.key, at)


def wake_started(state: State, gang: Gang, census: Census) -> None:
    """Members beyond the minimum that were refused before the gang had started."""
    for pod in census.pending:
        if census.has_started_for(pod) and not pod.problem:
            _wake_if_told_otherwise(state, gang, pod, None)


def wake_misinformed(state: State, gang: Gang, census: Census, refusal: Refusal) -> None:
    for pod in census.waiting:
        _wake_if_told_otherwise(state, gang, pod, refusal)


def note_answer(gang: Gang, pod: Pod, refusal: Refusal | None) -> None:
    gang.told[pod.uid] = refusal.headline if refusal else _ADMISSIBLE


def _wake_if_told_otherwise(state: State, gang: Gang, pod: Pod, truth: Refusal | None) -> None:
    told = gang.told.get(pod.uid)
    if told is None:  # Perhaps before a restart: the pod itself shows it.
        pod = state.cluster.latest(pod)
        is_wrong = refused_for_gang(pod, gang.key) and not (truth and truth.shown_on(pod))
    else:
        is_wrong = told not in (_ADMISSIBLE, truth.headline if truth else _ADMISSIBLE)
    if is_wrong:
        note_answer(gang, pod, truth)
        state.effects.append(Wake(Ref.to(pod)))


def _call_to(state: State, gang: Gang, pod: Pod, node: str | None) -> bool:
    """Wake the member if it has been turned away; one that has not is in the queue already."""
    if not gang.told.get(pod.uid) and state.cluster.latest(pod).refusal is None:
        return False
    note_answer(gang, pod, None)
    # The planned node may not be in the next sample, unless it is nominated.
    state.effects.append(Wake(Ref.to(pod), node if len(state.nodes) > SAMPLE else None))
    return True
