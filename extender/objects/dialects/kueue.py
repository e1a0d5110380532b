"""Kueue's plain pods: a label names the gang and an annotation states its size."""

from extender.core.membership import NAMING_LABELS
from extender.core.records import Claim, Dialect, Labels
from extender.objects.dialects.minimum import stated_minimum
from extender.objects.problems import Problems

TOTAL_COUNT = "kueue.x-k8s.io/pod-group-total-count"


def claim(labels: Labels, annotations: Labels, problems: Problems) -> Claim | None:
    name = labels.get(NAMING_LABELS[Dialect.KUEUE])
    if not name:
        return None
    minimum = stated_minimum(annotations, TOTAL_COUNT, "annotation", problems)
    return Claim(Dialect.KUEUE, name, minimum)
