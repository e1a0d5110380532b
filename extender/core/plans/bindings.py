"""A binding, from the moment that the pod is assumed bound to the API server's last word."""

from collections.abc import Sequence

from extender.core.api.effects import Answer, Bind, Step, Withdraw
from extender.core.api.events import BindEnded
from extender.core.plans import backfill
from extender.core.state.bind_calls import Binding
from extender.core.state.faults import Contained
from extender.core.state.state import State


def begin(state: State, bindings: Sequence[Binding], borrows_from: str = "") -> None:
    """All are under way before any is assumed, so an error that this leads to cannot part them."""
    pods = [state.cluster.find(each.pod) for each in bindings]
    word = backfill.word(state, bindings[0].gang, filter(None, pods), borrows_from)
    for each in bindings:
        state.bind_calls.begin(each)
        state.emit(Bind(each.pod, each.node, not each.calls, word, each.gang))
    for pod, each in zip(pods, bindings, strict=True):
        assert pod is not None
        state.cluster.assume_bound(pod, each.node, state.now)


def see_member_go(state: State, uid: str) -> None:
    """Direct bindings can wait for seconds, and without this member they would split its gang."""
    binding = state.bind_calls.bindings.get(uid)
    if binding is not None and state.settings.direct_bind:
        state.emit(Withdraw(binding.gang))


def end(state: State, ended: BindEnded) -> None:
    binding, error = state.bind_calls.end(ended.uid), ended.error
    if binding is None:
        return
    pod = state.cluster.find(binding.pod)
    is_undone = bool(error) and pod is not None and state.cluster.undo_binding(pod)
    if pod and not is_undone and pod.node == binding.node:  # Only the reply was lost.
        error = ""
    for call in binding.calls:
        state.emit(Answer(call, error))
    gang = state.gangs.get(binding.gang)
    if (
        not error
        and gang
        and gang.right_to_preempt.is_released
        and not state.bind_calls.binds(gang.key)
    ):
        gang.right_to_preempt.restore()
        state.work.reconcile(gang.key)
    if gang is not None and is_undone and ended.is_denied:
        gang.backoff.see_denied(binding.node)
    elif gang is not None and gang.backoff.denied_on and not error:
        gang.backoff.see_bound(state.now)
    if error and gang is not None and not gang.backoff.is_on(state.now):
        with Contained(state, gang.key):
            reason = f"the binding of {binding.pod.name} failed: {error}"
            state.report(gang.key, Step.BIND_FAILED, f"gang {gang.key}: {reason}")
            if is_undone:
                gang.backoff.begin_for_a_binding(reason, state.now)
                gang.right_to_preempt.see_plan_fail(state.now)
