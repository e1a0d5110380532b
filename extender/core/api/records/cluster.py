"""Nodes, namespaces, PodGroups and disruption budgets."""

from extender.core.api.records.pods import Dialect, RunTime, Topology
from extender.core.api.records.shapes import Taint
from extender.core.api.records.values import Address, Amounts, Labels, Requirement, Value

HOSTNAME = "kubernetes.io/hostname"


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
    lets_unready_go: bool = False
    """Its policy is `AlwaysAllow`, or `currentHealthy >= desiredHealthy > 0`."""

    @property
    def address(self) -> Address:
        return self.namespace, self.name


class Namespace(Value, frozen=True, tag=True):
    name: str
    labels: Labels = {}
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class Readable(Value, frozen=True, tag=True):
    """The cache has every object of this kind. Without this, having none of them proves nothing."""

    kind: str
    """The name of the record's class."""
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.kind
