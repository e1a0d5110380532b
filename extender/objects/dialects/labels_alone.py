"""Labels alone: one names the gang and another states its minimum. There is no PodGroup."""

from extender.core.membership import NAMING_LABELS
from extender.core.records import Claim, Dialect, Labels
from extender.objects.dialects.minimum import stated_minimum
from extender.objects.problems import Problems

MIN_AVAILABLE = "pod-group.scheduling.sigs.k8s.io/min-available"


def claim(labels: Labels, annotations: Labels, problems: Problems) -> Claim | None:
    name = labels.get(NAMING_LABELS[Dialect.LABELS])
    if not name:
        return None
    return Claim(Dialect.LABELS, name, stated_minimum(labels, MIN_AVAILABLE, "label", problems))
