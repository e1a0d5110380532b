"""What a pod requests in all, added up as kube-scheduler does."""

from collections.abc import Callable
from functools import reduce

from extender.core.api.records import Amounts
from extender.objects.pod_schema import Container, ContainerStatus, Spec, Status
from extender.objects.problems import Problems
from extender.objects.quantities import Nanos, read_quantities, to_amounts


def pod_requests(spec: Spec, status: Status, problems: Problems) -> Amounts:
    total = _of_containers(spec, status, problems) | _of_pod(spec, status, problems)
    total = _sum(total, read_quantities(spec.overhead, "overhead", problems))
    total.pop("pods", None)
    return to_amounts(total)


def is_pod_level(resource: str) -> bool:
    """Whether `spec.resources` can speak for the whole pod on this resource."""
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def _of_pod(spec: Spec, status: Status, problems: Problems) -> Nanos:
    if spec.resources is None:
        return {}
    stated = read_quantities(spec.resources.requests, "pod-level request", problems)
    if status.resize_is_infeasible and status.resources:
        held = _larger(_applied(status, problems), _allocated(status, problems))
        stated = {resource: held.get(resource, 0) for resource in stated}
    return {resource: nanos for resource, nanos in stated.items() if is_pod_level(resource)}


def _of_containers(spec: Spec, status: Status, problems: Problems) -> Nanos:
    """During a resize, the largest of three totals: wanted, allocated, and applied.

    Up to 1.36 kube-scheduler takes the largest for each container and adds those, which is never
    less. It is more if one container grows while another shrinks.
    """
    listed = (*status.container_statuses, *status.init_container_statuses)
    statuses = {each.name: each for each in listed if each.resources}

    def wanted(container: Container) -> Nanos:
        requests = container.resources.requests if container.resources else {}
        return read_quantities(requests, "request", problems)

    def total(held: Callable[[ContainerStatus, Problems], Nanos]) -> Nanos:
        def while_running(container: Container) -> Nanos:
            found = statuses.get(container.name)
            return held(found, problems) if found else wanted(container)

        return _peak(spec, while_running, wanted)

    totals = [total(_applied), total(_allocated)] if statuses else []
    # A resize that the kubelet has turned down will never take more room.
    if not (statuses and status.resize_is_infeasible):
        totals.append(_peak(spec, wanted, wanted))
    return reduce(_larger, totals)


def _peak(
    spec: Spec, lasting: Callable[[Container], Nanos], passing: Callable[[Container], Nanos]
) -> Nanos:
    """The most that the containers need at any one time."""
    running: Nanos = {}
    peak: Nanos = {}
    for container in spec.init_containers:
        if container.is_sidecar:
            running = _sum(running, lasting(container))
        else:
            peak = _larger(peak, _sum(running, passing(container)))
    for container in spec.containers or ():
        running = _sum(running, lasting(container))
    return _larger(peak, running)


def _applied(status: ContainerStatus | Status, problems: Problems) -> Nanos:
    requests = status.resources.requests if status.resources else {}
    return read_quantities(requests, "request in the status", problems)


def _allocated(status: ContainerStatus | Status, problems: Problems) -> Nanos:
    """Some kubelets do not report it, and then it is what has been applied."""
    allocated = read_quantities(status.allocated_resources, "allocation in the status", problems)
    return _applied(status, problems) | allocated


def _sum(one: Nanos, other: Nanos) -> Nanos:
    return one | {resource: one.get(resource, 0) + nanos for resource, nanos in other.items()}


def _larger(one: Nanos, other: Nanos) -> Nanos:
    return one | {resource: max(one.get(resource, 0), nanos) for resource, nanos in other.items()}
