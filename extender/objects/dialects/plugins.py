"""scheduler-plugins: a label names a PodGroup. Kubeflow, KubeRay and the Spark operator use it."""

from extender.core.membership import NAMING_LABELS
from extender.core.records import Claim, Dialect, Labels
from extender.objects.problems import Problems

API_VERSION = "scheduling.x-k8s.io/v1alpha1"


def claim(labels: Labels, annotations: Labels, problems: Problems) -> Claim | None:
    name = labels.get(NAMING_LABELS[Dialect.PLUGINS])
    return Claim(Dialect.PLUGINS, name) if name else None
