"""Manifests as people write them."""

import yaml

from extender.core.api.records import Pod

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


def storage_class(name, provisioner="kubernetes.io/no-provisioner", **fields):
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"} | fields
    return manifest("storage.k8s.io/v1", "StorageClass", name, **fields)


def volume(name, home, status=None, **spec):
    here = {"key": "kubernetes.io/hostname", "operator": "In", "values": [home]}
    usual = {
        "capacity": {"storage": "1Gi"},
        "storageClassName": "local",
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
    }
    return manifest("v1", "PersistentVolume", name, spec=usual | spec, status=status)


def claim(name, metadata=None, **spec):
    usual = {"resources": {"requests": {"storage": "1Gi"}}, "storageClassName": "local"}
    return manifest("v1", "PersistentVolumeClaim", name, metadata=metadata or {}, spec=usual | spec)


def mounting(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def device_class(name="gpu", **spec):
    return manifest("resource.k8s.io/v1", "DeviceClass", name, spec=spec)


def device_slice(home, count):
    spec = {
        "driver": "example.com",
        "nodeName": home,
        "pool": {"name": home, "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{index}"} for index in range(count)],
    }
    return manifest("resource.k8s.io/v1", "ResourceSlice", home, spec=spec)


def device_claim(name, metadata=None, status=None, **exactly):
    request = {"name": "r", "exactly": {"deviceClassName": "gpu"} | exactly}
    fields = {"metadata": metadata or {}, "spec": {"devices": {"requests": [request]}}}
    return manifest("resource.k8s.io/v1", "ResourceClaim", name, status=status, **fields)


def device_template(name, **exactly):
    spec = {"spec": device_claim(name, **exactly)["spec"]}
    return manifest("resource.k8s.io/v1", "ResourceClaimTemplate", name, spec=spec)


def save(path, *manifests):
    path.write_text(yaml.safe_dump_all(manifests))
    return path


def pods_in(loaded):
    return [record for record in loaded.records if isinstance(record, Pod)]
