"""The JSON of ResourceClaims, ResourceSlices and DeviceClasses to their records."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Raw
from msgspec.structs import replace

from extender.core.api.records import (
    MAX_AMOUNT,
    Allocation,
    Device,
    DeviceClaim,
    DeviceClass,
    DeviceId,
    DeviceRequest,
    DeviceSlice,
)
from extender.objects import device_schema as schema
from extender.objects.decoding import Decoder, seconds
from extender.objects.problems import Problems, shown, summary
from extender.objects.quantities import read_quantities
from extender.objects.selectors import read_node_selector
from extender.objects.sharing import pool, shared_node_name, shared_part, shared_text

_SCHEDULERS_FINALIZER = "resource.kubernetes.io/delete-protection"
_BLOCKING_EFFECTS = ("NoSchedule", "NoExecute")

_claims = Decoder(schema.Claim)
_slices = Decoder(schema.Slice)
_classes = Decoder(schema.DeviceClass)
_shared_devices = pool(1024)


def decode_device_class(raw: bytes | Raw) -> DeviceClass:
    problems: Problems = []
    of_class = _classes.decode(raw, problems)
    _, name, _ = of_class.metadata.identity("DeviceClass")
    return DeviceClass(
        shared_text(name),
        selectors=_expressions(of_class.spec.selectors),
        extended_resource=shared_text(of_class.spec.extended_resource_name),
        created=seconds(of_class.metadata.creation_timestamp),
        problem=summary(problems),
    )


def decode_device_slice(raw: bytes | Raw) -> DeviceSlice:
    problems: Problems = []
    whole = _slices.decode(raw, problems)
    _, name, _ = whole.metadata.identity("ResourceSlice")
    spec = whole.spec
    selector = None if spec.node_name else spec.node_selector
    nodes = read_node_selector(selector, "node selector", problems)
    devices = tuple(_device(each, spec.driver, problems) for each in spec.devices)
    if problems:  # What was lost may have been a taint, or an attribute that a selector tests.
        devices = tuple(replace(each, is_irregular=True) for each in devices)
    return DeviceSlice(
        name,
        driver=shared_text(spec.driver),
        pool=shared_node_name(spec.pool.name),
        generation=spec.pool.generation,
        slices_in_pool=spec.pool.resource_slice_count,
        node=shared_node_name(spec.node_name),
        nodes=nodes,
        devices=devices,
        problem=summary(problems),
    )


def decode_device_claim(raw: bytes | Raw) -> DeviceClaim:
    problems: Problems = []
    claim = _claims.decode(raw, problems)
    meta, wanted, status = claim.metadata, claim.spec.devices, claim.status
    namespace, name, uid = meta.identity("ResourceClaim")
    pod, pod_uid = meta.controlling_pod()
    requests = wanted.requests or []
    wants_a_part = any(
        each.capacity and each.capacity.requests for some in requests for each in some.alternatives
    )
    return DeviceClaim(
        namespace,
        name,
        uid,
        version=meta.version(),
        requests=shared_part(tuple(_requests(requests, problems))),
        is_constrained=bool(wanted.constraints) or wants_a_part,
        allocation=_allocation(status.allocation, meta.finalizers, problems),
        # Most often its one consumer is its owner, whose UID need not be kept twice.
        reserved_for=tuple(pod_uid if c.uid == pod_uid else c.uid for c in status.reserved_for),
        owner=pod_uid,
        extended_for=pod if meta.annotations.extended == "true" else "",
        terminating=meta.deletion_timestamp is not None,
        problem=summary(problems),
    )


def _expressions(selectors: Iterable[schema.Selector]) -> tuple[str, ...]:
    return tuple(shared_text(each.cel.expression) for each in selectors)


def _device(device: schema.Device, driver: str, problems: Problems) -> Device:
    attributes, versions = [], []
    stated = {_qualified(name, driver): each for name, each in device.attributes.items()}
    for name, each in sorted(stated.items()):
        value = next((v for v in (each.string, each.number, each.truth) if v is not None), None)
        if value is not None:
            attributes.append(_attribute(name, value))
        elif each.version is not None:
            versions.append((name, each.version))
    quantities = {_qualified(name, driver): each.value for name, each in device.capacity.items()}
    capacities = sorted(read_quantities(quantities, "capacity", problems).items())
    # An attribute of a type that is newer than we are, such as a list, is left out.
    lacks_attributes = len(attributes) + len(versions) < len(stated)
    record = Device(
        shared_text(device.name),
        tuple(attributes),
        shared_part(tuple(versions)),
        shared_part(tuple((name, str(nanos)) for name, nanos in capacities)),
        is_irregular=lacks_attributes or _is_irregular(device),
        is_shareable=device.allow_multiple_allocations,
    )
    # To Python `True` equals 1, but to a selector it does not.
    return _shared_devices((record, tuple(isinstance(value, bool) for _, value in attributes)))[0]


@lru_cache(1024)
def _qualified(name: str, driver: str) -> str:
    return name if "/" in name else f"{driver}/{name}"


@lru_cache(4096, typed=True)
def _attribute(name: str, value: str | int | bool) -> tuple[str, str | int | bool]:
    """Devices differ in a UUID and an address, and share each of their other attributes."""
    return name, value


def _is_irregular(device: schema.Device) -> bool:
    has_own_nodes = device.node_name or device.node_selector or device.all_nodes
    is_tainted = any(taint.effect in _BLOCKING_EFFECTS for taint in device.taints)
    return is_tainted or bool(
        has_own_nodes or device.consumes_counters or device.binding_conditions
    )


def _requests(
    requests: Iterable[schema.Request], problems: Problems
) -> Iterator[tuple[DeviceRequest, ...]]:
    """A request that is not understood is left out whole, since any alternative might serve."""
    for request in requests:
        if fault := _fault(request):
            problems.append(f"request {shown(request.name)}: {fault}")
        else:
            yield tuple(map(_alternative, request.alternatives))


def _fault(request: schema.Request) -> str:
    for each in request.alternatives:
        if each.allocation_mode not in ("", "ExactCount", "All"):
            return f"allocationMode {shown(each.allocation_mode)} is not one of ExactCount, All"
        if each.count < 0:
            return f"count {each.count} is negative"
    return "" if request.alternatives else "exactly or firstAvailable is missing"


def _alternative(each: schema.Alternative) -> DeviceRequest:
    count = 0 if each.allocation_mode == "All" else min(each.count or 1, MAX_AMOUNT)
    of_class = shared_text(each.device_class_name)
    return DeviceRequest(of_class, _expressions(each.selectors), count, each.admin_access)


def _allocation(
    allocation: schema.Allocation | None, finalizers: list[str], problems: Problems
) -> Allocation | None:
    if allocation is None:
        return None
    devices = tuple(
        DeviceId(shared_text(each.driver), shared_node_name(each.pool), shared_text(each.device))
        for each in allocation.devices.results
        if not each.admin_access
    )
    nodes = read_node_selector(allocation.node_selector, "node selector", problems)
    return Allocation(devices, nodes, _SCHEDULERS_FINALIZER in finalizers)
