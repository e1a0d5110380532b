"""The fields of `resource.k8s.io/v1` objects that bear on a decision."""

from msgspec import Raw, field

from extender.objects.decoding import Int64, Present, Schema
from extender.objects.metadata import BareMetadata
from extender.objects.quantities import Quantities
from extender.objects.selectors import NodeSelector


class Cel(Schema):
    expression: str = ""


class Selector(Schema):
    cel: Cel = field(default_factory=Cel)


class ClassSpec(Schema):
    selectors: list[Selector] = []
    extended_resource_name: str = ""


class DeviceClass(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: ClassSpec = field(default_factory=ClassSpec)


class Attribute(Schema):
    number: Int64 | None = field(default=None, name="int")
    truth: bool | None = field(default=None, name="bool")
    string: str | None = None
    version: str | None = None


class Capacity(Schema):
    value: Raw = Raw(b"0")


class Taint(Schema):
    effect: str = ""


class Device(Schema):
    name: str = ""
    attributes: dict[str, Attribute] = {}
    capacity: dict[str, Capacity] = {}
    allow_multiple_allocations: bool = False
    taints: list[Taint] = []
    consumes_counters: list[Present] = []
    binding_conditions: list[str] = []
    node_name: str = ""
    node_selector: Present | None = None
    all_nodes: bool = False


class Pool(Schema):
    name: str = ""
    generation: Int64 = 0
    resource_slice_count: Int64 = 1


class SliceSpec(Schema):
    driver: str = ""
    pool: Pool = field(default_factory=Pool)
    node_name: str = ""
    node_selector: NodeSelector | None = None
    devices: list[Device] = []


class Slice(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: SliceSpec = field(default_factory=SliceSpec)


class CapacityRequests(Schema):
    requests: Quantities = {}


class Alternative(Schema):
    """An `exactly`, or an entry of `firstAvailable`."""

    device_class_name: str = ""
    selectors: list[Selector] = []
    allocation_mode: str = ""
    count: Int64 = 0
    admin_access: bool = False
    capacity: CapacityRequests | None = None


class Request(Schema):
    name: str = ""
    exactly: Alternative | None = None
    first_available: list[Alternative] = []

    @property
    def alternatives(self) -> list[Alternative]:
        return [self.exactly] if self.exactly else self.first_available


class Wanted(Schema):
    requests: list[Request] | None = None
    constraints: list[Present] = []


class ClaimSpec(Schema):
    devices: Wanted = field(default_factory=Wanted)


class Result(Schema):
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool | None = None


class Given(Schema):
    results: list[Result] = []


class Allocation(Schema):
    devices: Given = field(default_factory=Given)
    node_selector: NodeSelector | None = None


class Consumer(Schema):
    uid: str = ""


class ClaimStatus(Schema):
    allocation: Allocation | None = None
    reserved_for: list[Consumer] = []


class ClaimAnnotations(Schema):
    extended: str = field(default="", name="resource.kubernetes.io/extended-resource-claim")


class ClaimMetadata(BareMetadata):
    annotations: ClaimAnnotations = field(default_factory=ClaimAnnotations)
    finalizers: list[str] = []


class Claim(Schema):
    metadata: ClaimMetadata = field(default_factory=ClaimMetadata)
    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: ClaimStatus = field(default_factory=ClaimStatus)
