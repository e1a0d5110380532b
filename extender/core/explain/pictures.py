"""What people are shown. The JSON of the routes is these, so their fields are public."""

from enum import StrEnum

from msgspec import Struct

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
    """In the queue, from 1."""
    priority: int | None
    reason: str
    """What its members are told."""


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
    """The nearest few gangs before it in the queue."""
    holders: list[Holder] = []
    """Who has the most of what is short, on the nodes that the gang may use."""
    suggestions: list[str] = []
    """Each of these alone would start it."""


class Usage(Struct, frozen=True):
    """By resource; cpu in millicores."""

    size: dict[str, int]
    used: dict[str, int]
    reserved: dict[str, int]


class NodeTable(Struct, frozen=True):
    """For each resource, one amount a node, in the order of `names`."""

    names: list[str]
    cordoned: list[bool]
    size: dict[str, list[int]]
    used: dict[str, list[int]]
    reserved: dict[str, list[int]]
