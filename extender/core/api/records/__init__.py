"""Slim records: all that a decision may know of a Kubernetes object.

Records are immutable and like pods share their parts, so nothing may change a mapping in one.
Times are Unix seconds. An absent string is "".
"""

from typing import Self, TypeAlias

from extender.core.api.records.cluster import Budget, Group, GroupStatus, Namespace, Node, Readable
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
    STAND_IN,
    Dialect,
    Membership,
    Owner,
    Phase,
    Pod,
    Rare,
    Topology,
    Use,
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
    "MAX_AMOUNT",
    "STAND_IN",
    "Address",
    "Allocation",
    "Amounts",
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
    "Group",
    "GroupStatus",
    "HostPort",
    "Job",
    "Labels",
    "Membership",
    "Namespace",
    "Node",
    "Owner",
    "Phase",
    "Pod",
    "PodSelector",
    "PodTerm",
    "PriorityClass",
    "Rare",
    "Reach",
    "Readable",
    "Record",
    "Ref",
    "Relations",
    "Requirement",
    "Resolved",
    "ResourceQuota",
    "Shape",
    "Situation",
    "Spread",
    "StorageClass",
    "Taint",
    "Term",
    "Toleration",
    "Topology",
    "Unjudged",
    "Use",
    "Value",
    "Volume",
    "VolumeClaim",
    "VolumeSpec",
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
)
