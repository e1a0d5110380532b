"""A member's rank, by its controller's label, and the slices that ranks fall into."""

from collections.abc import Sequence
from itertools import chain

from extender.core.api.records import Job, Pod, Topology
from extender.core.fit.nodes import Nodes, domain_of
from extender.words import natural

_WORKER_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"
_LABELS = (
    "kueue.x-k8s.io/pod-group-pod-index",
    "training.kubeflow.org/replica-index",
    _WORKER_INDEX,
    "volcano.sh/task-index",
    "batch.kubernetes.io/job-completion-index",
    "apps.kubernetes.io/pod-index",
)
_JOB_INDEX = "jobset.sigs.k8s.io/job-index"
_REPLICA_TYPE = "training.kubeflow.org/replica-type"
_REPLICATED_JOB = "jobset.sigs.k8s.io/replicatedjob-name"
_MOST_DIGITS = 9


def index_of(pod: Pod, label: str = "") -> int | None:
    for key in (label, *_LABELS) if label else _LABELS:
        if (value := pod.labels.get(key)) is not None:
            return _number(value)
    return None


def role_of(pod: Pod) -> str:
    """Each role counts its ranks anew."""
    return pod.labels.get(_REPLICA_TYPE) or pod.labels.get(_REPLICATED_JOB) or pod.role


def ranks(
    pods: Sequence[Pod], terms: Topology, gang: Sequence[Pod] = (), jobs: Sequence[Job] = ()
) -> list[int] | None:
    """None unless each has one of its own. Several Jobs follow each other.

    With all of the gang's pods and their Jobs, no rank shifts as others come and go.
    """
    indexes = [index_of(pod, terms.rank_label) for pod in pods]
    found = [each for each in indexes if each is not None]
    if len(found) < len(pods):
        return None
    if len(set(found)) < len(found) or _JOB_INDEX in pods[0].labels:
        owners = sorted({pod.owner.name if pod.owner else "" for pod in pods}, key=natural)
        places, role = {name: place for place, name in enumerate(owners)}, role_of(pods[0])
        seen = (index_of(pod, terms.rank_label) or 0 for pod in gang if role_of(pod) == role)
        sizes = (each.size + each.succeeded for each in jobs if each.name in places)
        size = max(max(chain(found, seen)) + 1, max(sizes, default=0))
        for position, pod in enumerate(pods):
            place = _number(pod.labels.get(_JOB_INDEX, ""))
            found[position] += size * (
                places[pod.owner.name if pod.owner else ""] if place is None else place
            )
    first = terms.first_rank or (
        _WORKER_INDEX in pods[0].labels and _lacks_leader(found, terms, gang)
    )
    return [each - first for each in found] if len(set(found)) == len(found) else None


def _lacks_leader(found: Sequence[int], terms: Topology, gang: Sequence[Pod]) -> bool:
    """A LeaderWorkerSet's leader has a template of its own, and often no part in the slices."""
    if min(found) == 0:
        return False
    leader = next((pod for pod in gang if pod.labels.get(_WORKER_INDEX) == "0"), None)
    if leader is not None:
        return leader.placed or leader.pending or not leader.topology.slices
    return not terms.slices or (max(found) + 1) % terms.slices[-1].size > 0


def by_placement(
    pods: Sequence[Pod], terms: Topology, nodes: Nodes, lost_on: Sequence[str]
) -> list[int]:
    """For members without ranks. The placed ones make up slices, and the others fill the gaps.

    Those that lost members have left come first: a remainder looks the same, but may have no room.
    """

    def path(name: str) -> list[str]:
        node = nodes.get(name)
        return [(node and domain_of(node, each.level)) or "" for each in terms.slices]

    found, rank, before = dict[str, int](), 0, None
    vacated, last, urgent = [path(each) for each in lost_on], terms.slices[-1].size, set[int]()
    for here, uid in sorted((path(pod.node), pod.uid) for pod in pods if pod.node):
        layers = zip(terms.slices, here, before or here, strict=True)
        size = next((each.size for each, one, other in layers if one != other), 1)
        found[uid] = rank = -(-rank // size) * size
        urgent.update([rank // last] if here in vacated else ())
        rank, before = rank + 1, here
    taken = set(found.values())
    every = (each for each in range(len(pods) + len(taken)) if each not in taken)
    gaps = iter(sorted(every, key=lambda each: each // last not in urgent))
    return [found[pod.uid] if pod.node else next(gaps) for pod in pods]


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS else None
