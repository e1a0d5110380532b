"""Each call goes to its verb. One that raises still gets an answer, which lets nothing through."""

from extender.core.api.effects import Answer, Filtered, Reply, Scored, Steered
from extender.core.api.events import BindCall, FilterCall, PreemptCall, PrioritizeCall
from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.state.faults import contain, describe
from extender.core.state.state import State
from extender.core.verbs.bind import bind
from extender.core.verbs.filter import filter_nodes
from extender.core.verbs.preempt import preempt
from extender.core.verbs.prioritize import prioritize


def reply_to(state: State, call: FilterCall | PrioritizeCall | PreemptCall) -> Reply:
    try:
        if isinstance(call, FilterCall):
            return filter_nodes(state, call)
        return prioritize(state, call) if isinstance(call, PrioritizeCall) else preempt(state, call)
    except Exception as error:
        contain(state, _subject(call.pod), error)
    if isinstance(call, FilterCall):
        return Filtered(error=_internal_error(state))
    return Scored() if isinstance(call, PrioritizeCall) else Steered()


def take_bind(state: State, call: BindCall) -> None:
    try:
        bind(state, call)
        return
    except Exception as error:
        pod = state.cluster.find(call.pod)
        contain(state, _subject(pod) if pod else call.pod, error)
    binding = state.bind_calls.bindings.get(call.uid)
    is_answered = any(isinstance(each, Answer) and each.call == call.call for each in state.effects)
    if not (is_answered or (binding and call.call in binding.calls)):
        state.emit(Answer(call.call, _internal_error(state)))


def _subject(pod: Pod) -> str | Pod:
    return gang_keys(pod)[0] if pod.memberships else pod


def _internal_error(state: State) -> str:
    return f"gang-extender failed on this pod; see its log. {describe(state.errors[-1])}"
