"""Devices and their claims, of `resource.k8s.io/v1`."""

from extender.core.api.records.values import Address, Term, Value


class Device(Value, frozen=True):
    """Names of attributes and capacities always have their domain. Each list is sorted."""

    name: str
    attributes: tuple[tuple[str, str | int | bool], ...] = ()
    versions: tuple[tuple[str, str], ...] = ()
    """The attributes that are semantic versions."""
    capacities: tuple[tuple[str, str], ...] = ()
    """Quantities in nano-units, as decimal text, since they may exceed 64 bits."""
    is_irregular: bool = False
    """It overlaps others, is tainted, or has nodes of its own: counting it may overstate room."""
    is_shareable: bool = False
    """`allowMultipleAllocations`."""


class DeviceSlice(Value, frozen=True, tag=True):
    """A ResourceSlice."""

    name: str
    driver: str = ""
    pool: str = ""
    generation: int = 0
    slices_in_pool: int = 1
    node: str = ""
    """`nodeName`."""
    nodes: tuple[Term, ...] | None = None
    """With no `node`, its `nodeSelector`; None for all nodes."""
    devices: tuple[Device, ...] = ()
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class DeviceClass(Value, frozen=True, tag=True):
    name: str
    selectors: tuple[str, ...] = ()
    """CEL expressions, all of which must hold."""
    extended_resource: str = ""
    created: int = 0
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class DeviceRequest(Value, frozen=True, cache_hash=True):
    """An `exactly`, or one alternative of a `firstAvailable`."""

    device_class: str
    selectors: tuple[str, ...] = ()
    count: int = 1
    """0 for `All`."""
    is_admin: bool = False


class DeviceId(Value, frozen=True):
    driver: str
    pool: str
    name: str


class Allocation(Value, frozen=True):
    devices: tuple[DeviceId, ...] = ()
    """Without those that were given for admin access."""
    nodes: tuple[Term, ...] | None = None
    """Its `nodeSelector`; None for all nodes."""
    is_schedulers: bool = False
    """It has the finalizer that kube-scheduler sets when it allocates."""


class DeviceClaim(Value, frozen=True, tag=True):
    """A ResourceClaim."""

    namespace: str
    name: str
    uid: str
    version: int = 0
    requests: tuple[tuple[DeviceRequest, ...], ...] = ()
    """Each with its alternatives, in order."""
    is_constrained: bool = False
    """It has `constraints`, or a request for part of a device's capacity."""
    allocation: Allocation | None = None
    reserved_for: tuple[str, ...] = ()
    """UIDs."""
    owner: str = ""
    """The UID of its controller, if that is a pod."""
    extended_for: str = ""
    """The name of that pod, if kube-scheduler made the claim for the pod's extended resources."""
    terminating: bool = False
    problem: str = ""

    @property
    def address(self) -> Address:
        return self.namespace, self.name
