"""Manifests as people write them."""

import yaml

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
GPU = "nvidia.com/gpu"


def manifest(api_version, kind, name, **fields):
    metadata = {"name": name} | fields.pop("metadata", {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def node(name, gpus=8, labels=None, **spec):
    status = {"allocatable": {"cpu": "64", "pods": "110", GPU: gpus}}
    return manifest("v1", "Node", name, metadata={"labels": labels}, spec=spec, status=status)


def template(gang=None, gpus=0, metadata=None, **spec):
    containers = [{"name": "main", "resources": {"limits": {GPU: gpus}}}]
    labels = {GROUP_LABEL: gang} if gang else {}
    return {
        "metadata": {"labels": labels} | (metadata or {}),
        "spec": {"containers": containers} | spec,
    }


def pod(name, gang=None, status=None, **details):
    return manifest("v1", "Pod", name, status=status, **template(gang, **details))


def workload(kind, name, pods=None, metadata=None, status=None, **spec):
    api_version = "batch/v1" if kind == "Job" else "apps/v1"
    spec["template"] = pods or template()
    return manifest(api_version, kind, name, metadata=metadata or {}, spec=spec, status=status)


def pod_group(name, minimum, api_version="scheduling.x-k8s.io/v1alpha1", status=None, **spec):
    return manifest(
        api_version, "PodGroup", name, spec={"minMember": minimum} | spec, status=status
    )


def priority_class(name, value, **fields):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def save(path, *manifests):
    path.write_text(yaml.safe_dump_all(manifests))
    return path
