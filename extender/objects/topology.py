"""The annotations that ask for a gang to stay within a rack, a zone or another domain."""

from msgspec.structs import replace

from extender.core.api.records import Labels, Topology
from extender.objects import gathering, slices, tiers
from extender.objects.dialects.minimum import whole_number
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
_UNCONSTRAINED = "kueue.x-k8s.io/podset-unconstrained-topology"
_RANK_LABEL = "kueue.x-k8s.io/pod-group-pod-index-label"
_FIRST_RANK = "kueue.x-k8s.io/pod-index-offset"
_PLACED_BY_KUEUE = "kueue.x-k8s.io/workload"
"""Kueue then gives each pod a node selector, and may choose a different domain for each pod set."""

_FINER = frozenset((*slices.ANNOTATIONS, _UNCONSTRAINED, _RANK_LABEL, _FIRST_RANK))
_WISHES = frozenset((*_REQUIRED, *_PREFERRED, *_FINER, *tiers.ANNOTATIONS, gathering.SPEC))
ANNOTATIONS = (*sorted(_WISHES), _PLACED_BY_KUEUE)

_TRUE = ("1", "t", "T", "true", "True", "TRUE")
"""As Go reads it."""
_LONGEST_KEY = 317
_ANYWHERE = Topology()


def read_topology(
    labels: Labels, annotations: Labels, problems: Problems, tier: Topology | None = None
) -> Topology:
    """`tier` is from the spec of a Volcano PodGroup, and replaces Volcano's annotations."""
    if tier is None and _WISHES.isdisjoint(annotations):
        return _ANYWHERE
    if _PLACED_BY_KUEUE in annotations:
        annotations = {key: annotations[key] for key in annotations if not key.startswith("kueue.")}
    tier = tier or tiers.read_annotated(annotations, problems)
    gathered = gathering.read_gathering(annotations, problems)
    required = [*map(annotations.get, _REQUIRED), tier.required, gathered.required]
    preferred = _level([*map(annotations.get, _PREFERRED)], "preferred", problems)
    topology = Topology(
        _level(required, "required", problems),
        preferred or tier.preferred or gathered.preferred,
        gathered.slices,
    )
    if not _FINER.isdisjoint(annotations):
        layers = slices.read_slices(labels, annotations, problems) or gathered.slices
        is_hard = any(each.is_required for each in layers)
        topology = replace(
            topology,
            slices=layers,
            rank_label=annotations.get(_RANK_LABEL, "")[:_LONGEST_KEY],
            first_rank=_first_rank(annotations, problems if is_hard else []),
            is_unconstrained=annotations.get(_UNCONSTRAINED) in _TRUE,
        )
    return shared_part(within_bounds(topology, problems))


def within_bounds(topology: Topology, problems: Problems) -> Topology:
    """Without the levels that are too long to be a label's key. Every part repeats its level."""
    layers = topology.slices
    for level in (topology.required, *(each.level for each in layers if each.is_required)):
        if len(level) > _LONGEST_KEY:
            problems.append(f"required topology {shown(level)} is too long for a label's key")
            return _ANYWHERE
    if len(topology.preferred) > _LONGEST_KEY:
        topology = replace(topology, preferred="")
    kept = tuple(each for each in layers if len(each.level) <= _LONGEST_KEY)
    return topology if kept == layers else replace(topology, slices=kept)


def _level(levels: list[str | None], what: str, problems: Problems) -> str:
    named = list(dict.fromkeys(filter(None, levels)))
    if len(named) > 1:
        problems.append(f"{what} topology is both {' and '.join(map(shown, named))}")
    return named[0] if named else ""


def _first_rank(annotations: Labels, problems: Problems) -> int:
    text = annotations.get(_FIRST_RANK, "0")
    if (number := whole_number(text)) is not None and 0 <= number <= slices.LARGEST:
        return number
    problems.append(f"annotation {_FIRST_RANK} {shown(text)} is not a 32-bit number from 0 up")
    return 0
