"""The kinds of object that the extender watches, and where the API server keeps them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from msgspec import Raw

from extender.core.api.records import (
    Budget,
    CsiDriver,
    CsiNode,
    DeviceClaim,
    DeviceClass,
    DeviceSlice,
    Dialect,
    GangQueue,
    Group,
    Job,
    Namespace,
    Node,
    Pod,
    PriorityClass,
    QueueSource,
    Record,
    ResourceQuota,
    StorageClass,
    Volume,
    VolumeClaim,
)
from extender.objects import devices, storage
from extender.objects.budgets import decode_budget
from extender.objects.groups import GROUP_APIS, decode_group
from extender.objects.jobs import decode_job
from extender.objects.namespaces import decode_namespace
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from extender.objects.priority_classes import decode_priority_class
from extender.objects.queues import QUEUE_APIS
from extender.objects.quotas import decode_quota


def path(api_version: str, plural: str = "", namespace: str = "", name: str = "") -> str:
    """The path of an API group, a collection or an object. Parts stay one segment each."""
    parts = ["apis" if "/" in api_version else "api", *api_version.split("/", 1)]
    if namespace:
        parts += ["namespaces", namespace]
    return "".join(f"/{quote(part, safe='')}" for part in (*parts, plural, name) if part)


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    kind: type[Record]
    decode: Callable[[bytes | Raw], Record | None]
    """None for an object that means nothing to us."""
    counted_as: str = ""
    """In the metrics, if not as its plural."""
    is_source_of: Callable[[Any], bool] = lambda _record: True
    """Tells its records from those of other resources of the same kind."""
    optional: bool = False
    """Its API may come or go at any time, as a CRD's does."""
    may_be_forbidden: bool = False
    """The extender can do without permission to read it."""
    needed_for: str = ""
    """The constraints that are unjudged without it."""
    without: str = ""
    """What else follows while it cannot be read, as a clause for the log."""

    @property
    def is_auxiliary(self) -> bool:
        """The cache never goes stale over it. Only such a kind gets a `Readable` record."""
        return bool(self.needed_for or self.without)

    def __str__(self) -> str:
        """As kubectl and RBAC name it."""
        group = self.api_version.rpartition("/")[0]
        return f"{self.plural}.{group}" if group else self.plural

    def path(self, namespace: str = "", name: str = "") -> str:
        return path(self.api_version, self.plural, namespace, name)


def _pod_groups(dialect: Dialect) -> Resource:
    return Resource(
        GROUP_APIS[dialect].api_version,
        "podgroups",
        Group,
        partial(decode_group, dialect),
        is_source_of=lambda group: group.dialect is dialect,
        optional=True,
        may_be_forbidden=dialect is not Dialect.PLUGINS,
    )


def _queues(source: QueueSource) -> Resource:
    """Not auxiliary: acting before they are read, or on old ones, could pass a limit."""
    api = QUEUE_APIS[source]
    return Resource(
        api.api_version,
        api.plural,
        GangQueue,
        api.decode,
        counted_as="queues",
        is_source_of=lambda queue: queue.source is source,
        optional=True,
        may_be_forbidden=True,
    )


def _for(
    constraints: str,
    api_version: str,
    plural: str,
    kind: type[Record],
    decode: Callable[[bytes | Raw], Record],
) -> Resource:
    """An older role or an older Kubernetes may withhold it."""
    return Resource(
        api_version,
        plural,
        kind,
        decode,
        optional=True,
        may_be_forbidden=True,
        needed_for=constraints,
    )


_for_volumes = partial(_for, "volumes")
_for_devices = partial(_for, "device claims", "resource.k8s.io/v1")
_STORAGE = "storage.k8s.io/v1"

PODS = Resource("v1", "pods", Pod, decode_pod)
NODES = Resource("v1", "nodes", Node, decode_node)
BUDGETS = Resource("policy/v1", "poddisruptionbudgets", Budget, decode_budget, "budgets")
GROUPS: Mapping[Dialect, Resource] = {dialect: _pod_groups(dialect) for dialect in GROUP_APIS}
QUEUES: Mapping[QueueSource, Resource] = {source: _queues(source) for source in QUEUE_APIS}
GANG_QUEUES = QUEUES[QueueSource.GANG_QUEUE]
DEVICE_CLAIMS = _for_devices("resourceclaims", DeviceClaim, devices.decode_device_claim)
FOR_CONSTRAINTS = (
    _for("namespace selectors", "v1", "namespaces", Namespace, decode_namespace),
    _for_volumes("v1", "persistentvolumeclaims", VolumeClaim, storage.decode_volume_claim),
    _for_volumes("v1", "persistentvolumes", Volume, storage.decode_volume),
    _for_volumes(_STORAGE, "storageclasses", StorageClass, storage.decode_storage_class),
    _for_volumes(_STORAGE, "csinodes", CsiNode, storage.decode_csi_node),
    _for_volumes(_STORAGE, "csidrivers", CsiDriver, storage.decode_csi_driver),
    DEVICE_CLAIMS,
    _for_devices("resourceslices", DeviceSlice, devices.decode_device_slice),
    _for_devices("deviceclasses", DeviceClass, devices.decode_device_class),
)

_for_workloads = partial(Resource, optional=True, may_be_forbidden=True)
JOBS = _for_workloads(
    "batch/v1",
    "jobs",
    Job,
    decode_job,
    without="room may be kept for the retry of a Job that has failed for good",
)
FOR_WORKLOADS = (
    JOBS,
    _for_workloads(
        "scheduling.k8s.io/v1",
        "priorityclasses",
        PriorityClass,
        decode_priority_class,
        without="a Volcano PodGroup's priorityClassName may not count",
    ),
    _for_workloads(
        "v1",
        "resourcequotas",
        ResourceQuota,
        decode_quota,
        without="explain and --volcano-status may overlook a full ResourceQuota",
    ),
)

WATCHED = (PODS, NODES, BUDGETS, *GROUPS.values(), GANG_QUEUES, *FOR_CONSTRAINTS, *FOR_WORKLOADS)
"""A resource that is listed here is watched, cached, counted and recorded."""


def watched(queues_from: Collection[QueueSource]) -> tuple[Resource, ...]:
    """Other projects' queues are watched only on request."""
    return (*WATCHED, *(QUEUES[source] for source in queues_from))
