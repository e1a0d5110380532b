"""Waking members: kube-scheduler retries a refused pod when it changes, not when its gang does.

Every wake is an API write, so each has a reason: the member would now be admitted, the cause of
its refusal has changed, or a plan waits for it.
"""

from extender.core.census import Census
from extender.core.effects import Ref, Wake
from extender.core.memory import Gang, Plan
from extender.core.planning import planned
from extender.core.records import Pod
from extender.core.refusals import Refusal, refused_for_gang
from extender.core.reservations import Reservation
from extender.core.state import State

SAMPLE = 100
"""kube-scheduler offers every feasible node, unless it has found at least this many."""

_MAX_WAKES = 8
_ADMISSIBLE = ""


def wake_planned(state: State, gang: Gang, census: Census, held: Reservation) -> None:
    for uid, seat in held.seats.items():
        _call_to(state, gang, census.waiting_by_uid[uid], seat.node)


def wake_stragglers(state: State, gang: Gang, plan: Plan) -> None:
    """Those whose node was not on offer and, if the gang has stalled, all that have not come.

    A member with an affinity to a sibling fails in kube-scheduler until that sibling is parked.
    """
    census, seats = state.census(gang.key), planned(state, plan).seats
    stalled = plan.stalls_at is not None and plan.stalls_at <= state.now
    due = [uid for uid, at in plan.recalls.items() if at <= state.now]
    for uid in due:
        del plan.recalls[uid]
    if stalled:
        plan.stalls_at = None
        due = [uid for uid in seats if uid not in plan.recalls]
    for uid in due:
        wakes = plan.wakes.get(uid, 0)
        if uid in seats and plan.is_open(uid) and wakes < _MAX_WAKES:
            woken = _call_to(state, gang, census.waiting_by_uid[uid], seats[uid].node)
            plan.wakes[uid] = wakes + woken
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


def _call_to(state: State, gang: Gang, pod: Pod, node: str) -> bool:
    """Wake the member if it has been turned away; one that has not is in the queue already."""
    if not gang.told.get(pod.uid) and state.cluster.latest(pod).refusal is None:
        return False
    note_answer(gang, pod, None)
    # The planned node may not be in the next sample, unless it is nominated.
    state.effects.append(Wake(Ref.to(pod), node if len(state.nodes) > SAMPLE else None))
    return True
