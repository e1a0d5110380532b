"""Pods and PodGroups to their records, as the API server would have admitted them."""

from typing import TypeVar

from extender.core.api.records import Budget, Group, Node, Pod
from extender.objects.groups import decode_group
from extender.objects.pods import decode_pod
from extender.offline.manifests.defaults import default_pod_spec
from extender.offline.manifests.kinds import DIALECTS, api_group
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.priorities import Priorities

R = TypeVar("R", Pod, Node, Group, Budget)


class Admission:
    """A fault that a cluster has accepted gives a note, and any other an InputError."""

    def __init__(self, priorities: Priorities, notes: list[str]) -> None:
        self._priorities, self._notes = priorities, notes

    def pod(self, manifest: Manifest, is_stored: bool) -> Pod:
        spec = default_pod_spec(manifest.part("spec"), self._priorities)
        pod = decode_pod(manifest.encode(manifest.body | {"spec": spec}))
        if not (pod.problem and is_stored):
            return sound(pod, manifest)
        # The API server checks everything but what labels and annotations say.
        unmarked: Json = manifest.part("metadata").body | {"labels": {}, "annotations": {}}
        rest = manifest.body | {"metadata": unmarked, "spec": spec}
        sound(decode_pod(manifest.encode(rest)), manifest)
        self._notes.append(f"{manifest.origin}: {pod.problem}")
        return pod

    def group(self, manifest: Manifest, is_stored: bool) -> Group:
        group = decode_group(DIALECTS[api_group(manifest)], manifest.encode(manifest.body))
        if not (group.problem and is_stored):
            return sound(group, manifest)
        manifest.part("spec").get("minMember", 0)  # Raises if it is no number.
        self._notes.append(f"{manifest.origin}: {group.problem}")
        return group


def sound(record: R, manifest: Manifest) -> R:
    if record.problem:
        raise manifest.error(record.problem)
    return record
