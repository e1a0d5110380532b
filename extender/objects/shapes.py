"""A pod's shape: what it asks of a node."""

import msgspec

from extender.core.api.records import Constraints, HostPort, Shape, Term, Toleration, Unjudged
from extender.objects.metadata import Metadata
from extender.objects.pod_schema import Affinity, Spec, Status
from extender.objects.problems import Problems
from extender.objects.relations import Subject, read_relations, subject_of
from extender.objects.requests import pod_requests
from extender.objects.selectors import read_node_selector
from extender.objects.sharing import shared_part

_REMEMBERED = 1024
_remembered: dict[bytes, Shape] = {}
_encode = msgspec.json.Encoder().encode


def read_shape(meta: Metadata, spec: Spec, status: Status, problems: Problems) -> Shape:
    """Like pods are many, and encoding what a shape is made from is cheaper than making it."""
    subject = subject_of(meta, spec)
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
            subject,
            _has_inline_disk(spec),
            status.container_statuses,
            status.init_container_statuses,
            status.resize_is_infeasible and (status.resources, status.allocated_resources),
        )
    )
    shape = _remembered.get(key)
    if shape is None:
        shape = _make_shape(spec, status, subject, problems)
        if not problems:
            if len(_remembered) >= _REMEMBERED:
                _remembered.clear()
            _remembered[key] = shape
    return shape


def _make_shape(spec: Spec, status: Status, subject: Subject | None, problems: Problems) -> Shape:
    constraints = Constraints(
        shared_part(tuple(sorted(spec.node_selector.items()))),
        _node_affinity(spec.affinity, problems),
        shared_part(_tolerations(spec)),
    )
    shape = Shape(
        pod_requests(spec, status, problems),
        shared_part(_host_ports(spec)),
        shared_part(constraints),
        (Unjudged.VOLUMES,) if _has_inline_disk(spec) else (),
        read_relations(spec, subject, problems) if subject else None,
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
    if not (affinity and affinity.node_affinity):
        return None
    return read_node_selector(affinity.node_affinity.required, "node affinity", problems)


def _has_inline_disk(spec: Spec) -> bool:
    """kube-scheduler keeps the users of such a disk apart, or counts it as an attachment."""
    for volume in spec.volumes:
        if (
            volume.aws_elastic_block_store
            or volume.azure_disk
            or volume.cinder
            or volume.gce_persistent_disk
            or volume.iscsi
            or volume.portworx_volume
            or volume.rbd
        ):
            return True
    return False
