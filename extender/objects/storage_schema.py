"""The fields of claims, volumes, storage classes and CSI objects that bear on a decision."""

from msgspec import field

from extender.objects.decoding import Int32, Present, Schema
from extender.objects.metadata import BareMetadata
from extender.objects.quantities import Quantities
from extender.objects.selectors import LabelSelector, NodeSelector

CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
BOUND_ANNOTATION = "pv.kubernetes.io/bind-completed"
NODE_ANNOTATION = "volume.kubernetes.io/selected-node"


class Annotations(Schema):
    storage_class: str | None = field(default=None, name=CLASS_ANNOTATION)
    bind_completed: str | None = field(default=None, name=BOUND_ANNOTATION)
    selected_node: str = field(default="", name=NODE_ANNOTATION)


class Metadata(BareMetadata):
    annotations: Annotations = field(default_factory=Annotations)


class Status(Schema):
    phase: str = ""


class CommonSpec(Schema):
    """Of a claim and of a volume."""

    storage_class_name: str = ""
    access_modes: list[str] = []
    volume_mode: str = ""
    volume_attributes_class_name: str = ""


class Resources(Schema):
    requests: Quantities = {}


class ClaimSpec(CommonSpec):
    volume_name: str = ""
    resources: Resources = field(default_factory=Resources)
    selector: LabelSelector | None = None


class Claim(Schema):
    metadata: Metadata = field(default_factory=Metadata)
    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: Status = field(default_factory=Status)


class ClaimReference(Schema):
    namespace: str = ""
    name: str = ""


class NodeAffinity(Schema):
    required: NodeSelector | None = None


class CsiSource(Schema):
    driver: str = ""


class VolumeSpec(CommonSpec):
    capacity: Quantities = {}
    claim_ref: ClaimReference | None = None
    node_affinity: NodeAffinity | None = None
    csi: CsiSource | None = None
    aws_elastic_block_store: Present | None = None
    azure_disk: Present | None = None
    cinder: Present | None = None
    gce_persistent_disk: Present | None = None
    portworx_volume: Present | None = None


class Volume(Schema):
    metadata: Metadata = field(default_factory=Metadata)
    spec: VolumeSpec = field(default_factory=VolumeSpec)
    status: Status = field(default_factory=Status)


class TopologyExpression(Schema):
    key: str = ""
    values: list[str] = []


class TopologyTerm(Schema):
    match_label_expressions: list[TopologyExpression] = []


class StorageClass(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    provisioner: str = ""
    volume_binding_mode: str = ""
    allowed_topologies: list[TopologyTerm] = []


class Allocatable(Schema):
    count: Int32 | None = None


class NodeDriver(Schema):
    name: str = ""
    allocatable: Allocatable = field(default_factory=Allocatable)


class CsiNodeSpec(Schema):
    drivers: list[NodeDriver] | None = None


class CsiNode(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: CsiNodeSpec = field(default_factory=CsiNodeSpec)


class CsiDriverSpec(Schema):
    storage_capacity: bool = False


class CsiDriver(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: CsiDriverSpec = field(default_factory=CsiDriverSpec)
