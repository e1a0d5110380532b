"""Kueue's plain pods: a label or an annotation names the gang, and another states its size."""

from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS
from extender.core.api.records import Dialect, Labels, Membership
from extender.objects.dialects.minimum import stated_minimum
from extender.objects.problems import Problems

TOTAL_COUNT = "kueue.x-k8s.io/pod-group-total-count"
FAST_ADMISSION = "kueue.x-k8s.io/pod-group-fast-admission"


def membership(labels: Labels, annotations: Labels, problems: Problems) -> Membership | None:
    return _claim(labels.get(NAMING_LABELS[Dialect.KUEUE]), annotations, problems)


def claim_by_annotation(
    labels: Labels, annotations: Labels, problems: Problems
) -> Membership | None:
    name = annotations.get(NAMING_ANNOTATIONS[Dialect.KUEUE])
    is_new = name != labels.get(NAMING_LABELS[Dialect.KUEUE])
    return _claim(name, annotations, problems) if is_new else None


def _claim(name: str | None, annotations: Labels, problems: Problems) -> Membership | None:
    if not name:
        return None
    minimum = stated_minimum(annotations, TOTAL_COUNT, "annotation", problems)
    if annotations.get(FAST_ADMISSION) == "true":
        # Kueue marks a StatefulSet's pods so: the second may not exist until the first is ready.
        minimum = min(minimum, 1)
    return Membership(Dialect.KUEUE, name, minimum)
