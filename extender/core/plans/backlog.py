"""A plan outlasts its timeout while its members may be in a long queue in kube-scheduler."""

from extender.core.gangs.members import Members
from extender.core.gangs.plan import Plan
from extender.core.plans import leaning, turns
from extender.core.state.state import State

_LONG = 50
# At kube-scheduler's default rate limit, each refusal's status write takes this long.
_SECONDS_A_PENDING_POD = 0.02
_LEAST_PATIENCE = 3.0


def wait_behind(state: State, plan: Plan, members: Members) -> None:
    pending = sum(pod.pending and state.is_ours(pod) for pod in state.cluster.unbound)
    if pending >= _LONG and not _was_tried_in_vain(state, plan, members):
        seconds = max(pending * _SECONDS_A_PENDING_POD, _LEAST_PATIENCE)
        plan.wait_behind_backlog(state.now, seconds, state.activity.called_at)


def _was_tried_in_vain(state: State, plan: Plan, members: Members) -> bool:
    """A member that came before the pods it follows was bound to fail, and is queued again."""
    held = state.planned(plan)
    due = turns.current(plan, held)
    planned_at = (plan.behind_since or plan.deadline) - members.timeout
    return not all(
        leaning.on_a_plan(state, [shape], but=held.holder)
        or leaning.on_pods_bound_since(state, [shape], planned_at)
        for shape in {due[uid].shape for uid in plan.stragglers.rejected if uid in due}
    )
