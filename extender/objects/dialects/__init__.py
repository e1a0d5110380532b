"""The ways to declare a gang. Each module reads a pod's membership in one dialect."""

from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS
from extender.core.api.records import Labels, Membership, Owner
from extender.objects.dialects import (
    koordinator,
    kueue,
    labels_alone,
    legacy,
    min_members,
    plugins,
    unread,
    volcano,
)
from extender.objects.problems import Problems, shown
from extender.objects.sharing import shared_part

ANNOTATIONS = (
    *NAMING_ANNOTATIONS.values(),
    volcano.ROLE,
    kueue.TOTAL_COUNT,
    kueue.FAST_ADMISSION,
    koordinator.MIN_AVAILABLE,
    min_members.MIN_MEMBERS,
    *unread.ANNOTATIONS,
)
"""Every annotation that a dialect reads."""
LABELS = frozenset((*NAMING_LABELS.values(), *unread.LABELS))
"""A pod with none of these and none of the annotations says nothing of a gang."""

_EQUALS = (plugins.membership, legacy.membership, labels_alone.membership, volcano.membership)
_KUEUE = (kueue.membership, kueue.claim_by_annotation)


def read_memberships(
    labels: Labels, annotations: Labels, owner: Owner | None, problems: Problems
) -> tuple[Membership, ...]:
    """A dialect that loses to another is not read, so its faults are no problem."""
    found = [each for read in _EQUALS if (each := read(labels, annotations, problems))]
    if not found:
        stated = koordinator.membership(annotations, problems) or min_members.membership(
            labels, annotations, owner, problems
        )
        # Kueue's comes last: it marks pods by itself, whatever gang their author has declared.
        by_kueue = (each for read in _KUEUE if (each := read(labels, annotations, problems)))
        found = [stated] if stated else list(by_kueue)
    names = dict.fromkeys(membership.name for membership in found)
    if len(names) > 1:
        problems.append(f"it names different gangs, {' and '.join(map(shown, names))}")
    return shared_part(tuple(found))
