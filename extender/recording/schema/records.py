"""Kubernetes objects as they are stored. Times are Unix seconds. An absent string is ""."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal, TypeAlias

from msgspec import Struct

Labels: TypeAlias = Mapping[str, str]

Amounts: TypeAlias = tuple[tuple[str, int], ...]
"""Resource and amount, sorted by resource, zeros left out. cpu is in millicores."""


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


class Constraints(Value, frozen=True):
    """Which nodes a pod may use, however full they are."""

    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[Term, ...] | None = None
    tolerations: tuple[Toleration, ...] = ()


class PodSelector(Value, frozen=True):
    labels: tuple[Requirement, ...] | None = None
    namespaces: tuple[str, ...] = ()
    namespace_labels: tuple[Requirement, ...] | None = None


class PodTerm(Value, frozen=True):
    selector: PodSelector
    key: str


class Spread(Value, frozen=True):
    term: PodTerm
    max_skew: int = 1
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False


class Relations(Value, frozen=True):
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()


class Reach(Value, frozen=True):
    of: str
    terms: tuple[Term, ...]


class Resolved(Value, frozen=True):
    takes: Amounts = ()
    ignores: tuple[str, ...] = ()
    reaches: tuple[Reach, ...] = ()
    devices: tuple[tuple[str, ...], ...] = ()
    shares: tuple[str, ...] = ()
    obstacle: str = ""
    unjudged: tuple[str, ...] = ()
    is_provisioning: bool = False
    unsure_of: tuple[str, ...] = ()
    """If given, it is unjudged only on nodes where these kinds of device cannot be counted."""
    may_take: Amounts = ()
    """Beyond `takes`, if it gets the largest of a request's alternatives."""


class Situation(Value, frozen=True):
    selected_by: tuple[PodSelector, ...] = ()
    repelled_by: tuple[PodTerm, ...] = ()


class Shape(Value, frozen=True):
    """What a pod asks of a node. Pods of equal shape are alike to the model."""

    requests: Amounts = ()
    """Without the pod slot, which every pod takes."""
    ports: tuple[HostPort, ...] = ()
    constraints: Constraints = Constraints()
    unjudged: tuple[str, ...] = ()
    """Kinds of hard constraint that only kube-scheduler can judge, such as "pod anti-affinity"."""
    relations: Relations | None = None
    resolved: Resolved | None = None
    situation: Situation | None = None


class Dialect(StrEnum):
    """A way to declare a gang."""

    PLUGINS = "scheduler-plugins"
    LEGACY = "scheduler-plugins-legacy"
    LABELS = "labels"
    VOLCANO = "volcano"
    KUEUE = "kueue"
    KOORDINATOR = "koordinator"
    MIN_MEMBERS = "min-members"
    """Our own annotation. The gang has the name of the pods' controller."""
    JOB = "job"
    """With `--gang-jobs`, of a Job's pod that names no gang. The cache adds it."""


class Claim(Value, frozen=True):
    """A pod's word that it is a member of the gang `name`, which is never empty."""

    dialect: Dialect
    name: str
    minimum: int = 0
    """Stated by the pod in dialects that have no PodGroup; 0 where a PodGroup states it."""


class Slice(Value, frozen=True):
    """Each run of so many ranks is to be in one domain of this level."""

    level: str
    size: int
    is_required: bool = True


class Topology(Value, frozen=True):
    """The levels in whose domains members should stay.

    A level is a node label key, an alias of one, or `tier N` or `tier NAME` as Volcano has it.
    """

    required: str = ""
    preferred: str = ""
    slices: tuple[Slice, ...] = ()
    """The widest first. Each size divides the one before."""
    rank_label: str = ""
    """In place of the usual ones."""
    first_rank: int = 0
    is_unconstrained: bool = False
    """The pod asks to be left out of what its siblings ask for."""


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


class Use(Value, frozen=True):
    kind: Literal["volume", "ephemeral", "device", "generated", "template", "class"]
    name: str


class RunTime(Value, frozen=True):
    """In seconds; 0 for none."""

    stated: int = 0
    """By our annotation."""
    for_kueue: int = 0
    warning: str = ""
    """Why a value counts as undeclared."""


class Backfill(Value, frozen=True):
    """The word on which a pod was let into room that is held for a gang."""

    gang: str
    until: int


class Inherited(Value, frozen=True):
    """What a pod has from its PodGroup and its Job. The cache adds it."""

    queue: str = ""
    run_time: int = 0
    deadline: int = 0
    """When its Job's `activeDeadlineSeconds` runs out."""


class ScaleUp(StrEnum):
    """Who has told Cluster Autoscaler to wait before it buys a node for a pod."""

    NOBODY = ""
    WE = "we"
    USER = "user"


class Rare(Value, frozen=True):
    """What few pods have, so that it costs the others nothing."""

    grace: int = 0
    """`deletionGracePeriodSeconds`."""
    native_group: str = ""
    """With `native_gang`: what tells its group from the others of its namespace."""
    warning: str = ""
    """Why it is in no gang, though it seems meant to be."""
    leads: int = 0
    """Of a LeaderWorkerSet's leader: the size of its group."""
    is_exclusive: bool = False
    """Of such a leader: its group is to have a domain to itself."""
    scale_up_delayed_by: ScaleUp = ScaleUp.NOBODY
    run_time: RunTime = RunTime()
    backfill: Backfill | None = None
    inherited: Inherited | None = None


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
    claims: tuple[Claim, ...] = ()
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
    uses: tuple[Use, ...] = ()
    rare: Rare = Rare()
    unready: bool = False
    """It is bound and has not ended, and its Ready condition is not True."""
    waited: int = 0
    """Seconds from its creation to its binding. Most such numbers are small, and take no memory."""


class Node(Value, frozen=True, tag=True):
    name: str
    labels: Labels = {}
    allocatable: Amounts = ()
    taints: tuple[Taint, ...] = ()
    """Only those that block: NoSchedule and NoExecute."""
    cordoned: bool = False
    problem: str = ""


class GroupStatus(Value, frozen=True):
    phase: str = ""
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    started: int = 0
    """`scheduleStartTime`."""


class SubGroupPolicy(Value, frozen=True):
    """Volcano's. The pods that it selects form one sub-group for each set of values of `keys`."""

    name: str
    selector: tuple[Requirement, ...] = ()
    keys: tuple[str, ...] = ()
    size: int = 1
    """The minimum of each sub-group."""
    minimum: int = 0
    """Of sub-groups."""
    topology: Topology = Topology()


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
    priority_class: str = ""
    """Volcano's `priorityClassName`."""
    is_edited: bool = False
    """Its generation is above 1."""
    queue: str = ""
    """By our label."""
    volcano_queue: str = ""
    """`spec.queue`."""
    run_time: RunTime = RunTime()
    sub_groups: tuple[SubGroupPolicy, ...] = ()


class Budget(Value, frozen=True, tag=True):
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    selector: tuple[Requirement, ...] | None = None
    """None selects no pod, and an empty one every pod of the namespace."""
    allowed: int = 0
    """`disruptionsAllowed`; 0 while the status is behind the spec, as in the Eviction API."""
    problem: str = ""
    lets_unready_go: bool = False
    """Its policy is `AlwaysAllow`, or `currentHealthy >= desiredHealthy > 0`."""


class Namespace(Value, frozen=True, tag=True):
    name: str
    labels: Labels = {}
    problem: str = ""


class Readable(Value, frozen=True, tag=True):
    kind: str
    problem: str = ""


class Ref(Value, frozen=True):
    """A pod or, with a dialect, a PodGroup."""

    namespace: str
    name: str
    uid: str
    dialect: Dialect | None = None


class VolumeSpec(Value, frozen=True):
    storage_class: str = ""
    size: int = 0
    access_modes: tuple[str, ...] = ()
    is_block: bool = False
    attributes_class: str = ""
    selector: tuple[Requirement, ...] = ()


class VolumeClaim(Value, frozen=True, tag=True):
    namespace: str
    name: str
    volume: str = ""
    wants: VolumeSpec | None = None
    selected_node: str = ""
    is_exclusive: bool = False
    owner: str = ""
    is_lost: bool = False
    terminating: bool = False
    problem: str = ""


class Volume(Value, frozen=True, tag=True):
    name: str
    affinity: tuple[Term, ...] | None = None
    zones: tuple[Requirement, ...] = ()
    driver: str = ""
    claim: tuple[str, str] | None = None
    offers: VolumeSpec | None = None
    labels: Labels = {}
    problem: str = ""


class StorageClass(Value, frozen=True, tag=True):
    name: str
    provisioner: str = ""
    waits_for_consumer: bool = False
    topologies: tuple[Term, ...] | None = None
    problem: str = ""


class CsiNode(Value, frozen=True, tag=True):
    name: str
    limits: tuple[tuple[str, int], ...] = ()
    problem: str = ""


class CsiDriver(Value, frozen=True, tag=True):
    name: str
    tracks_capacity: bool = False
    problem: str = ""


class Device(Value, frozen=True):
    name: str
    attributes: tuple[tuple[str, str | int | bool], ...] = ()
    versions: tuple[tuple[str, str], ...] = ()
    capacities: tuple[tuple[str, str], ...] = ()
    is_irregular: bool = False
    is_shareable: bool = False


class DeviceSlice(Value, frozen=True, tag=True):
    name: str
    driver: str = ""
    pool: str = ""
    generation: int = 0
    slices_in_pool: int = 1
    node: str = ""
    nodes: tuple[Term, ...] | None = None
    devices: tuple[Device, ...] = ()
    problem: str = ""


class DeviceClass(Value, frozen=True, tag=True):
    name: str
    selectors: tuple[str, ...] = ()
    extended_resource: str = ""
    created: int = 0
    problem: str = ""


class DeviceRequest(Value, frozen=True):
    device_class: str
    selectors: tuple[str, ...] = ()
    count: int = 1
    is_admin: bool = False


class DeviceId(Value, frozen=True):
    driver: str
    pool: str
    name: str


class Allocation(Value, frozen=True):
    devices: tuple[DeviceId, ...] = ()
    nodes: tuple[Term, ...] | None = None
    is_schedulers: bool = False


class DeviceClaim(Value, frozen=True, tag=True):
    namespace: str
    name: str
    uid: str
    version: int = 0
    requests: tuple[tuple[DeviceRequest, ...], ...] = ()
    is_constrained: bool = False
    allocation: Allocation | None = None
    reserved_for: tuple[str, ...] = ()
    owner: str = ""
    extended_for: str = ""
    terminating: bool = False
    problem: str = ""


class Job(Value, frozen=True, tag=True):
    """Of `batch/v1`."""

    namespace: str
    name: str
    uid: str
    size: int = 1
    """How many pods it wants now: its parallelism, or its remaining completions if fewer."""
    succeeded: int = 0
    is_over: bool = False
    """It will make no more pods: it has failed or completed, or is suspended or being deleted."""
    problem: str = ""
    remaining: int | None = None
    """Its completions that are left, if it has a number of them."""
    deadline: int = 0
    """`activeDeadlineSeconds`."""
    started: int = 0
    """`status.startTime`, kept only for a Job with a deadline."""
    run_time: RunTime = RunTime()


class PriorityClass(Value, frozen=True, tag=True):
    name: str
    value: int = 0
    problem: str = ""


class ResourceQuota(Value, frozen=True, tag=True):
    namespace: str
    name: str
    hard: Amounts = ()
    """Its limits on requests and on `pods`, zeros included. Nothing if it has scopes."""
    used: Amounts = ()
    problem: str = ""


class QueueSource(StrEnum):
    GANG_QUEUE = "gang-queue"
    ELASTIC_QUOTA = "elastic-quota"
    VOLCANO = "volcano"


class Pool(Value, frozen=True):
    name: str
    selector: tuple[tuple[str, str], ...] = ()
    guarantee: Amounts = ()
    limit: Amounts = ()


class PastUse(Value, frozen=True):
    average: tuple[tuple[str, float], ...] = ()
    at: float = 0.0
    since: Amounts = ()


class Finding(Value, frozen=True):
    reason: str
    message: str


class QueueStatus(Value, frozen=True):
    used: Amounts = ()
    borrowed: Amounts = ()
    waiting: int = 0
    past: PastUse = PastUse()
    fault: Finding | None = None
    overcommitted: Finding | None = None


class GangQueue(Value, frozen=True, tag=True):
    name: str
    uid: str = ""
    source: QueueSource = QueueSource.GANG_QUEUE
    namespace: str = ""
    created: int = 0
    parent: str = ""
    namespaces: tuple[str, ...] = ()
    guarantee: Amounts = ()
    """Zeros are kept, here and in the limit."""
    limit: Amounts = ()
    weight: int = 1
    min_runtime: int = 0
    pools: tuple[Pool, ...] = ()
    is_reclaimable: bool = True
    status: QueueStatus | None = None
    problem: str = ""


Record: TypeAlias = (
    Pod
    | Node
    | Group
    | Budget
    | Namespace
    | Readable
    | VolumeClaim
    | Volume
    | StorageClass
    | CsiNode
    | CsiDriver
    | DeviceClaim
    | DeviceSlice
    | DeviceClass
    | Job
    | PriorityClass
    | ResourceQuota
    | GangQueue
)
