"""Emptying a cluster, which takes a small part of the time that starting another does."""

import re

from testbed.api import Api, ApiError
from testbed.objects import Json

_KINDS = (
    ("/apis/admissionregistration.k8s.io/v1", "validatingadmissionpolicybindings"),
    ("/apis/admissionregistration.k8s.io/v1", "validatingadmissionpolicies"),
    ("/api/v1", "resourcequotas"),
    ("/apis/batch/v1", "jobs"),
    ("/apis/apps/v1", "deployments"),
    ("/apis/apps/v1", "replicasets"),
    ("/apis/apps/v1", "statefulsets"),
    ("/apis/apps/v1", "controllerrevisions"),
    ("/api/v1", "pods"),
    ("/api/v1", "nodes"),
    ("/api/v1", "persistentvolumeclaims"),
    ("/api/v1", "persistentvolumes"),
    ("/api/v1", "serviceaccounts"),
    ("/apis/scheduling.x-k8s.io/v1alpha1", "podgroups"),
    ("/apis/scheduling.sigs.k8s.io/v1alpha1", "podgroups"),
    ("/apis/scheduling.volcano.sh/v1beta1", "podgroups"),
    ("/apis/gang-extender.io/v1alpha1", "gangqueues"),
    ("/apis/scheduling.x-k8s.io/v1alpha1", "elasticquotas"),
    ("/apis/scheduling.volcano.sh/v1beta1", "queues"),
    ("/apis/policy/v1", "poddisruptionbudgets"),
    ("/apis/scheduling.k8s.io/v1", "priorityclasses"),
    ("/apis/node.k8s.io/v1", "runtimeclasses"),
    ("/apis/storage.k8s.io/v1", "storageclasses"),
    ("/apis/storage.k8s.io/v1", "csinodes"),
    ("/apis/resource.k8s.io/v1", "resourceclaims"),
    ("/apis/resource.k8s.io/v1", "resourceclaimtemplates"),
    ("/apis/resource.k8s.io/v1", "resourceslices"),
    ("/apis/resource.k8s.io/v1", "deviceclasses"),
    ("/apis/coordination.k8s.io/v1", "leases"),
    ("/api/v1", "events"),
)
_BUILT_IN = re.compile(r"default|kube-(system|public|node-lease)|system-.*-critical|apiserver-.*")
_AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}


def wipe(api: Api) -> None:
    """Delete all objects of the kinds above, and the namespaces that were added."""
    for root, plural in _KINDS:
        for item in filter(_was_added, _items_if_served(api, f"{root}/{plural}")):
            metadata = item["metadata"]
            scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
            _delete(api, f"{root}{scope}/{plural}/{metadata['name']}")
    for item in filter(_was_added, api.items("/api/v1/namespaces")):
        path = f"/api/v1/namespaces/{item['metadata']['name']}"
        api.call("PUT", f"{path}/finalize", {**api.call("DELETE", path), "spec": {}})


def _items_if_served(api: Api, path: str) -> list[Json]:
    try:
        return api.items(path)
    except ApiError as error:
        if error.status != 404:
            raise
        return []


def _was_added(item: Json) -> bool:
    return not _BUILT_IN.fullmatch(item["metadata"]["name"])


def _delete(api: Api, path: str) -> None:
    # No controller runs that would lift a finalizer.
    if api.call("DELETE", path, _AT_ONCE)["metadata"].get("finalizers"):
        api.call("PATCH", path, {"metadata": {"finalizers": None}})
