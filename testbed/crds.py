"""The PodGroup CRDs: the one that we ship, and the least that serves the other two dialects."""

from pathlib import Path

import yaml

from testbed.objects import Json, annotated, resource

_MANIFESTS = Path(__file__).resolve().parent.parent / "manifests"


def _schemaless(group: str, version: str, **subresources: Json) -> Json:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "PodGroup", "plural": "podgroups"},
        "versions": [{**served, "subresources": subresources}],
    }
    name = f"podgroups.{group}"
    return resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


PLUGINS: Json = yaml.safe_load((_MANIFESTS / "podgroup-crd.yaml").read_text())
VOLCANO = _schemaless("scheduling.volcano.sh", "v1beta1")
LEGACY = annotated(
    _schemaless("scheduling.sigs.k8s.io", "v1alpha1", status={}),
    # The API server demands this of every group under k8s.io.
    {"api-approved.kubernetes.io": "unapproved, for tests"},
)
ALL = (PLUGINS, LEGACY, VOLCANO)
