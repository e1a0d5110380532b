"""The marks of a pod that is meant to be in a gang, in a way that we do not read."""

from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS
from extender.core.api.records import Dialect, Labels
from extender.objects.dialects import koordinator
from extender.objects.dialects.min_members import MIN_MEMBERS

LABELS = {"grove.io/podgang": "Grove"}
ANNOTATIONS = {
    "yunikorn.apache.org/task-group-name": "YuniKorn",
    "yunikorn.apache.org/task-groups": "YuniKorn",
    "pod-group-name": "KAI",
    "scheduling.volcano.sh/group-min-member": "Volcano",
    "scheduling.volcano.sh/group-name": "Volcano",
    "armadaproject.io/gangId": "Armada",
    "godel.bytedance.com/pod-group-name": "Godel",
}

_ALONE = "so the pod is scheduled alone"
_USE_A_GROUP = f"name a PodGroup with the label {NAMING_LABELS[Dialect.PLUGINS]}"


def warning(labels: Labels, annotations: Labels) -> str:
    """For a pod that is in no gang; "" if nothing says that it should be."""
    if MIN_MEMBERS in annotations:
        return (
            f"annotation {MIN_MEMBERS} makes a gang of one controller's pods, but there is no "
            f"controller, {_ALONE}; {_USE_A_GROUP}"
        )
    for what, marks, known in ("label", labels, LABELS), ("annotation", annotations, ANNOTATIONS):
        for key, scheduler in known.items():
            if marks.get(key):
                return (
                    f"{scheduler}'s {what} {key} is not read, {_ALONE}; "
                    f"add the annotation {MIN_MEMBERS}, or {_USE_A_GROUP}"
                )
    if koordinator.MIN_AVAILABLE in annotations:
        return (
            f"annotation {koordinator.MIN_AVAILABLE} names no gang, {_ALONE}; "
            f"add the annotation {NAMING_ANNOTATIONS[Dialect.KOORDINATOR]}"
        )
    return ""
