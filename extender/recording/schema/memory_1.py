"""The `memory` of a `State` line in format 1, as it was released. Nothing here ever changes."""

from enum import StrEnum

from msgspec import Struct, field

from extender.recording.schema.events import Mode
from extender.recording.schema.records import (
    Amounts,
    Constraints,
    Dialect,
    GroupStatus,
    Ref,
    Shape,
    Topology,
    Value,
)


class Kind(Value, frozen=True):
    shape: Shape
    count: int
    role: str = ""
    ruled_out: tuple[str, ...] = ()


class Demand(Value, frozen=True):
    kinds: tuple[Kind, ...]
    need: int
    roles: tuple[tuple[str, int], ...] = ()
    topology: Topology = Topology()
    anchors: tuple[str, ...] = ()
    resources: Amounts = ()


class Pool(Value, frozen=True):
    constraints: tuple[Constraints, ...] = ()
    devices: tuple[str, ...] = ()
    domain: tuple[str, str] | None = None


class Purpose(StrEnum):
    PLAN = "plan"
    REPAIR = "repair"
    REPLACEMENT = "replacement"
    NOMINATION = "nomination"
    PREEMPTION = "preemption"
    OVERTAKEN = "overtaken"
    OWED = "owed"


class Asker(Value, frozen=True):
    holder: str
    priority: int
    age: int
    is_gang: bool = False
    underway: bool = False
    ends: float | None = None
    evicts: bool = False


class Tier(Value, frozen=True):
    purpose: Purpose
    priority: int
    age: int = 0
    due: float = 0.0


class Seat(Value, frozen=True):
    node: str
    shape: Shape


class Reservation(Struct, omit_defaults=True):
    holder: str
    title: str
    tier: Tier
    age: int
    seats: dict[str, Seat] = {}
    owed: Amounts = ()
    pool: Pool = Pool()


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


class Refusal(Value, frozen=True):
    cause: Cause
    text: str


class Entry(Value, frozen=True):
    key: str
    demand: Demand
    priority: int
    age: int
    complete_at: float
    split: bool = False
    preempts: bool = True
    lifetime: int = 0
    holds_room: bool = False
    evicts_no_more: bool = False


class Terms(Value, frozen=True):
    group: str
    need: int
    roles: tuple[tuple[str, int], ...]
    topology: Topology
    resources: Amounts


class Plan(Struct, omit_defaults=True):
    asker: Asker
    purpose: Purpose
    terms: Terms
    deadline: float
    sent: set[str] = set()
    parked: dict[str, list[int]] = {}
    missed: dict[str, float] = {}
    recalls: dict[str, float] = {}
    wakes: dict[str, int] = {}
    stalls_at: float | None = None


class RuledOut(Value, frozen=True):
    nodes: tuple[str, ...]
    until: float


class Loss(Struct, omit_defaults=True):
    name: str
    seat: Seat
    until: float | None = None


class Sentence(Value, frozen=True):
    preemptor: str
    title: str
    victims: tuple[str, ...]
    members: tuple[str, ...]
    until: float
    is_begun: bool = False


class Restraint(Value, frozen=True):
    count: int
    until: float


class Gang(Struct, omit_defaults=True):
    key: str
    ours: bool = False
    minimum: int = 0
    size: int = 0
    placed: int = 0
    pending: int = 0
    topology: Topology = Topology()
    ran_as: str | None = None
    complete_at: float | None = None
    entry: Entry | None = None
    plan: Plan | None = None
    started: bool = False
    gathering: int = 0
    refusal: Refusal | None = None
    worded_at: float = 0.0
    checked_at: float = 0.0
    reported: str = ""
    told: dict[str, str] = {}
    failures: int = 0
    rests_until: float = 0.0
    setback: str = ""
    ruled_out: dict[str, RuledOut] = {}
    absences: dict[str, int] = {}
    withdrawn: set[str] = set()
    next_look: float = 0.0
    hold_turn: float | None = None
    has_evicted: bool = False
    evicts_no_more: bool = False
    finished: set[str] = set()
    whole_with: int | None = None
    lowest_priority: int | None = None
    losses: dict[str, Loss] = {}
    broken_at: float | None = None
    broken_reported: bool = False
    blocked_by: tuple[str, ...] = ()
    spared_until: float = 0.0
    sentence: Sentence | None = None
    written: dict[Dialect, GroupStatus] = {}


class Binding(Struct, omit_defaults=True):
    pod: Ref
    node: str
    calls: list[int]
    gang: str = ""


class KeptOut(Struct, omit_defaults=True):
    pod: Ref
    nodes: tuple[str, ...] | None = None
    was_sampled: bool = False
    nominated: tuple[str, ...] = ()
    woken: bool = False


class Foresight(Struct, omit_defaults=True):
    guests: dict[str, tuple[str, str, float]] = {}
    spoken_for: set[str] = set()
    departed: dict[str, float] = {}
    released: set[str] = set()
    evicted: dict[str, tuple[str, str]] = {}


class Agenda(Struct, omit_defaults=True):
    reviews: set[str] = set()
    untried: set[str] = set()
    freed: set[str] = set()
    grew: bool = False
    squeezed: bool = False
    nodes_changed: bool = False
    kept_out: bool = False


class Memory(Struct, omit_defaults=True):
    mode: Mode = Mode.SYNCING
    active_since: float = 0.0
    nodes_changed_at: float = 0.0
    tick_at: float | None = None
    crowded: bool = False
    ahead: Foresight = field(default_factory=Foresight)
    agenda: Agenda = field(default_factory=Agenda)
    timers: dict[str, float] = {}
    gangs: dict[str, Gang] = {}
    reservations: list[Reservation] = []
    parked: dict[int, tuple[str, str]] = {}
    bindings: dict[str, Binding] = {}
    kept_out: dict[str, KeptOut] = {}
    immune: dict[str, Restraint] = {}
    budgets_left: dict[str, Restraint] = {}
    last_hold_turn: float = 0.0
