"""A pod, and how it names its gang."""

from enum import StrEnum
from typing import Literal, TypeAlias

from extender.core.api.records.shapes import Shape
from extender.core.api.records.values import Address, Labels, Value

QUEUE_LABEL = "gang-extender.io/queue"
LONGEST_WAIT = 2**31 - 1
TIER = "tier "

Tenant: TypeAlias = tuple[str, str]
"""A pod's namespace, and the queue that it names or ""."""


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


GROUP_DIALECTS = (Dialect.PLUGINS, Dialect.LEGACY, Dialect.VOLCANO)
"""Those that have a PodGroup."""


class Membership(Value, frozen=True, cache_hash=True):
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


class Topology(Value, frozen=True, cache_hash=True):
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


STAND_IN = Owner("ResourceClaim", "", "")
"""The owner of a made-up pod that takes the devices of a claim which no one bound pod has."""


class Phase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


_ENDED = frozenset({Phase.SUCCEEDED, Phase.FAILED})


class Use(Value, frozen=True):
    """A claim that a pod names, in its own namespace."""

    kind: Literal["volume", "ephemeral", "device", "generated", "template", "class"]
    """A PersistentVolumeClaim, or that of a generic ephemeral volume. A ResourceClaim, one that was
    generated for the pod, or the template of one that is not generated yet. Or a DeviceClass that
    the pod requests as `deviceclass.resource.kubernetes.io/NAME`."""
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
    memberships: tuple[Membership, ...] = ()
    role: str = ""
    topology: Topology = Topology()
    scheduler: str = "default-scheduler"
    native_gang: bool = False
    """In a gang of Kubernetes' own API and in none of ours. kube-scheduler handles it itself."""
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

    @property
    def address(self) -> Address:
        return self.namespace, self.name

    @property
    def tenant(self) -> Tenant:
        inherited = self.rare.inherited
        return self.namespace, (inherited and inherited.queue) or self.labels.get(QUEUE_LABEL, "")

    @property
    def run_time(self) -> int:
        """As declared, in seconds; 0 if it is not."""
        rare, own = self.rare, self.rare.run_time
        inherited = rare.inherited.run_time if rare.inherited else 0
        return own.stated or inherited or self.lifetime or own.for_kueue

    @property
    def ends_at(self) -> int:
        """Of a bound pod, by its word; 0 if it has given none."""
        rare = self.rare
        if rare.backfill:  # It cannot take that back.
            return rare.backfill.until
        if not (seconds := self.run_time):
            return 0
        end = (self.started or self.bound_at) + seconds
        return min(end, rare.inherited.deadline or end) if rare.inherited else end

    @property
    def bound_at(self) -> int:
        return self.created + self.waited

    @property
    def ended(self) -> bool:
        return self.phase in _ENDED

    @property
    def takes_room(self) -> bool:
        return self.node != "" and self.phase not in _ENDED

    @property
    def placed(self) -> bool:
        """Bound and here to stay."""
        return self.node != "" and not (self.terminating or self.phase in _ENDED)

    @property
    def is_node_agent(self) -> bool:
        """Such a pod never leaves for good: another would take its place on the same node."""
        return self.owner is not None and self.owner.kind in ("DaemonSet", "Node")

    @property
    def is_stand_in(self) -> bool:
        return self.owner is not None and self.owner.kind == STAND_IN.kind and not self.owner.uid

    @property
    def pending(self) -> bool:
        """Waiting for a scheduler."""
        return not (self.node or self.gated or self.terminating or self.phase in _ENDED)
