"""The barrier: bind calls wait here until the whole minimum has come, then all go or none.

Only `release` lets a waiting member through, and only with every seat of its plan parked.
"""

from extender.core.api.effects import Answer, Bind, Step, Verify
from extender.core.api.records import Pod, Ref
from extender.core.gangs.refusals import listed
from extender.core.plans.planning import planned
from extender.core.plans.wakes import expect_more
from extender.core.reconcile import changes
from extender.core.state.memory import Binding, Gang, Plan
from extender.core.state.state import State
from extender.words import count

_FIRST_REST, _LONGEST_REST = 2.0, 300.0


def park(state: State, gang: Gang, plan: Plan, pod: Pod, call: int) -> None:
    plan.sent.discard(pod.uid)
    plan.parked.setdefault(pod.uid, []).append(call)
    state.memory.parked[call] = (gang.key, pod.uid)
    if _is_full(plan):
        calls = tuple(call for calls in plan.parked.values() for call in calls)
        state.effects.append(Verify(gang.key, calls))
    else:
        expect_more(state, gang, plan)


def hang_up(state: State, call: int) -> None:
    """kube-scheduler has forgotten this member's place, so its siblings' are in doubt too."""
    if call not in state.memory.parked:
        return
    key, uid = state.memory.parked[call]
    gang = state.gangs[key]
    assert gang.plan is not None
    if len(gang.plan.parked[uid]) == 1:
        give_up(state, gang, "kube-scheduler closed a bind call", back_off=True)
        return
    gang.plan.parked[uid].remove(call)
    del state.memory.parked[call]
    state.effects.append(Answer(call, "the connection has closed"))


def release(state: State, key: str) -> None:
    gang = state.gangs.get(key)
    if gang is None or gang.plan is None or not _is_full(gang.plan):
        return
    plan, waiting = gang.plan, state.census(key).waiting_by_uid
    held = planned(state, plan)
    waited = state.now - (gang.complete_at or state.now)
    message = f"gang {key}: binding {count(len(held.seats), 'member')}"
    state.report(key, Step.RELEASED, message, waited)
    # The seats become tenants, so no room comes free, but for places at the barrier.
    state.reservations.remove(held)
    state.agenda.grew |= state.memory.crowded
    state.memory.crowded, gang.plan, gang.complete_at = False, None, None
    gang.ran_as = plan.terms.group
    for uid, calls in plan.parked.items():
        for call in calls:
            del state.memory.parked[call]
        bind(state, waiting[uid], held.seats[uid].node, calls, key)


def bind(state: State, pod: Pod, node: str, calls: list[int], gang: str = "") -> None:
    ref = Ref.to(pod)
    state.memory.bindings[pod.uid] = Binding(ref, node, calls, gang)
    state.effects.append(Bind(ref, node))
    changes.note(state, [state.cluster.release(pod, node)])


def end_binding(state: State, uid: str, error: str) -> None:
    binding = state.memory.bindings.pop(uid, None)
    if binding is None:
        return
    ref = binding.pod
    pod = state.cluster.find(ref.namespace, ref.name, uid)
    undone = state.cluster.unrelease(pod) if error and pod else []
    if pod and not undone and pod.node == binding.node:  # Only the reply was lost.
        error = ""
    state.effects.extend(Answer(call, error) for call in binding.calls)
    changes.note(state, undone)
    gang = state.gangs.get(binding.gang)
    if error and gang is not None and state.now >= gang.rests_until:
        setback = f"the binding of {ref.name} failed: {error}"
        state.report(gang.key, Step.BIND_FAILED, f"gang {gang.key}: {setback}")
        if undone:
            _back_off(state, gang, setback)


def time_out(state: State, gang: Gang, plan: Plan) -> None:
    census = state.census(gang.key)
    seats = planned(state, plan).seats
    absent = [census.waiting_by_uid[uid] for uid in seats if uid not in plan.parked]
    names = listed(sorted(pod.name for pod in absent), 1) or "its members"
    unjudged = sorted({words for pod in absent for words in pod.shape.unjudged})
    reason = f"kube-scheduler did not place {names} within {census.timeout} s"
    if unjudged:
        reason += f" (check {listed(unjudged, 5)})"
    fail(state, gang, reason, Step.TIMED_OUT)


def fail(state: State, gang: Gang, reason: str, step: Step = Step.GAVE_UP) -> None:
    """The model was wrong about this gang, so evicting for it again might be in vain again."""
    gang.evicts_no_more = gang.has_evicted
    give_up(state, gang, reason, back_off=True, step=step)


def give_up(
    state: State, gang: Gang, reason: str, back_off: bool = False, step: Step = Step.GAVE_UP
) -> None:
    """Fail the parked binds and free the room."""
    plan = gang.plan
    assert plan is not None
    message = f"gang {gang.key}: plan given up: {reason}"
    for calls in plan.parked.values():
        for call in calls:
            del state.memory.parked[call]
            state.effects.append(Answer(call, message))
    if plan.parked:
        _forget_siblings(state, gang)
    if plan.parked or back_off:
        for uid in planned(state, plan).seats:
            if plan.is_open(uid):
                gang.absences[uid] = gang.absences.get(uid, 0) + 1
    state.cancel(gang.key, plan.purpose)
    gang.plan = None
    state.agenda.reviews.add(gang.key)
    state.report(gang.key, step, message)
    if back_off:
        _back_off(state, gang, reason)


def _is_full(plan: Plan) -> bool:
    return len(plan.parked) == plan.terms.need


def _back_off(state: State, gang: Gang, setback: str) -> None:
    rest = min(_FIRST_REST * 2 ** min(gang.failures, 16), _LONGEST_REST)
    gang.failures, gang.rests_until, gang.setback = gang.failures + 1, state.now + rest, setback


def _forget_siblings(state: State, gang: Gang) -> None:
    """What was offered to a member that follows a sibling held only for where that one was."""
    for pod in state.census(gang.key).waiting:
        if "pod affinity" in pod.shape.unjudged:
            gang.ruled_out.pop(pod.uid, None)
