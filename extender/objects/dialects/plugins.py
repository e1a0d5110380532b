"""scheduler-plugins: a label names a PodGroup. Kubeflow, KubeRay and the Spark operator use it."""

from extender.core.api.naming import NAMING_LABELS
from extender.core.api.records import Dialect, Labels, Membership
from extender.objects.problems import Problems

API_VERSION = "scheduling.x-k8s.io/v1alpha1"


def membership(labels: Labels, annotations: Labels, problems: Problems) -> Membership | None:
    name = labels.get(NAMING_LABELS[Dialect.PLUGINS])
    return Membership(Dialect.PLUGINS, name) if name else None
