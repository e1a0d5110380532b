"""A pod, and how it names its gang."""

from enum import StrEnum
from typing import Literal

from extender.core.api.records.shapes import Shape
from extender.core.api.records.values import Address, Labels, Value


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


STAND_IN = Owner("ResourceClaim", "", "")
"""The owner of a made-up pod that takes the devices of a claim which no one bound pod has."""


class Phase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    UNKNOWN = "Unknown"


class Use(Value, frozen=True):
    """A claim that a pod names, in its own namespace."""

    kind: Literal["volume", "ephemeral", "device", "generated", "template", "class"]
    """A PersistentVolumeClaim, or that of a generic ephemeral volume. A ResourceClaim, one that was
    generated for the pod, or the template of one that is not generated yet. Or a DeviceClass that
    the pod requests as `deviceclass.resource.kubernetes.io/NAME`."""
    name: str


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
    def is_stand_in(self) -> bool:
        return self.owner is not None and self.owner.kind == STAND_IN.kind and not self.owner.uid

    @property
    def pending(self) -> bool:
        """Waiting for a scheduler."""
        return not (self.node or self.gated or self.terminating or self.ended)
