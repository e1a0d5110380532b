"""Labels alone: one names the gang and another states its minimum. There is no PodGroup."""

from extender.core.api.naming import NAMING_LABELS
from extender.core.api.records import Dialect, Labels, Membership
from extender.objects.dialects.minimum import stated_minimum
from extender.objects.problems import Problems

MIN_AVAILABLE = "pod-group.scheduling.sigs.k8s.io/min-available"


def membership(labels: Labels, annotations: Labels, problems: Problems) -> Membership | None:
    name = labels.get(NAMING_LABELS[Dialect.LABELS])
    if not name:
        return None
    return Membership(
        Dialect.LABELS, name, stated_minimum(labels, MIN_AVAILABLE, "label", problems)
    )
