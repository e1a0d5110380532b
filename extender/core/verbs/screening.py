"""Who is asking: what every verb has to know of a pod before its own rule applies."""

from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Pod, Ref
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.refusal import Refusal
from extender.core.holds.limits import Limits
from extender.core.state.state import State


def is_bystander(state: State, pod: Pod) -> bool:
    """Another scheduler's ordinary pod: we neither plan around it nor stand in its way."""
    return not (pod.memberships or state.is_ours(pod) or _is_limited(state, pod))


def refusal_on_sight(state: State, pod: Pod) -> Refusal | None:
    """Why this member cannot be scheduled, whatever its gang does."""
    if pod.memberships and not state.is_ours(pod):
        return refusals.other_scheduler(gang_keys(pod)[0], pod)
    if pod.memberships and pod.problem:
        return refusals.bad_member(gang_keys(pod)[0], pod)
    return None


def awaited_gang(state: State, pod: Pod) -> Gang | None:
    """The gang that the pod has to wait for, if any."""
    for key in gang_keys(pod):
        if not state.has_started_for(key, pod):
            return state.gangs[key]
    return None


def why_not_pending(asked: Pod | Ref, found: Pod | None) -> str:
    if found is None:
        why = "is not known under this UID"
    else:
        why = f"is bound to {found.node}" if found.node else "is gated, ended or being deleted"
    return f"pod {gang_key(asked.namespace, asked.name)} {why}"


def _is_limited(state: State, pod: Pod) -> bool:
    """Or naming another profile of the same scheduler would get round a limit."""
    return state.books.are_kept and Limits(state, pod, None).apply
