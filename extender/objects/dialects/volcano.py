"""Volcano: an annotation names a PodGroup, which may ask for a minimum of each role."""

from extender.core.api.naming import NAMING_ANNOTATIONS
from extender.core.api.records import Dialect, Labels, Membership
from extender.objects.problems import Problems

API_VERSION = "scheduling.volcano.sh/v1beta1"
ROLE = "volcano.sh/task-spec"


def membership(labels: Labels, annotations: Labels, problems: Problems) -> Membership | None:
    name = annotations.get(NAMING_ANNOTATIONS[Dialect.VOLCANO])
    return Membership(Dialect.VOLCANO, name) if name else None


def role(labels: Labels, annotations: Labels) -> str:
    return annotations.get(ROLE) or labels.get(ROLE, "")
