"""kube-scheduler commits a member's volumes and devices before it calls bind; a plan follows."""

from collections.abc import Iterator

from msgspec.structs import replace

from extender.core.api.effects import Deallocate
from extender.core.api.records import DeviceClaim, Pod, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.plan import Plan
from extender.core.plans import planning
from extender.core.state.state import State

_STRANDED_FOR = 10.0


def follow(state: State, gang: Gang, plan: Plan, old: Pod, new: Pod) -> None:
    """The claims of a planned member have changed, and so has what it still has to take."""
    is_open, resolved = plan.is_open(new.uid), new.shape.resolved
    if old.shape.is_provisioning or new.shape.is_provisioning:
        plan.wait_for_volumes(state.now, state.members(gang.key).timeout)
    if old.shape.is_provisioning and is_open:
        plan.stragglers.recall(new.uid, state.now)
    if is_open:
        state.work.doubt(gang.key)
        state.work.reconcile(gang.key)
    elif resolved and resolved.obstacle:
        return  # kube-scheduler has passed it, so one of our watches is only behind another.
    elif resolved:  # Its node is settled, and like members should stay alike.
        new = replace(new, shape=replace(new.shape, resolved=replace(resolved, reaches=())))
    refit(state, plan, new)


def refit(state: State, plan: Plan, pod: Pod) -> None:
    assignment = state.planned(plan).assignments[pod.uid]
    if assignment.shape != pod.shape:
        planning.move(state, plan, {pod.uid: replace(assignment, shape=pod.shape)})
        state.work.see_room_shrink()


def give_back(state: State, gang: Gang, members: Members) -> None:
    """kube-scheduler does not undo an allocation when a bind fails, and nor does anyone else."""
    if not state.activity.is_active:
        return
    found = list(_allocated(state, gang, members))
    if not (found or gang.told.given_back or gang.told.stranded_since):
        return
    left = {each.name: each for each in found if not each.reserved_for}
    # A scheduler that dies leaves its member as the consumer, too.
    stranded = [
        c for c in found if c.reserved_for and all(u in gang.told.refused for u in c.reserved_for)
    ]
    since = gang.told.see_stranded(bool(stranded), state.now)
    if stranded and state.has_come(gang.key, since + _STRANDED_FOR):
        left |= {each.name: each for each in stranded}
    for name in gang.told.take_new_to_give_back({n: each.version for n, each in left.items()}):
        claim = left[name]
        state.emit(Deallocate(gang.key, Ref(claim.namespace, name, claim.uid), claim.version))


def is_being_given_back(state: State, gang: Gang, pod: Pod) -> bool:
    """kube-scheduler would not write a claim that is still reserved, and so not notice."""
    found = (state.cluster.device_claim(pod.namespace, use.name) for use in pod.uses)
    versions = gang.told.given_back
    return any(
        each.reserved_for and versions.get(each.name) == each.version for each in found if each
    )


def _allocated(state: State, gang: Gang, members: Members) -> Iterator[DeviceClaim]:
    for pod in members.waiting:
        for use in pod.uses:
            # Somebody may have had a claim allocated on purpose, but not one that was generated.
            if use.kind == "generated" or (use.kind == "device" and pod.uid in gang.lessons.came):
                claim = state.cluster.device_claim(pod.namespace, use.name)
                if claim and claim.allocation and claim.allocation.is_schedulers:
                    yield claim
