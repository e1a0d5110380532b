"""A binding, from the moment that the pod is assumed bound to the API server's last word."""

from extender.core.api.effects import Answer, Bind, Step
from extender.core.api.records import Pod, Ref
from extender.core.state.bind_calls import Binding
from extender.core.state.faults import Contained
from extender.core.state.state import State


def begin(state: State, pod: Pod, node: str, calls: list[int], gang: str = "") -> None:
    ref = Ref.to(pod)
    state.bind_calls.begin(Binding(ref, node, calls, gang))
    state.emit(Bind(ref, node))
    state.cluster.assume_bound(pod, node)


def end(state: State, uid: str, error: str) -> None:
    binding = state.bind_calls.end(uid)
    if binding is None:
        return
    pod = state.cluster.find(binding.pod)
    is_undone = bool(error) and pod is not None and state.cluster.undo_binding(pod)
    if pod and not is_undone and pod.node == binding.node:  # Only the reply was lost.
        error = ""
    for call in binding.calls:
        state.emit(Answer(call, error))
    gang = state.gangs.get(binding.gang)
    if error and gang is not None and not gang.backoff.is_on(state.now):
        with Contained(state, gang.key):
            reason = f"the binding of {binding.pod.name} failed: {error}"
            state.report(gang.key, Step.BIND_FAILED, f"gang {gang.key}: {reason}")
            if is_undone:
                gang.backoff.begin(reason, state.now)
