"""Slim records: all that a decision may know of a Kubernetes object.

Records are immutable and like pods share their parts, so nothing may change a mapping in one.
Times are Unix seconds. An absent string is "".
"""

from typing import Self, TypeAlias

from extender.core.api.records.cluster import (
    HOSTNAME,
    Budget,
    Group,
    GroupStatus,
    Namespace,
    Node,
    Readable,
    SubGroupPolicy,
)
from extender.core.api.records.devices import (
    Allocation,
    Device,
    DeviceClaim,
    DeviceClass,
    DeviceId,
    DeviceRequest,
    DeviceSlice,
)
from extender.core.api.records.pods import (
    GROUP_DIALECTS,
    LONGEST_WAIT,
    QUEUE_LABEL,
    STAND_IN,
    TIER,
    Backfill,
    Dialect,
    Inherited,
    Membership,
    Owner,
    Phase,
    Pod,
    Rare,
    RunTime,
    ScaleUp,
    Slice,
    Tenant,
    Topology,
    Use,
)
from extender.core.api.records.queues import (
    Finding,
    GangQueue,
    PastUse,
    Pool,
    QueueSource,
    QueueStatus,
    queue_key,
)
from extender.core.api.records.shapes import (
    Constraints,
    HostPort,
    PodSelector,
    PodTerm,
    Reach,
    Relations,
    Resolved,
    Shape,
    Situation,
    Spread,
    Taint,
    Toleration,
    Unjudged,
)
from extender.core.api.records.storage import (
    CsiDriver,
    CsiNode,
    StorageClass,
    Volume,
    VolumeClaim,
    VolumeSpec,
)
from extender.core.api.records.values import (
    MAX_AMOUNT,
    Address,
    Amounts,
    Labels,
    Requirement,
    Term,
    Value,
)
from extender.core.api.records.workloads import Job, PriorityClass, ResourceQuota

__all__ = [
    "GROUP_DIALECTS",
    "HOSTNAME",
    "LONGEST_WAIT",
    "MAX_AMOUNT",
    "QUEUE_LABEL",
    "STAND_IN",
    "TIER",
    "Address",
    "Allocation",
    "Amounts",
    "Backfill",
    "Budget",
    "Constraints",
    "CsiDriver",
    "CsiNode",
    "Device",
    "DeviceClaim",
    "DeviceClass",
    "DeviceId",
    "DeviceRequest",
    "DeviceSlice",
    "Dialect",
    "Finding",
    "GangQueue",
    "Group",
    "GroupStatus",
    "HostPort",
    "Inherited",
    "Job",
    "Labels",
    "Membership",
    "Namespace",
    "Node",
    "Owner",
    "PastUse",
    "Phase",
    "Pod",
    "PodSelector",
    "PodTerm",
    "Pool",
    "PriorityClass",
    "QueueSource",
    "QueueStatus",
    "Rare",
    "Reach",
    "Readable",
    "Record",
    "Ref",
    "Relations",
    "Requirement",
    "Resolved",
    "ResourceQuota",
    "RunTime",
    "ScaleUp",
    "Shape",
    "Situation",
    "Slice",
    "Spread",
    "StorageClass",
    "SubGroupPolicy",
    "Taint",
    "Tenant",
    "Term",
    "Toleration",
    "Topology",
    "Unjudged",
    "Use",
    "Value",
    "Volume",
    "VolumeClaim",
    "VolumeSpec",
    "queue_key",
]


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
