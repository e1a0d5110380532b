"""What is wrong with a pod, though not so wrong that it is refused."""

from collections.abc import Sequence

from extender.core.api.effects import Report, Step
from extender.core.api.naming import gang_key
from extender.core.api.records import Group, Pod, Ref
from extender.core.state.state import State


def warn(state: State, pod: Pod) -> None:
    """Of an ordinary pod. A gang is warned once for all its members."""
    if pod.memberships or not (pod.pending and state.is_ours(pod)):
        return
    found = (Step.NOT_A_GANG, pod.rare.warning), (Step.BAD_RUN_TIME, about_run_time(state, [pod]))
    for step, warning in found:
        if warning:
            key = gang_key(pod.namespace, pod.name)
            state.emit(Report(key, step, f"pod {key}: {warning}", Ref.to(pod)))


def about_run_time(state: State, pods: Sequence[Pod], group: Group | None = None) -> str:
    for each in (group, state.cluster.job_of(pods[0])):
        if each and each.run_time.warning:
            return each.run_time.warning
    return next((pod.rare.run_time.warning for pod in pods if pod.rare.run_time.warning), "")
