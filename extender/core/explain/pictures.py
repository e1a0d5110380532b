"""What people are shown. The JSON of the routes is these, so their fields are public."""

from enum import StrEnum

from msgspec import Struct

from extender.core.api.records import QueueSource
from extender.core.gangs.members import Standing


class GangState(StrEnum):
    SPLIT = "split"
    """Below its minimum with members bound."""
    PLANNED = "planned"
    WAITING = "waiting"
    """In the queue for room."""
    BACKING_OFF = "backing-off"
    INCOMPLETE = "incomplete"
    """It lacks members or a PodGroup, is invalid, or has been set aside."""
    RUNNING = "running"
    IDLE = "idle"
    """No member is placed or pending."""


class GangView(Struct, frozen=True):
    name: str
    """namespace/name"""
    state: GangState
    minimum: int
    placed: int
    pending: int
    waited: float | None
    """Seconds since quorum, while it waits."""
    place: int | None
    """From 1, among the split gangs and those that wait in the same team's queue."""
    priority: int | None
    reason: str
    """Why it waits. Its members are told the same, but perhaps with older counts."""
    queue: str = ""
    starts_in: float | None = None
    """Seconds until it should start, if running and waiting work keeps to its declared times."""
    undeclared: list[str] = []
    """If that cannot be told: the gangs and pods in its way whose run time is not known."""


class MemberView(Struct, frozen=True):
    name: str
    uid: str
    standing: Standing
    node: str
    planned: str
    """Its node in the gang's plan."""


class Holder(Struct, frozen=True):
    name: str
    """ "gang namespace/name" or "pod namespace/name"."""
    how: str
    """ "running", or the purpose of its reservation."""
    amounts: dict[str, int]


class Explanation(GangView, frozen=True):
    members: list[MemberView] = []
    fit: int | None = None
    """While in the queue: how many members of the minimum fit, the placed ones included."""
    short: dict[str, int] = {}
    """The least that the nodes would have to gain; cpu in millicores."""
    ruled_out: dict[str, int] = {}
    """Constraints that keep a member off nodes with room for it, and off how many."""
    unjudged: list[str] = []
    ahead: list[str] = []
    """The nearest few gangs before it in the queue that could use some of the same nodes."""
    more_ahead: int = 0
    holders: list[Holder] = []
    """Of those whose leaving would help it, the few that have the most of what is short."""
    more_holders: int = 0
    suggestions: list[str] = []
    """Each of these alone would start it."""
    binding: str | None = None
    """ "direct" or "barrier": how its members were last bound or, while they wait, will be."""
    barrier_because: str = ""
    closest_domain: str = ""
    """LABEL=VALUE of the required domain that comes closest. `short` is what it lacks."""


class Usage(Struct, frozen=True):
    """By resource; cpu in millicores."""

    size: dict[str, int]
    used: dict[str, int]
    reserved: dict[str, int]


class NodeTable(Struct, frozen=True):
    """For each resource, one amount a node, in the order of `names`."""

    names: list[str]
    closed: list[str]
    """Why the node takes no new pods: "cordoned", "unreachable", "not ready", or nothing."""
    size: dict[str, list[int]]
    used: dict[str, list[int]]
    reserved: dict[str, list[int]]
    """Of the room that is not used."""
    awaited: dict[str, list[int]]
    """Of the room that is used, what is reserved for when its pods have left."""
    anywhere: dict[str, int]
    """How much of `reserved` is unused `minResources`, which could as well be on other nodes."""
    levels: dict[str, list[str | None]] = {}
    """For each of `--topology-levels`, the widest first: each node's domain, by its whole path."""


class AccountView(Struct, frozen=True):
    """By resource; cpu in millicores."""

    name: str
    guarantee: dict[str, int]
    limit: dict[str, int]
    used: dict[str, int]
    """By pods that are not terminating, and reserved for plans, replacements and `minResources`."""
    borrowed: dict[str, int]


class QueueView(AccountView, frozen=True):
    parent: str
    depth: int
    source: QueueSource
    namespaces: list[str]
    weight: int
    min_runtime: int
    pools: list[AccountView]
    waiting: int
    """Gangs and ordinary pods, in it or below it."""
    wanted: dict[str, int]
    """By those."""
    share: float
    """Its weighted dominant share of what is beyond the guarantees, with its past use."""
    problem: str
    warning: str
