"""Builders of Kubernetes objects. Extra keyword arguments become fields of `spec`."""

from typing import Any

Json = dict[str, Any]

GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
QUEUE_LABEL = "gang-extender.io/queue"
HOSTNAME = "kubernetes.io/hostname"
MAX_RUNTIME = "gang-extender.io/max-runtime"
BLOCK = "example.com/block"
RANK = "batch.kubernetes.io/job-completion-index"
RACK = "example.com/rack"
GPU = "nvidia.com/gpu"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def resource(api_version: str, kind: str, name: str, namespace: str = "", **fields: Any) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def labelled(item: Json, labels: Json) -> Json:
    item["metadata"].setdefault("labels", {}).update(labels)
    return item


def annotated(item: Json, annotations: Json) -> Json:
    item["metadata"].setdefault("annotations", {}).update(annotations)
    return item


def namespace(name: str) -> Json:
    return resource("v1", "Namespace", name)


def node(
    name: str, gpus: int = 8, cpu: str = "64", labels: Json | None = None, **spec: Any
) -> Json:
    room = {"cpu": cpu, "memory": "512Gi", "pods": "110", GPU: str(gpus)}
    ready = {"type": "Ready", "status": "True"}
    status = {"capacity": room, "allocatable": room, "conditions": [ready]}
    item = resource("v1", "Node", name, spec=spec, status=status)
    return labelled(item, {HOSTNAME: name, **(labels or {})})


def nodes(count: int, **details: Any) -> list[Json]:
    return [node(f"node-{index}", **details) for index in range(count)]


def racks(**sizes: int) -> list[Json]:
    return [node(f"{r}-{i}", labels={RACK: r}) for r, size in sizes.items() for i in range(size)]


def blocks(**sizes: int) -> list[Json]:
    """`x1=2` is two nodes in rack x1 of block x."""
    return [labelled(each, {BLOCK: each["metadata"]["name"][0]}) for each in racks(**sizes)]


def lasting(item: Json, duration: str) -> Json:
    return annotated(item, {MAX_RUNTIME: duration})


def pod(
    name: str,
    group: str = "",
    gpus: int = 0,
    cpu: str = "1",
    namespace: str = "default",
    **spec: Any,
) -> Json:
    wants = {"cpu": cpu, **({GPU: str(gpus)} if gpus else {})}
    main = {"name": "main", "image": "pause", "resources": {"requests": wants, "limits": wants}}
    spec = {"terminationGracePeriodSeconds": 0, "containers": [main], **spec}
    item = resource("v1", "Pod", name, namespace, spec=spec)
    return labelled(item, {GROUP_LABEL: group} if group else {})


def members(group: str, count: int, **details: Any) -> list[Json]:
    return [pod(f"{group}-{index}", group, **details) for index in range(count)]


def occupants(count: int, gpus: int = 8, per_node: int = 1, **details: Any) -> list[Json]:
    """Ordinary pods that are bound already, to node-0 onwards."""
    return [
        pod(f"occupant-{index}", gpus=gpus, nodeName=f"node-{index // per_node}", **details)
        for index in range(count)
    ]


def owned(pods: list[Json], job_uid: str) -> list[Json]:
    """The pods, as made by one run of a Job."""
    job = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": job_uid}
    for item in pods:
        item["metadata"]["ownerReferences"] = [{**job, "controller": True}]
    return pods


def template(group: str, **details: Any) -> Json:
    """A controller's template for members of the group."""
    member = pod("", group, **details)
    return {"metadata": {"labels": member["metadata"]["labels"]}, "spec": member["spec"]}


def indexed_job(name: str, size: int, group: str | None = None, **details: Any) -> Json:
    """A Job whose pods are members of the group, by default that of the same name; "" for none."""
    pods = template(name if group is None else group, restartPolicy="Never", **details)
    spec = {"completionMode": "Indexed", "completions": size, "parallelism": size, "template": pods}
    return resource("batch/v1", "Job", name, spec=spec)


def required(kind: str, labels: Json, key: str = HOSTNAME) -> Json:
    """An affinity with one required term of `podAffinity` or `podAntiAffinity`."""
    return {kind: {REQUIRED: [{"labelSelector": {"matchLabels": labels}, "topologyKey": key}]}}


def apart(group: str) -> Json:
    """An affinity that allows one member of the group on each node."""
    return required("podAntiAffinity", {GROUP_LABEL: group})


def evenly(labels: Json, key: str = RACK) -> list[Json]:
    terms = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    return [{**terms, "labelSelector": {"matchLabels": labels}}]


def pod_group(name: str, min_member: int, namespace: str = "default", **spec: Any) -> Json:
    spec = {"minMember": min_member, **spec}
    return resource("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, namespace, spec=spec)


def legacy_group(name: str, min_member: int, **spec: Any) -> Json:
    return {**pod_group(name, min_member, **spec), "apiVersion": "scheduling.sigs.k8s.io/v1alpha1"}


def volcano_group(name: str, min_member: int, **spec: Any) -> Json:
    return {**pod_group(name, min_member, **spec), "apiVersion": "scheduling.volcano.sh/v1beta1"}


def volcano_pod(name: str, group: str, role: str = "worker", **details: Any) -> Json:
    marks = {"scheduling.k8s.io/group-name": group, "volcano.sh/task-spec": role}
    return annotated(pod(name, **details), marks)


def gang_queue(name: str, gpus: int = 0, at_most: int | None = None, **spec: Any) -> Json:
    """A guarantee and a limit of GPUs, by default for the namespace of its own name."""
    terms = {"namespaces": [name], "guarantee": {GPU: str(gpus)}}
    terms |= {} if at_most is None else {"limit": {GPU: str(at_most)}}
    return resource("gang-extender.io/v1alpha1", "GangQueue", name, spec=terms | spec)


def elastic_quota(name: str, namespace: str = "default", **spec: Any) -> Json:
    return resource("scheduling.x-k8s.io/v1alpha1", "ElasticQuota", name, namespace, spec=spec)


def volcano_queue(name: str, **spec: Any) -> Json:
    return resource("scheduling.volcano.sh/v1beta1", "Queue", name, spec=spec)


def priority_class(name: str, value: int) -> Json:
    return resource("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


def binding_policy(name: str, allowed_if: str) -> list[Json]:
    """An admission policy on pods' bindings, and what puts it in force within a second or two."""
    version = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    policy = {
        "matchConstraints": {"resourceRules": [{**rule, "resources": ["pods/binding"]}]},
        "validations": [{"expression": allowed_if, "message": "denied by site policy"}],
    }
    use = {"policyName": name, "validationActions": ["Deny"]}
    return [
        resource(version, "ValidatingAdmissionPolicy", name, spec=policy),
        resource(version, "ValidatingAdmissionPolicyBinding", name, spec=use),
    ]
