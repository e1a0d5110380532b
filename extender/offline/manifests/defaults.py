"""What the API server fills in when an object is created. A dump has all of it already."""

from msgspec import Raw

from extender.objects.problems import Problems, summary
from extender.objects.quantities import read_quantities
from extender.objects.requests import is_pod_level
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.priorities import Priorities

_TOLERATED_FOR_A_WHILE = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def default_node(node: Manifest) -> Json:
    meta, status, body = node.part("metadata"), node.part("status"), node.body
    if not status.has("allocatable"):
        body = body | {"status": {"allocatable": status.get("capacity", {})}}
    if not node.is_stored:
        # Every kubelet sets this label, and one-per-node anti-affinity does nothing without it.
        labels = {"kubernetes.io/hostname": node.name} | meta.get("labels", {})
        body = body | {"metadata": meta.body | {"labels": labels}}
    return body


def default_pod_spec(spec: Manifest, priorities: Priorities) -> Json:
    host_network = spec.get("hostNetwork", False)
    containers = [_container(each, host_network) for each in spec.parts("containers")]
    init_containers = [_container(each, host_network) for each in spec.parts("initContainers")]
    return {
        **spec.body,
        **priorities.fields_for(spec),
        "containers": containers,
        "initContainers": init_containers,
        "resources": _pod_level(spec.part("resources"), containers + init_containers),
        "tolerations": _tolerations(spec),
    }


def _container(container: Manifest, host_network: bool) -> Json:
    resources = container.part("resources")
    requests = _limits_without_request(resources) | resources.get("requests", {})
    filled = container.body | {"resources": {"requests": requests}}
    if host_network:
        filled["ports"] = [
            port.body | {"hostPort": port.get("hostPort", 0) or port.get("containerPort", 0)}
            for port in container.parts("ports")
        ]
    return filled


def _pod_level(resources: Manifest, containers: list[Json]) -> Json:
    """A pod's limit stands in for its request only where the containers request nothing.

    Huge pages cannot be overcommitted, so their request is always the limit.
    """
    requested = {name for container in containers for name in container["resources"]["requests"]}
    implied = {
        name: limit
        for name, limit in _limits_without_request(resources).items()
        if is_pod_level(name) and (name not in requested or name.startswith("hugepages-"))
    }
    return {"requests": implied | resources.get("requests", {})}


def _limits_without_request(resources: Manifest) -> Json:
    requests = resources.get("requests", {})
    limits = {
        name: text for name, text in resources.get("limits", {}).items() if name not in requests
    }
    problems: Problems = []
    read_quantities(
        {name: Raw(resources.encode(limits[name])) for name in limits}, "limit", problems
    )
    if problems:
        raise resources.error(summary(problems))
    return limits


def _tolerations(spec: Manifest) -> list[Json]:
    stated = spec.parts("tolerations")
    covered = {
        each.get("key", "") for each in stated if each.get("effect", "") in ("", "NoExecute")
    }
    return [each.body for each in stated] + [
        {"key": key, "operator": "Exists", "effect": "NoExecute"}
        for key in _TOLERATED_FOR_A_WHILE
        if covered.isdisjoint(("", key))
    ]
