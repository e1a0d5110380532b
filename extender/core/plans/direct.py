"""Direct binding: where kube-scheduler could tell us nothing new, a plan is bound at once.

kube-scheduler learns of such bindings only through its watch. Until then it would put other pods
in their room, which `holds/unseen.py` prevents.
"""

from extender.core.api.records import Namespace, Pod, Unjudged
from extender.core.api.settings import Placement
from extender.core.gangs.members import Members
from extender.core.gangs.refusals import listed
from extender.core.plans import leaning
from extender.core.state.state import State

_VOLUMES = ("volume", "ephemeral")


def qualifies(state: State, key: str) -> bool:
    return state.settings.direct_bind and objection(state, key) is None


def is_too_large(state: State, members: Members) -> bool:
    """For the barrier, and it has no other way."""
    if members.needed <= state.settings.max_parked:
        return False
    return not state.settings.direct_bind or _lasting_objection(state, members) is not None


def objection(state: State, key: str) -> str | None:
    """Why the gang's waiting members have to go through the barrier even so, in words."""
    members = state.members(key)
    if lasting := _lasting_objection(state, members):
        return lasting
    if leaning.on_a_plan(state, members.shapes, but=key):
        return "its affinity or spread counts on another gang's plan"
    may_park = members.needed <= state.settings.max_parked
    if may_park and state.activity.awaits_nomination(state.now):
        return "kube-scheduler is preempting, and has yet to say on which node"
    return None


def _lasting_objection(state: State, members: Members) -> str | None:
    if state.settings.placement is Placement.SCHEDULER:
        return "--placement is scheduler"
    for profile in state.settings.profiles:
        name = profile.scheduler_name
        if profile.spreads_by_default and any(pod.scheduler == name for pod in members.waiting):
            return f"profile {name} has hard default spread constraints"
    if unjudged := sorted({kind for shape in members.shapes for kind in shape.all_unjudged}):
        return f"its {listed(unjudged, 5)} cannot be judged"
    claimants = [pod for pod in members.waiting if pod.uses]
    for pod in claimants:
        if why := _to_be_prepared(state, pod):
            return f"pod {pod.name} has {why}"
    if claimants and state.cluster.may_miscount_attachments(claimants):
        return "its volumes' driver has an attach limit, and volumes that pods share"
    requested = {name for shape in members.shapes for name, _ in shape.requests}
    if provided := sorted(filter(state.room.has_by_claim, requested)):
        return f"a DeviceClass provides {provided[0]}, for which kube-scheduler makes a claim"
    if _may_be_repelled(state, members):
        return "namespaces cannot be read, and another pod's anti-affinity selects by them"
    return None


def _to_be_prepared(state: State, pod: Pod) -> str | None:
    for use in pod.uses:
        if use.kind not in _VOLUMES:
            return "a device claim"
        claim = state.cluster.volume_claim(pod.namespace, use.name)
        if claim is None or claim.wants is not None:
            return "a volume that is not bound"
    return None


def _may_be_repelled(state: State, members: Members) -> bool:
    """Also by a pod that may be between its filter and its bind."""
    if state.cluster.has_all(Namespace):
        return False
    held = state.room.neighbours.terms.near(members.waiting)
    related = (pod for pod in state.cluster.unbound_with_relations if pod.pending)
    return any(term.selector.namespace_labels for term in held) or any(
        Unjudged.POD_ANTI_AFFINITY in pod.shape.all_unjudged for pod in related
    )
