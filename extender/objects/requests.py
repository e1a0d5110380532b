"""What a pod requests in all, added up as kube-scheduler does."""

from extender.core.api.records import Amounts
from extender.objects.pod_schema import Container, ContainerStatus, Spec, Status
from extender.objects.problems import Problems
from extender.objects.quantities import Nanos, read_quantities, to_amounts


def pod_requests(spec: Spec, status: Status, problems: Problems) -> Amounts:
    total = _of_containers(spec, status, problems)
    if spec.resources:
        stated = read_quantities(spec.resources.requests, "pod-level request", problems)
        total |= {resource: nanos for resource, nanos in stated.items() if is_pod_level(resource)}
    total = _sum(total, read_quantities(spec.overhead, "overhead", problems))
    total.pop("pods", None)
    return to_amounts(total)


def is_pod_level(resource: str) -> bool:
    """Whether `spec.resources` can speak for the whole pod on this resource."""
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def _of_containers(spec: Spec, status: Status, problems: Problems) -> Nanos:
    """The most that the containers need at any one time."""
    statuses = {each.name: each for each in status.container_statuses}
    statuses |= {each.name: each for each in status.init_container_statuses}

    def while_running(container: Container) -> Nanos:
        wanted = _wanted(container, problems)
        held = _held(statuses.get(container.name), problems)
        if held is None:
            return wanted
        # A resize that the kubelet has turned down will never take more room.
        return held if status.resize_is_infeasible else _larger(wanted, held)

    running: Nanos = {}
    peak: Nanos = {}
    for container in spec.init_containers:
        if container.is_sidecar:
            running = _sum(running, while_running(container))
        else:
            peak = _larger(peak, _sum(running, _wanted(container, problems)))
    for container in spec.containers or ():
        running = _sum(running, while_running(container))
    return _larger(peak, running)


def _wanted(container: Container, problems: Problems) -> Nanos:
    if container.resources is None:
        return {}
    return read_quantities(container.resources.requests, "request", problems)


def _held(status: ContainerStatus | None, problems: Problems) -> Nanos | None:
    """What the kubelet has given the container, which differs from the spec during a resize."""
    if status is None or status.resources is None:
        return None
    return _larger(
        read_quantities(status.resources.requests, "request in the status", problems),
        read_quantities(status.allocated_resources, "allocation in the status", problems),
    )


def _sum(one: Nanos, other: Nanos) -> Nanos:
    return one | {resource: one.get(resource, 0) + nanos for resource, nanos in other.items()}


def _larger(one: Nanos, other: Nanos) -> Nanos:
    return one | {resource: max(one.get(resource, 0), nanos) for resource, nanos in other.items()}
