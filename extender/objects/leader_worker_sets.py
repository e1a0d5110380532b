"""What a LeaderWorkerSet's pod says of its group."""

from msgspec.structs import replace

from extender.core.api.records import Labels, Topology
from extender.objects.dialects.minimum import stated_minimum
from extender.objects.sharing import shared_part

_WORKER_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"
_SIZE = "leaderworkerset.sigs.k8s.io/size"
_EXCLUSIVE = "leaderworkerset.sigs.k8s.io/exclusive-topology"

ANNOTATIONS = (_SIZE, _EXCLUSIVE)


def leads(labels: Labels, annotations: Labels) -> int:
    """The size of the group if the pod is its leader, else 0."""
    if labels.get(_WORKER_INDEX) != "0":
        return 0
    return stated_minimum(annotations, _SIZE, "annotation", problems=[])


def is_exclusive(annotations: Labels) -> bool:
    return bool(annotations.get(_EXCLUSIVE))


def with_exclusive(topology: Topology, annotations: Labels) -> Topology:
    """The controller ties workers to their leader's domain, whoever has admitted them."""
    if topology.required or not is_exclusive(annotations):
        return topology
    return shared_part(replace(topology, required=annotations[_EXCLUSIVE]))
