"""A pod's shape: what it asks of a node."""

from enum import StrEnum

from msgspec.structs import replace

from extender.core.api.records.values import Amounts, Requirement, Term, Value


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


class PodSelector(Value, frozen=True, cache_hash=True):
    labels: tuple[Requirement, ...] | None = None
    """None selects no pod, and an empty one every pod. `matchLabelKeys` are among them."""
    namespaces: tuple[str, ...] = ()
    """The pod's own is filled in if it names none and has no namespace selector."""
    namespace_labels: tuple[Requirement, ...] | None = None
    """Further namespaces. An empty one selects all."""


class PodTerm(Value, frozen=True, cache_hash=True):
    """Some pods, and the node label whose domains they are looked for in."""

    selector: PodSelector
    key: str


class Spread(Value, frozen=True):
    """A topology spread constraint with `DoNotSchedule`."""

    term: PodTerm
    max_skew: int = 1
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False


class Relations(Value, frozen=True, cache_hash=True):
    """What a pod requires of the pods around it."""

    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()


class Reach(Value, frozen=True, cache_hash=True):
    """The nodes from which something that a pod needs can be used: those that match any term."""

    of: str
    """What that is, in words."""
    terms: tuple[Term, ...]


class Resolved(Value, frozen=True, cache_hash=True):
    """What follows for a pod from other objects: its claims, and its scheduler's profile."""

    takes: Amounts = ()
    ignores: tuple[str, ...] = ()
    """Requests that do not count."""
    reaches: tuple[Reach, ...] = ()
    devices: tuple[tuple[str, ...], ...] = ()
    """For each request, kinds of device of which the node must have one."""
    shares: tuple[str, ...] = ()
    """Claims that will be met on one node, and so put all their pods there."""
    obstacle: str = ""
    """Why no node will do until some object changes."""
    unjudged: tuple[Unjudged, ...] = ()
    is_provisioning: bool = False
    """A volume is being made or bound for it."""
    unsure_of: tuple[str, ...] = ()
    """If given, it is unjudged only on nodes where these kinds of device cannot be counted."""
    may_take: Amounts = ()
    """Beyond `takes`, if it gets the largest of a request's alternatives."""


class Situation(Value, frozen=True, cache_hash=True):
    """All that a pod's labels mean for placing it beside its siblings."""

    selected_by: tuple[PodSelector, ...] = ()
    """Of the selectors that it and its siblings have."""
    repelled_by: tuple[PodTerm, ...] = ()
    """Of all anti-affinity terms."""


class Shape(Value, frozen=True, cache_hash=True):
    """Pods of equal shape are alike to the model."""

    requests: Amounts = ()
    """Without the pod slot, which every pod takes."""
    ports: tuple[HostPort, ...] = ()
    constraints: Constraints = Constraints()
    unjudged: tuple[Unjudged, ...] = ()
    """Whatever the cache holds."""
    relations: Relations | None = None
    resolved: Resolved | None = None
    """Filled in by the cache."""
    situation: Situation | None = None
    """Filled in for a placement."""

    @property
    def is_plain(self) -> bool:
        """Whether it fits depends on each node alone, and on nothing but the node's record."""
        return self.relations is None and self.resolved is None and self.situation is None

    @property
    def all_unjudged(self) -> tuple[Unjudged, ...]:
        return self.unjudged + self.resolved.unjudged if self.resolved else self.unjudged

    @property
    def obstacle(self) -> str:
        return self.resolved.obstacle if self.resolved else ""

    @property
    def is_provisioning(self) -> bool:
        return self.resolved is not None and self.resolved.is_provisioning

    @property
    def as_written(self) -> "Shape":
        if self.resolved is None and self.situation is None:
            return self
        return replace(self, resolved=None, situation=None)

    @property
    def untied(self) -> "Shape":
        """As if no other pod bore on where it may go."""
        return replace(self, relations=None, situation=None)
