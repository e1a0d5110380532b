"""The older form of scheduler-plugins: the same PodGroup under another API group and label."""

from extender.core.api.naming import NAMING_LABELS
from extender.core.api.records import Dialect, Labels, Membership
from extender.objects.problems import Problems

API_VERSION = "scheduling.sigs.k8s.io/v1alpha1"


def membership(labels: Labels, annotations: Labels, problems: Problems) -> Membership | None:
    name = labels.get(NAMING_LABELS[Dialect.LEGACY])
    return Membership(Dialect.LEGACY, name) if name else None
