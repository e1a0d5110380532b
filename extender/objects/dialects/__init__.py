"""The ways to declare a gang. Each module reads a pod's claim in one dialect."""

from extender.core.membership import NAMING_ANNOTATIONS, NAMING_LABELS
from extender.core.records import Claim, Labels
from extender.objects.dialects import kueue, labels_alone, legacy, plugins, volcano
from extender.objects.problems import Problems, shown
from extender.objects.sharing import shared_part

ANNOTATIONS = (*NAMING_ANNOTATIONS.values(), volcano.ROLE, kueue.TOTAL_COUNT, kueue.FAST_ADMISSION)
"""Every annotation that a dialect reads."""

_READERS = (
    plugins.claim,
    legacy.claim,
    labels_alone.claim,
    volcano.claim,
    kueue.claim,
    kueue.claim_by_annotation,
)
_NAMING_LABELS = tuple(NAMING_LABELS.values())


def read_claims(labels: Labels, annotations: Labels, problems: Problems) -> tuple[Claim, ...]:
    if not annotations and labels.keys().isdisjoint(_NAMING_LABELS):
        return ()
    claims = tuple(claim for read in _READERS if (claim := read(labels, annotations, problems)))
    names = dict.fromkeys(claim.name for claim in claims)
    if len(names) > 1:
        problems.append(f"it names different gangs, {' and '.join(map(shown, names))}")
    return shared_part(claims)
