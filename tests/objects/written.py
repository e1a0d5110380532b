"""Objects as Kubernetes writes them, with only the fields that a test cares about."""

import json

from extender.objects.pods import decode_pod

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def raw(body):
    return json.dumps(body).encode()


def container(name="main", /, **requests):
    return {"name": name, "resources": {"requests": requests}}


def sidecar(name="sidecar", /, **requests):
    return container(name, **requests) | {"restartPolicy": "Always"}


def pod(*, labels=None, annotations=None, metadata=None, status=None, **spec):
    """The decoded record."""
    meta = {"name": "p", "labels": labels or {}, "annotations": annotations or {}}
    return decode_pod(
        raw({"metadata": meta | (metadata or {}), "spec": spec, "status": status or {}})
    )


FULL_POD = {
    "metadata": {
        "name": "train-0",
        "namespace": "ml",
        "uid": "uid-0",
        "resourceVersion": "4711",
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "labels": {GROUP_LABEL: "train", "app": "torch"},
        "annotations": {"volcano.sh/task-spec": "worker", "note": "private"},
        "ownerReferences": [
            {"kind": "ConfigMap", "name": "other", "uid": "uid-other"},
            {"kind": "Job", "name": "train", "uid": "uid-job", "controller": True},
        ],
        "managedFields": [{"manager": "private", "fieldsV1": {"f:spec": {}}}],
    },
    "spec": {
        "nodeName": "node-1",
        "schedulerName": "gangs",
        "priority": 100,
        "preemptionPolicy": "Never",
        "activeDeadlineSeconds": 600,
        "initContainers": [sidecar(cpu="100m")],
        "containers": [
            container(cpu="2", memory="1Gi")
            | {"env": [{"name": "TOKEN", "value": "private"}], "ports": [{"hostPort": 80}]}
        ],
        "overhead": {"cpu": "10m"},
        "nodeSelector": {"pool": "gpu"},
        "tolerations": [{"key": "gpu", "operator": "Exists"}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        "affinity": {
            "nodeAffinity": {
                REQUIRED: {
                    "nodeSelectorTerms": [
                        {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
                    ]
                }
            }
        },
    },
    "status": {
        "phase": "Running",
        "startTime": "2026-01-01T00:01:00Z",
        "conditions": [{"type": "PodScheduled", "status": "True", "lastProbeTime": None}],
        "containerStatuses": [container(cpu="2", memory="1Gi")],
    },
}
