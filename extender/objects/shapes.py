"""A pod's shape: what it asks of a node."""

from collections.abc import Iterator

import msgspec

from extender.core.api.records import Constraints, HostPort, Shape, Term, Toleration, Unjudged
from extender.objects.pod_schema import Affinity, NodeSelectorTerm, Spec, Status, Volume
from extender.objects.problems import Problems
from extender.objects.requests import pod_requests
from extender.objects.selectors import NODE_OPERATORS, read_requirements
from extender.objects.sharing import shared_part

_REMEMBERED = 1024
_remembered: dict[bytes, Shape] = {}
_encode = msgspec.json.Encoder().encode
_LOCAL_VOLUME = Volume()


def read_shape(spec: Spec, status: Status, problems: Problems) -> Shape:
    """Like pods are many, and encoding what a shape is made from is cheaper than making it."""
    key = _encode(
        (
            spec.containers,
            spec.init_containers,
            spec.resources,
            spec.overhead,
            spec.node_selector,
            spec.affinity,
            spec.tolerations,
            spec.topology_spread_constraints,
            spec.volumes,
            spec.resource_claims,
            status.container_statuses,
            status.init_container_statuses,
            status.resize_is_infeasible,
        )
    )
    shape = _remembered.get(key)
    if shape is None:
        shape = _make_shape(spec, status, problems)
        if not problems:
            if len(_remembered) >= _REMEMBERED:
                _remembered.clear()
            _remembered[key] = shape
    return shape


def _make_shape(spec: Spec, status: Status, problems: Problems) -> Shape:
    constraints = Constraints(
        shared_part(tuple(sorted(spec.node_selector.items()))),
        shared_part(_node_affinity(spec.affinity, problems)),
        shared_part(_tolerations(spec)),
    )
    shape = Shape(
        pod_requests(spec, status, problems),
        shared_part(_host_ports(spec)),
        shared_part(constraints),
        shared_part(tuple(_unjudged(spec))),
    )
    return shared_part(shape)


def _host_ports(spec: Spec) -> tuple[HostPort, ...]:
    sidecars = (container for container in spec.init_containers if container.is_sidecar)
    ports = {
        (port.host_port, port.protocol or "TCP", port.host_ip or "0.0.0.0")
        for container in (*sidecars, *(spec.containers or ()))
        for port in container.ports
        if port.host_port > 0
    }
    return tuple(HostPort(*port) for port in sorted(ports))


def _tolerations(spec: Spec) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(each.key, each.operator or "Equal", each.value, each.effect)
        for each in spec.tolerations
    )


def _node_affinity(affinity: Affinity | None, problems: Problems) -> tuple[Term, ...] | None:
    if not (affinity and affinity.node_affinity and affinity.node_affinity.required):
        return None
    terms = affinity.node_affinity.required.node_selector_terms
    return tuple(_term(term, problems) for term in terms)


def _term(term: NodeSelectorTerm, problems: Problems) -> Term:
    return Term(
        read_requirements(term.match_expressions, NODE_OPERATORS, "node affinity", problems),
        read_requirements(term.match_fields, NODE_OPERATORS, "node affinity", problems),
    )


def _unjudged(spec: Spec) -> Iterator[Unjudged]:
    if affinity := spec.affinity:
        if affinity.pod_affinity and affinity.pod_affinity.required:
            yield Unjudged.POD_AFFINITY
        if affinity.pod_anti_affinity and affinity.pod_anti_affinity.required:
            yield Unjudged.POD_ANTI_AFFINITY
    if any(each.when_unsatisfiable == "DoNotSchedule" for each in spec.topology_spread_constraints):
        yield Unjudged.TOPOLOGY_SPREAD
    if any(volume != _LOCAL_VOLUME for volume in spec.volumes):
        yield Unjudged.VOLUMES
    if spec.resource_claims:
        yield Unjudged.DEVICE_CLAIMS
