"""The reference cluster: 137,671 generated pods of about 7 KB, 25,763 in one namespace, on 5,000
nodes. Fifty pods share a controller; every fifth controller labels each of its pods differently."""

import json
import uuid

from extender.core.api.events import Mode, ModeChanged, Observed, Tick
from extender.core.api.records import Dialect
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.objects.groups import decode_group
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from testbed.objects import GPU, GROUP_LABEL, node, pod_group

PODS, IN_BUSY_NAMESPACE, NODES = 137_671, 25_763, 5000
CREATED, NOW = "2026-01-01T00:00:00Z", 1_767_225_700.0


def _template():
    """A pod as an API server returns it, with %(name)s and the like for what differs."""
    env = [{"name": f"SETTING_{index}", "value": f"value-{index}"} for index in range(12)]
    wants = {"cpu": "%(cpu)s", "memory": "256Mi", GPU: "%(gpus)s"}
    mount = {"name": "token", "mountPath": "/var/run/secrets/kubernetes.io", "readOnly": True}
    container = {"name": "main", "image": "example.com/app:1.2.3", "env": env}
    container |= {"resources": {"requests": wants, "limits": wants}, "volumeMounts": [mount]}
    patience = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    taints = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    token = {"sources": [{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}]}
    spec = {
        "containers": [container],
        "volumes": [{"name": "token", "projected": token}],
        "tolerations": [{"key": key, **patience} for key in taints],
        "nodeName": "%(node)s",
        "schedulerName": "default-scheduler",
        "priority": 0,
    }
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    state = {"name": "main", "ready": True, "restartCount": 0, "image": container["image"]}
    state |= {"imageID": "example.com/app@sha256:" + "0" * 64, "containerID": "%(uid)s"}
    status = {
        "phase": "%(phase)s",
        "conditions": [{"type": k, "status": "True", "lastTransitionTime": CREATED} for k in kinds],
        "containerStatuses": [{**state, "state": {"running": {"startedAt": CREATED}}}],
        "startTime": CREATED,
    }
    fields = {
        f'k:{{"name":"SETTING_{i}"}}': {".": {}, "f:name": {}, "f:value": {}} for i in range(18)
    }
    managed = {"operation": "Update", "apiVersion": "v1", "time": CREATED, "fieldsType": "FieldsV1"}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "%(app)s", "uid": "%(owner)s"}
    metadata = {
        "name": "%(name)s",
        "namespace": "%(namespace)s",
        "uid": "%(uid)s",
        "resourceVersion": "%(version)s",
        "creationTimestamp": CREATED,
        "labels": {"app": "%(app)s", "pod-template-hash": "%(hash)s", "%(key)s": "%(value)s"},
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(spec)},
        "ownerReferences": [{**owner, "controller": True}],
        "managedFields": [
            {"manager": manager, **managed, "fieldsV1": {"f:spec": {"f:env": fields}}}
            for manager in ("kube-controller-manager", "kubelet")
        ],
    }
    item = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}
    return json.dumps(item, separators=(",", ":"))


_POD = _template()


def uid(number):
    return str(uuid.UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))


def namespace_of(index, total=PODS):
    is_busy = index % total < IN_BUSY_NAMESPACE * total // PODS
    return "default" if is_busy else f"t{index // 50 % 200}"


def pod_json(index, total=PODS, nodes=NODES, **changes):
    """A running pod, unless `changes` say otherwise."""
    app = index // 50
    name = f"app-{app}-{app * 7919:x}-{index:06x}"
    values = {
        "name": name,
        "namespace": namespace_of(index, total),
        "uid": uid(index + 1),
        "version": 1000 + index,
        "app": f"app-{app}",
        "hash": f"{app * 7919:x}",
        "owner": uid(2**40 + app),
        "key": "tier" if app % 5 else "statefulset.kubernetes.io/pod-name",
        "value": "backend" if app % 5 else name,
        "cpu": f"{100 + app % 20 * 10}m",
        "gpus": 0,
        "node": f"node-{index % nodes}",
        "phase": "Running",
    }
    return (_POD % (values | changes)).encode()


def member_json(gang, index, gpus=4, **changes):
    """A pending member, in the busy namespace."""
    name = f"{gang}-{index}"
    identity = {"name": name, "namespace": "default", "uid": f"uid-{name}"}
    waiting = {"key": GROUP_LABEL, "value": gang, "node": "", "phase": "Pending", "gpus": gpus}
    return pod_json(0, **identity | waiting | changes)


def stamped(item):
    meta = item["metadata"]
    meta |= {"uid": f"uid-{meta['name']}", "resourceVersion": "1", "creationTimestamp": CREATED}
    return json.dumps(item).encode()


def node_json(index):
    return stamped(node(f"node-{index}", labels={"example.com/rack": f"rack-{index // 20}"}))


def group_json(name, size):
    return stamped(pod_group(name, size))


def gang(name, size, **details):
    members = (decode_pod(member_json(name, index, **details)) for index in range(size))
    return [decode_group(Dialect.PLUGINS, group_json(name, size)), *members]


def records(pods=PODS, nodes=NODES):
    yield from (decode_node(node_json(index)) for index in range(nodes))
    yield from (decode_pod(pod_json(index, pods, nodes)) for index in range(pods))


def engine_with(*parts, **settings):
    engine = Engine(Settings(**settings))
    for part in parts:
        engine.handle(Observed(put=list(part)), NOW)
    engine.handle(ModeChanged(Mode.ACTIVE), NOW)
    settle(engine)
    return engine


def settle(engine, now=NOW):
    """The effects of a tick, and of as many more as the work that it puts off takes."""
    effects = [*engine.handle(Tick(), now)[1]]
    while engine.is_busy:
        effects += engine.handle(Tick(), now)[1]
    return effects
