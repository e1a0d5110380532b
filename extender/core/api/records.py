"""Slim records: all that a decision may know of a Kubernetes object.

Records are immutable and like pods share their parts, so nothing may change a mapping in one.
Times are Unix seconds. An absent string is "".
"""

from collections.abc import Hashable, Mapping
from enum import StrEnum
from typing import Literal, Self, TypeAlias

from msgspec import Struct

Labels: TypeAlias = Mapping[str, str]

Amounts: TypeAlias = tuple[tuple[str, int], ...]
"""Resource and amount, sorted by resource, zeros left out. cpu is in millicores."""

Address: TypeAlias = tuple[str, Hashable]
"""A record's namespace, "" if it has none, and what tells it from others of its kind there."""

MAX_AMOUNT = 2**52
"""Larger amounts are cut to this, so that the sum on one node stays within an int64."""


class Value(Struct, frozen=True, gc=False, omit_defaults=True):
    """Immutable and free of cycles, so the garbage collector need not visit it."""


class Requirement(Value, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()


class Term(Value, frozen=True):
    """One term of a required node affinity: all of it must hold. An empty term matches no node."""

    labels: tuple[Requirement, ...] = ()
    fields: tuple[Requirement, ...] = ()


class Taint(Value, frozen=True):
    key: str
    effect: str
    value: str = ""


class Toleration(Value, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class HostPort(Value, frozen=True):
    port: int
    protocol: str = "TCP"
    address: str = "0.0.0.0"


class Constraints(Value, frozen=True, cache_hash=True):
    """Which nodes a pod may use, however full they are."""

    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[Term, ...] | None = None
    tolerations: tuple[Toleration, ...] = ()


class Unjudged(StrEnum):
    """A kind of hard constraint that only kube-scheduler can judge."""

    POD_AFFINITY = "pod affinity"
    POD_ANTI_AFFINITY = "pod anti-affinity"
    TOPOLOGY_SPREAD = "topology spread"
    VOLUMES = "volumes"
    DEVICE_CLAIMS = "device claims"


class Shape(Value, frozen=True, cache_hash=True):
    """What a pod asks of a node. Pods of equal shape are alike to the model."""

    requests: Amounts = ()
    """Without the pod slot, which every pod takes."""
    ports: tuple[HostPort, ...] = ()
    constraints: Constraints = Constraints()
    unjudged: tuple[Unjudged, ...] = ()


class Dialect(StrEnum):
    """A way to declare a gang."""

    PLUGINS = "scheduler-plugins"
    LEGACY = "scheduler-plugins-legacy"
    LABELS = "labels"
    VOLCANO = "volcano"
    KUEUE = "kueue"


GROUP_DIALECTS = (Dialect.PLUGINS, Dialect.LEGACY, Dialect.VOLCANO)
"""Those that have a PodGroup."""


class Membership(Value, frozen=True):
    """A pod's word that it is a member of the gang `name`, which is never empty."""

    dialect: Dialect
    name: str
    minimum: int = 0
    """Stated by the pod in dialects that have no PodGroup; 0 where a PodGroup states it."""


class Topology(Value, frozen=True):
    """Node label keys whose values are the domains that a gang should stay within."""

    required: str = ""
    preferred: str = ""


class Owner(Value, frozen=True):
    kind: str
    name: str
    uid: str


class Phase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


class Pod(Value, frozen=True, tag=True):
    namespace: str
    name: str
    uid: str
    version: int = 0
    """The resourceVersion, or 0 if that is no number."""
    created: int = 0
    labels: Labels = {}
    annotations: Labels = {}
    """Only those that name a gang."""
    owner: Owner | None = None
    """The controller."""
    memberships: tuple[Membership, ...] = ()
    role: str = ""
    topology: Topology = Topology()
    scheduler: str = "default-scheduler"
    native_gang: bool = False
    """In a gang of Kubernetes' own API, which kube-scheduler handles itself."""
    shape: Shape = Shape()
    priority: int = 0
    preempts: bool = True
    """False for `preemptionPolicy: Never`."""
    lifetime: int = 0
    """`activeDeadlineSeconds`, or 0 for no limit."""
    gated: bool = False
    node: str = ""
    nominated: str = ""
    refusal: str | None = None
    """The message of an unbound pod's PodScheduled=False condition, unless a gate caused it."""
    phase: Phase = Phase.PENDING
    started: int = 0
    """`status.startTime`, kept only for a pod with a lifetime."""
    terminating: bool = False
    gone_by: int = 0
    """`deletionTimestamp`: the end of its grace period."""
    problem: str = ""
    """Why the pod, or its word on its gang, cannot be read."""

    @property
    def address(self) -> Address:
        return self.namespace, self.name

    @property
    def ended(self) -> bool:
        return self.phase is Phase.SUCCEEDED or self.phase is Phase.FAILED

    @property
    def takes_room(self) -> bool:
        return bool(self.node) and not self.ended

    @property
    def placed(self) -> bool:
        """Bound and here to stay."""
        return self.takes_room and not self.terminating

    @property
    def is_node_agent(self) -> bool:
        """Such a pod never leaves for good: another would take its place on the same node."""
        return self.owner is not None and self.owner.kind in ("DaemonSet", "Node")

    @property
    def pending(self) -> bool:
        """Waiting for a scheduler."""
        return not (self.node or self.gated or self.terminating or self.ended)


class Node(Value, frozen=True, tag=True):
    name: str
    labels: Labels = {}
    allocatable: Amounts = ()
    taints: tuple[Taint, ...] = ()
    """Only those that block: NoSchedule and NoExecute."""
    cordoned: bool = False
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class GroupStatus(Value, frozen=True):
    phase: str = ""
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    started: int = 0
    """`scheduleStartTime`."""


class Group(Value, frozen=True, tag=True):
    """A PodGroup of any dialect."""

    dialect: Dialect
    namespace: str
    name: str
    uid: str
    created: int = 0
    minimum: int = 1
    roles: tuple[tuple[str, int], ...] = ()
    """The minimum of each role, sorted. `minimum` is at least their sum."""
    resources: Amounts = ()
    """`minResources`."""
    timeout: int = 0
    """`scheduleTimeoutSeconds`, or 0 for the default."""
    topology: Topology = Topology()
    status: GroupStatus = GroupStatus()
    problem: str = ""

    @property
    def address(self) -> Address:
        return self.namespace, (self.dialect, self.name)


class Budget(Value, frozen=True, tag=True):
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    selector: tuple[Requirement, ...] | None = None
    """None selects no pod, and an empty one every pod of the namespace."""
    allowed: int = 0
    """`disruptionsAllowed`; 0 while the status is behind the spec, as in the Eviction API."""
    problem: str = ""

    @property
    def address(self) -> Address:
        return self.namespace, self.name


class Ref(Value, frozen=True):
    """A pod or, with a dialect, a PodGroup."""

    namespace: str
    name: str
    uid: str
    dialect: Dialect | None = None

    @classmethod
    def to(cls, record: Pod | Group) -> Self:
        dialect = record.dialect if isinstance(record, Group) else None
        return cls(record.namespace, record.name, record.uid, dialect)


Record: TypeAlias = Pod | Node | Group | Budget
