"""The ways to declare a gang. Each module reads a pod's membership in one dialect."""

from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS
from extender.core.api.records import Labels, Membership
from extender.objects.dialects import kueue, labels_alone, legacy, plugins, volcano
from extender.objects.problems import Problems, shown
from extender.objects.sharing import shared_part

ANNOTATIONS = (*NAMING_ANNOTATIONS.values(), volcano.ROLE, kueue.TOTAL_COUNT, kueue.FAST_ADMISSION)
"""Every annotation that a dialect reads."""

_READERS = (
    plugins.membership,
    legacy.membership,
    labels_alone.membership,
    volcano.membership,
    kueue.membership,
    kueue.claim_by_annotation,
)
_NAMING_LABELS = tuple(NAMING_LABELS.values())


def read_memberships(
    labels: Labels, annotations: Labels, problems: Problems
) -> tuple[Membership, ...]:
    if not annotations and labels.keys().isdisjoint(_NAMING_LABELS):
        return ()
    memberships = tuple(
        membership for read in _READERS if (membership := read(labels, annotations, problems))
    )
    names = dict.fromkeys(membership.name for membership in memberships)
    if len(names) > 1:
        problems.append(f"it names different gangs, {' and '.join(map(shown, names))}")
    return shared_part(memberships)
