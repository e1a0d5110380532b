"""A gang's standing with its team's queue, which can change while it waits or is planned."""

from extender.core.fit.shortage import total_taken
from extender.core.gangs import refusals
from extender.core.gangs.members import Members
from extender.core.gangs.plan import Plan
from extender.core.gangs.refusal import Refusal
from extender.core.reservations.precedence import PLANS
from extender.core.state.state import State
from extender.core.tenancy.tree import Path


def refusal(state: State, members: Members) -> Refusal | None:
    """Why the waiting members have no queue to wait in."""
    if not state.books.are_kept:
        return None
    tree, unlike = state.books.tree, {pod.tenant: pod for pod in members.waiting}.values()
    if objection := min(filter(None, map(tree.objection, unlike)), default=None):
        return refusals.wrong_queue(members.key, objection)
    if len(queues := {tree.of(pod).key or "none" for pod in (*unlike, *members.placed[:1])}) > 1:
        return refusals.disagreement(members.key, "queue", sorted(queues))
    return None


def is_still(state: State, members: Members, path: Path) -> bool:
    """Whether the waiting members may start in that queue."""
    if not (state.books.are_kept and members.waiting):
        return not (path and members.waiting)
    return state.books.path_of(members.waiting[0]) == path and not refusal(state, members)


def objection(state: State, members: Members, plan: Plan) -> str | None:
    """Why the plan must not be released, in words. Pods that we do not bind use quota too."""
    path = plan.requester.share.path
    if not is_still(state, members, path):
        return "its queue has changed"
    if not path:
        return None
    held = state.planned(plan)
    wanted = total_taken(each.shape for each in held.assignments.values())
    caps = state.charges.limits(path, wanted, lambda class_: class_.purpose in PLANS, [held])
    if caps is None:
        return None
    before = [left for _, left in caps]
    for each in held.assignments.values():
        caps.charge(each.shape, state.nodes.rows([each.node]), 1)
    passed = (cap for (cap, left), had in zip(caps, before, strict=True) if left < min(had, 0))
    return next((refusals.over_limit(None, cap).text for cap in passed), None)
