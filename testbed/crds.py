"""The CRDs: those that we ship, and the least that serves other projects' kinds."""

from pathlib import Path

import yaml

from testbed.objects import Json, annotated, resource

_MANIFESTS = Path(__file__).resolve().parent.parent / "manifests"


def _schemaless(
    group: str,
    version: str,
    kind: str = "PodGroup",
    scope: str = "Namespaced",
    **subresources: Json,
) -> Json:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    plural = f"{kind.lower()}s"
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [{**served, "subresources": subresources}],
    }
    name = f"{plural}.{group}"
    return resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


PLUGINS: Json = yaml.safe_load((_MANIFESTS / "podgroup-crd.yaml").read_text())
VOLCANO = _schemaless("scheduling.volcano.sh", "v1beta1")
LEGACY = annotated(
    _schemaless("scheduling.sigs.k8s.io", "v1alpha1", status={}),
    # The API server demands this of every group under k8s.io.
    {"api-approved.kubernetes.io": "unapproved, for tests"},
)
GANG_QUEUE: Json = yaml.safe_load((_MANIFESTS / "gangqueue-crd.yaml").read_text())
ELASTIC_QUOTA = _schemaless("scheduling.x-k8s.io", "v1alpha1", "ElasticQuota", status={})
VOLCANO_QUEUE = _schemaless("scheduling.volcano.sh", "v1beta1", "Queue", "Cluster", status={})
ALL = (PLUGINS, LEGACY, VOLCANO, GANG_QUEUE, ELASTIC_QUOTA, VOLCANO_QUEUE)
