"""The older form of scheduler-plugins: the same PodGroup under another API group and label."""

from extender.core.membership import NAMING_LABELS
from extender.core.records import Claim, Dialect, Labels
from extender.objects.problems import Problems

API_VERSION = "scheduling.sigs.k8s.io/v1alpha1"


def claim(labels: Labels, annotations: Labels, problems: Problems) -> Claim | None:
    name = labels.get(NAMING_LABELS[Dialect.LEGACY])
    return Claim(Dialect.LEGACY, name) if name else None
