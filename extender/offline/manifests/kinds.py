"""The kinds of object that are read."""

from extender.objects.groups import GROUP_APIS
from extender.objects.queues import QUEUE_APIS
from extender.offline.manifests.manifest import Manifest

DIALECTS = {api.api_version.partition("/")[0]: dialect for dialect, api in GROUP_APIS.items()}
WORKLOADS = ("Job", "Deployment", "ReplicaSet", "StatefulSet")
VOLCANO_JOBS_GROUP = "batch.volcano.sh"
VOLCANO_JOB = f"Job.{VOLCANO_JOBS_GROUP}"

_STORAGE, _DEVICES = "storage.k8s.io", "resource.k8s.io"
_API_GROUPS = {
    "Node": ("",),
    "Namespace": ("",),
    "Pod": ("",),
    "PodGroup": tuple(DIALECTS),
    "PodDisruptionBudget": ("policy",),
    "PriorityClass": ("scheduling.k8s.io",),
    "Job": ("batch",),
    "Deployment": ("apps", "extensions"),
    "ReplicaSet": ("apps", "extensions"),
    "StatefulSet": ("apps",),
    "PersistentVolumeClaim": ("",),
    "PersistentVolume": ("",),
    "StorageClass": (_STORAGE,),
    "CSINode": (_STORAGE,),
    "CSIDriver": (_STORAGE,),
    "ResourceClaim": (_DEVICES,),
    "ResourceClaimTemplate": (_DEVICES,),
    "ResourceSlice": (_DEVICES,),
    "DeviceClass": (_DEVICES,),
    **{api.kind: (api.api_version.partition("/")[0],) for api in QUEUE_APIS.values()},
}


def api_group(manifest: Manifest) -> str:
    if version := manifest.get("apiVersion", ""):
        return version.rpartition("/")[0]
    if manifest.kind == "PodGroup":
        raise manifest.error("a PodGroup needs an apiVersion to tell its dialect")
    return _API_GROUPS.get(manifest.kind, ("",))[0]


def kind_of(manifest: Manifest) -> str:
    """Its kind, with Volcano's Job told from that of Kubernetes."""
    if manifest.kind != "Job" or (group := api_group(manifest)) == "batch":
        return manifest.kind
    spec = manifest.body.get("spec")
    is_volcanos = group == VOLCANO_JOBS_GROUP or (isinstance(spec, dict) and "tasks" in spec)
    return VOLCANO_JOB if is_volcanos else f"Job.{group}"


def skipped_as(manifest: Manifest) -> str:
    """What to call the kind of an object that is not read; "" if it is read."""
    kind, group = manifest.kind, api_group(manifest)
    if group not in _API_GROUPS.get(kind, ()):
        # Volcano's Job, for one, must not be mistaken for the kind that is read.
        return f"{kind}.{group}" if kind in _API_GROUPS and group else kind
    version = manifest.get("apiVersion", "").rpartition("/")[2]
    if group == _DEVICES and version not in ("", "v1"):  # Older ones have other fields.
        return f"{kind}.{version}.{group}"
    return ""
