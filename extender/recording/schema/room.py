"""The stored form of what is asked for and reserved: demands, the queue and reservations."""

from enum import StrEnum

from msgspec import Struct

from extender.recording.schema.records import (
    Amounts,
    Constraints,
    Labels,
    Shape,
    Value,
)


class Domain(Value, frozen=True):
    key: str
    value: str


class Level(Value, frozen=True):
    required: str = ""
    preferred: str = ""
    anchors: tuple[str, ...] = ()


class PodSet(Value, frozen=True):
    shape: Shape
    count: int
    ruled_out: tuple[str, ...] = ()


class Part(Value, frozen=True):
    minimum: int
    pod_sets: tuple[int, ...]
    level: Level = Level()
    children: "tuple[Part, ...]" = ()
    name: str = ""


class Demand(Value, frozen=True):
    pod_sets: tuple[PodSet, ...]
    root: Part
    resources: Amounts = ()


class NodeSet(Value, frozen=True):
    constraints: tuple[Constraints, ...] = ()
    devices: tuple[str, ...] = ()
    domain: Domain | None = None


class Purpose(StrEnum):
    PLAN = "plan"
    REPAIR = "repair"
    REPLACEMENT = "replacement"
    NOMINATION = "nomination"
    PREEMPTION = "preemption"
    OVERTAKEN = "overtaken"
    MIN_RESOURCES = "owed"
    TURN = "turn"
    PASSED = "passed"


class Share(Value, frozen=True):
    path: tuple[str, ...] = ()
    guaranteed: tuple[int, ...] = ()


class Requester(Value, frozen=True):
    holder: str
    priority: int
    age: int
    is_gang: bool = False
    underway: bool = False
    ends: float | None = None
    evicts: bool = False
    share: Share = Share()


class ReservationClass(Value, frozen=True):
    purpose: Purpose
    priority: int
    age: int = 0
    due: float = 0.0
    share: Share = Share()


class Assignment(Value, frozen=True):
    node: str
    shape: Shape
    namespace: str = ""
    labels: Labels = {}
    turn: int = 0
    part: str = ""


class Reservation(Struct, omit_defaults=True):
    holder: str
    title: str
    class_: ReservationClass
    age: int
    assignments: dict[str, Assignment] = {}
    unused: Amounts = ()
    unused_on: NodeSet = NodeSet()
    quota: Amounts = ()


class Entry(Value, frozen=True):
    key: str
    demand: Demand
    priority: int
    age: int
    quorum_at: float
    underway: bool = False
    preempts: bool = True
    lifetime: int = 0
    holds_room: bool = False
    evicts_no_more: bool = False
    share: Share = Share()
    tenant: tuple[str, str] = ("", "")
    is_asleep: bool = False
    pod_of: str | None = None
