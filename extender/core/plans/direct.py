"""Direct binding: where kube-scheduler could tell us nothing new, a plan is bound at once.

kube-scheduler learns of such bindings only through its watch. Until then it would put other pods
in their room, which `holds/unseen.py` prevents.
"""

from extender.core.api.records import Namespace, Pod
from extender.core.api.settings import Placement
from extender.core.fit.rules import is_device
from extender.core.gangs.members import Members
from extender.core.gangs.refusals import listed
from extender.core.placement.demand import Demand, Layout
from extender.core.plans import leaning
from extender.core.state.state import State

UNSUITED = "kube-scheduler makes a device claim on its nodes, or it counts on another gang's plan"
"""What `suits` finds, in words."""
_VOLUMES = ("volume", "ephemeral")


def qualifies(state: State, members: Members) -> bool:
    return state.settings.direct_bind and objection(state, members) is None


def objection(state: State, members: Members) -> str | None:
    """Why the waiting members have to go through the barrier even so, in words."""
    if state.settings.placement is Placement.SCHEDULER:
        return "--placement is scheduler"
    if unjudged := sorted({kind for shape in members.shapes for kind in shape.all_unjudged}):
        return f"its {listed(unjudged, 5)} cannot be judged"
    for pod in members.waiting:
        if pod.uses and (why := _to_be_prepared(state, pod)):
            return f"pod {pod.name} has {why}"
    if _may_be_repelled(state, members):
        return "namespaces cannot be read, and another pod's anti-affinity selects by them"
    return None


def suits(state: State, demand: Demand, layout: Layout) -> bool:
    shapes = (each.shape for each in demand.pod_sets)
    return not (_gets_a_claim(state, demand, layout) or leaning.on_a_plan(state, shapes))


def _gets_a_claim(state: State, demand: Demand, layout: Layout) -> bool:
    """Where a DeviceClass provides an extended resource, kube-scheduler makes a claim for it."""
    for each, rows in zip(demand.pod_sets, layout, strict=True):
        devices = {name for name, _ in each.shape.requests if is_device(name)}
        for node in state.nodes.names_at(rows) if devices else ():
            if any(name in devices for name, _ in state.room.devices_of(node)):
                return True
    return False


def _to_be_prepared(state: State, pod: Pod) -> str | None:
    for use in pod.uses:
        if use.kind not in _VOLUMES:
            return "a device claim"
        claim = state.cluster.volume_claim(pod.namespace, use.name)
        if claim is None or claim.wants is not None:
            return "a volume that is not bound"
    return None


def _may_be_repelled(state: State, members: Members) -> bool:
    terms = state.room.neighbours.terms
    if not terms or state.cluster.has_all(Namespace):
        return False
    return any(term.selector.namespace_labels for term in terms.near(members.waiting))
