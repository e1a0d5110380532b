"""The annotations that ask for a gang to stay within a rack, a zone or another domain."""

from extender.core.api.records import Labels, Topology
from extender.objects.problems import Problems, shown
from extender.objects.sharing import shared_part

_REQUIRED = (
    "kueue.x-k8s.io/podset-required-topology",
    "kai.scheduler/topology-required-placement",
)
_PREFERRED = (
    "kueue.x-k8s.io/podset-preferred-topology",
    "kai.scheduler/topology-preferred-placement",
)
_PLACED_BY_KUEUE = "kueue.x-k8s.io/workload"
"""Kueue then gives each pod a node selector, and may choose a different domain for each pod set."""

ANNOTATIONS = (*_REQUIRED, *_PREFERRED, _PLACED_BY_KUEUE)

_ANYWHERE = Topology()


def read_topology(annotations: Labels, problems: Problems) -> Topology:
    if annotations.keys().isdisjoint(ANNOTATIONS):
        return _ANYWHERE
    if _PLACED_BY_KUEUE in annotations:
        annotations = {key: annotations[key] for key in annotations if not key.startswith("kueue.")}
    required = _node_label(annotations, _REQUIRED, "required", problems)
    preferred = _node_label(annotations, _PREFERRED, "preferred", problems)
    return shared_part(Topology(required, preferred))


def _node_label(annotations: Labels, keys: tuple[str, ...], what: str, problems: Problems) -> str:
    named = list(dict.fromkeys(filter(None, map(annotations.get, keys))))
    if len(named) > 1:
        problems.append(f"{what} topology is both {' and '.join(map(shown, named))}")
    return named[0] if named else ""
