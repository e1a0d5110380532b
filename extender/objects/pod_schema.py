"""The fields of a pod's JSON that bear on a decision."""

from msgspec import field

from extender.objects.decoding import Int32, Int64, Present, Schema, Time
from extender.objects.metadata import Metadata
from extender.objects.quantities import Quantities
from extender.objects.selectors import LabelSelector, NodeSelector

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Resources(Schema):
    requests: Quantities = {}


class Port(Schema):
    host_port: Int32 = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = ""


class Container(Schema):
    name: str = ""
    resources: Resources | None = None
    ports: list[Port] = []
    restart_policy: str = ""

    @property
    def is_sidecar(self) -> bool:
        """Of an init container: it runs for as long as the pod does."""
        return self.restart_policy == "Always"


class NodeAffinity(Schema):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)


class PodAffinityTerm(Schema):
    label_selector: LabelSelector | None = None
    namespaces: list[str] = []
    namespace_selector: LabelSelector | None = None
    topology_key: str = ""
    match_label_keys: list[str] = []
    mismatch_label_keys: list[str] = []


class PodAffinity(Schema):
    required: list[PodAffinityTerm] = field(default=[], name=_REQUIRED)


class Affinity(Schema):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class Toleration(Schema):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""


class SpreadConstraint(Schema):
    when_unsatisfiable: str = ""
    label_selector: LabelSelector | None = None
    topology_key: str = ""
    max_skew: Int32 = 1
    min_domains: Int32 = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: list[str] = []


class ClaimSource(Schema):
    claim_name: str = ""


class Volume(Schema):
    """The sources that can rule a node out: claims, and disks that must be attached."""

    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Present | None = None
    aws_elastic_block_store: Present | None = None
    azure_disk: Present | None = None
    cinder: Present | None = None
    gce_persistent_disk: Present | None = None
    iscsi: Present | None = None
    portworx_volume: Present | None = None
    rbd: Present | None = None


class ResourceClaim(Schema):
    """An entry of `spec.resourceClaims` or of `status.resourceClaimStatuses`."""

    name: str = ""
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class WorkloadRef(Schema):
    name: str = ""
    pod_group: str = ""
    pod_group_replica_key: str = ""

    @property
    def key(self) -> str:
        return f"{self.name}/{self.pod_group}/{self.pod_group_replica_key}".rstrip("/")


class SchedulingGroup(Schema):
    key: str = field(default="", name="podGroupName")


class Spec(Schema):
    containers: list[Container] | None = None
    init_containers: list[Container] = []
    resources: Resources | None = None
    overhead: Quantities = {}
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    tolerations: list[Toleration] = []
    topology_spread_constraints: list[SpreadConstraint] = []
    volumes: list[Volume] = []
    resource_claims: list[ResourceClaim] = []
    node_name: str = ""
    scheduler_name: str = ""
    scheduling_gates: list[Present] = []
    priority: Int32 = 0
    preemption_policy: str = ""
    active_deadline_seconds: Int64 = 0
    # Kubernetes' own gang API has used each of these.
    workload_ref: WorkloadRef | None = None
    scheduling_group: SchedulingGroup | None = None


class Condition(Schema):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class ContainerStatus(Schema):
    name: str = ""
    resources: Resources | None = None
    allocated_resources: Quantities = {}


class Status(Schema):
    phase: str = ""
    conditions: list[Condition] = []
    nominated_node_name: str = ""
    start_time: Time | None = None
    container_statuses: list[ContainerStatus] = []
    init_container_statuses: list[ContainerStatus] = []
    resources: Resources | None = None
    allocated_resources: Quantities = {}
    resize: str = ""
    resource_claim_statuses: list[ResourceClaim] = []

    @property
    def resize_is_infeasible(self) -> bool:
        for condition in self.conditions:
            if condition.type == "PodResizePending":
                return condition.reason == "Infeasible"
        # Before Kubernetes 1.33 this was a field.
        return self.resize == "Infeasible"


class Pod(Schema):
    metadata: Metadata = field(default_factory=Metadata)
    spec: Spec = field(default_factory=Spec)
    status: Status = field(default_factory=Status)


class Transition(Schema):
    type: str = ""
    last_transition_time: Time | None = None


class Transitions(Schema):
    conditions: list[Transition] = []


class PodTransitions(Schema):
    """Read apart, since only a pod that is bound and has not started needs them."""

    status: Transitions = field(default_factory=Transitions)
