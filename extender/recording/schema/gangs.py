"""The stored form of what is remembered of a gang."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

from extender.recording.schema.records import (
    Amounts,
    Dialect,
    GroupStatus,
    Topology,
    Value,
)
from extender.recording.schema.room import Assignment, NodeSet, Purpose, Requester


class Cause(StrEnum):
    NO_POD_GROUP = "NoPodGroup"
    INVALID = "Invalid"
    OTHER_SCHEDULER = "OtherScheduler"
    TOO_FEW_MEMBERS = "TooFewMembers"
    TOO_LARGE = "TooLarge"
    NO_ROOM = "NoRoom"
    BARRIER_FULL = "BarrierFull"
    BACKING_OFF = "BackingOff"
    STALE_CACHE = "StaleCache"
    NOT_OFFERED = "NotOffered"
    BEYOND_MINIMUM = "BeyondMinimum"
    RESERVED = "Reserved"
    CLAIM_NOT_READY = "ClaimNotReady"
    UNJUDGED = "Unjudged"
    SET_ASIDE = "SetAside"
    OVER_LIMIT = "OverLimit"
    WRONG_QUEUE = "WrongQueue"


class Point(Value, frozen=True):
    topic: str = ""
    names: tuple[str, ...] = ()


class Refusal(Value, frozen=True):
    cause: Cause
    text: str
    points: tuple[Point, ...] = (Point(),)


class Summary(Value, frozen=True):
    is_ours: bool = False
    minimum: int = 0
    size: int = 0
    placed: int = 0
    pending: int = 0
    topology: Topology = Topology()
    started: bool = False
    is_divided: bool = False


class Terms(Value, frozen=True):
    group: str
    minimum: int
    roles: tuple[tuple[str, int], ...]
    topology: Topology
    resources: Amounts


class Stragglers(Struct, omit_defaults=True):
    missed: dict[str, float] = {}
    recalls: dict[str, float] = {}
    wakes: dict[str, int] = {}
    stalls_at: float | None = None
    wake_error: str = ""
    rejected: set[str] = set()


class Plan(Struct, omit_defaults=True):
    requester: Requester
    purpose: Purpose
    terms: Terms
    deadline: float
    sent: set[str] = set()
    parked: dict[str, list[int]] = {}
    stragglers: Stragglers = field(default_factory=Stragglers)
    unjudged_on: NodeSet | None = None
    provisioning_since: float | None = None
    awaits_sweep: bool = False
    behind_since: float | None = None
    borrows_from: str = ""


class GangPhase(StrEnum):
    UNDECIDED = "undecided"
    IDLE = "idle"
    INCOMPLETE = "incomplete"
    BACKING_OFF = "backing-off"
    QUEUED = "queued"
    PLANNED = "planned"
    RUNNING = "running"
    SET_ASIDE = "set-aside"


class Lifecycle(Struct, omit_defaults=True):
    phase: GangPhase = GangPhase.UNDECIDED
    plan: Plan | None = None
    quorum_at: float | None = None
    lacks: int = 0


class StandingRefusal(Struct, omit_defaults=True):
    refusal: Refusal | None = None
    worded_at: float = 0.0
    checked_at: float = 0.0
    reported: Refusal | None = None


class Told(Struct, omit_defaults=True):
    refused: dict[str, str] = {}
    admitted: set[str] = set()
    withdrawn: set[str] = set()
    given_back: dict[str, int] = {}
    stranded_since: float | None = None
    nominations: dict[str, int] = {}


class Backoff(Struct, omit_defaults=True):
    failures: int = 0
    until: float = 0.0
    last_error: str = ""
    is_for_a_binding: bool = False
    denied_on: set[str] = set()
    was_cut_short: bool = False


class RuledOut(Value, frozen=True):
    nodes: tuple[str, ...]
    until: float


class Lessons(Struct, omit_defaults=True):
    ruled_out: dict[str, RuledOut] = {}
    absences: dict[str, int] = {}
    shown: dict[str, tuple[str, ...]] = {}
    came: set[str] = set()


class Allowance(Value, frozen=True):
    of: Literal["budget", "gang", "role", "pod", "guarantee"]
    name: str


class Survey(Struct, omit_defaults=True):
    left: list[str]
    found: dict[str, int] = {}
    drawn: list[tuple[Allowance, int]] = []
    cost: int = 0
    is_thorough: bool = False
    reclaims: bool = False


class Search(Struct, omit_defaults=True):
    next_at: float = 0.0
    hold_turn: float | None = None
    survey: Survey | None = None
    is_limited: bool = False
    blind_hold_since: float | None = None
    too_young_until: float = 0.0
    gave_up: bool = False
    is_beyond_limit: bool | None = None


class RightToPreempt(Struct, omit_defaults=True):
    is_used: bool = False
    is_spent: bool = False
    in_vain: int = 0
    resumes_at: float = 0.0
    is_released: bool = False


class Asked(Value, frozen=True):
    topology: Topology = Topology()
    by: str = ""
    workload: str = ""


class Run(Struct, omit_defaults=True):
    ran_as: str | None = None
    succeeded: set[str] = set()
    succeeded_unseen: int = 0
    whole_with: int | None = None
    lowest_priority: int | None = None
    started: set[str] = set()
    first: set[str] = set()
    age: int | None = None
    leader_goes_at: float | None = None
    leader_goes_alone: bool = False
    turn: str | None = None
    has_rivals: bool = False
    was_direct: bool | None = None
    sub_group_turn: tuple[str, ...] = ()
    asked: Asked | None = None


class Grant(Struct, omit_defaults=True):
    amounts: Amounts | None = None
    never_used: Amounts | None = None
    left: list[tuple[float, Amounts]] = []
    asked_at: float | None = None


class QuotaAdmission(Struct, omit_defaults=True):
    is_let_in: bool | None = None


class Loss(Value, frozen=True):
    name: str
    assignment: Assignment
    until: float | None = None


class Losses(Struct, omit_defaults=True):
    lost: dict[str, Loss] = {}
    split_since: float | None = None
    is_reported: bool = False
    blocked_by: tuple[str, ...] = ()
    crashed_at: float | None = None
    unreachable: tuple[str, ...] = ()
    patient_until: float = 0.0


class Threat(Value, frozen=True):
    preemptor: str
    title: str
    victims: tuple[str, ...]
    followers: tuple[str, ...]
    until: float
    is_begun: bool = False


class Cascade(Struct, omit_defaults=True):
    threat: Threat | None = None
    next_try: float = 0.0


class Gang(Struct, omit_defaults=True):
    key: str
    summary: Summary = Summary()
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    standing: StandingRefusal = field(default_factory=StandingRefusal)
    told: Told = field(default_factory=Told)
    backoff: Backoff = field(default_factory=Backoff)
    lessons: Lessons = field(default_factory=Lessons)
    search: Search = field(default_factory=Search)
    right_to_preempt: RightToPreempt = field(default_factory=RightToPreempt)
    run: Run = field(default_factory=Run)
    losses: Losses = field(default_factory=Losses)
    cascade: Cascade = field(default_factory=Cascade)
    written: dict[Dialect, GroupStatus] = {}
    grant: Grant = field(default_factory=Grant)
    admission: QuotaAdmission = field(default_factory=QuotaAdmission)
