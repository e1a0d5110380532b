"""The `memory` of a `State` line: what the engine knew beyond the records."""

from msgspec import Struct, field

from extender.recording.schema.events import Mode
from extender.recording.schema.gangs import Backoff, Gang, RightToPreempt, Search
from extender.recording.schema.records import PastUse, QueueStatus, Ref, Value
from extender.recording.schema.room import Assignment, Entry, Reservation


class Activity(Struct, omit_defaults=True):
    mode: Mode = Mode.SYNCING
    active_since: float = 0.0
    nodes_changed_at: float = 0.0
    tick_at: float | None = None
    last_hold_turn: float = 0.0
    called_at: float = 0.0
    searches_rest_until: float = 0.0
    holds_rest_until: float = 0.0
    is_fresh: bool = False
    preemptors: dict[str, float] = {}


class Unconfirmed(Value, frozen=True):
    pod: Ref
    until: float


class AssumedPods(Struct, omit_defaults=True):
    unconfirmed: dict[str, Unconfirmed] = {}
    newer: set[str] = set()
    deleted: dict[str, float] = {}
    bound: set[str] = set()
    evicted: dict[str, Ref] = {}


class Sweep(Struct, omit_defaults=True):
    everyone: bool = False
    freed: set[str] = set()
    done: set[str] = set()
    ahead: int = 0
    is_late: bool = False
    is_second: bool = False
    lanes_done: set[str] = set()


class WorkQueue(Struct, omit_defaults=True):
    gangs: set[str] = set()
    freed: set[str] = set()
    grew: bool = False
    shrank: bool = False
    nodes_changed: bool = False
    kept_out: bool = False
    met: list[Assignment] = []
    doubted: set[str] = set()
    changed_nodes: set[str] = set()
    namespaces: set[str] = set()
    sweep: Sweep | None = None
    untold: set[str] = set()
    is_put_off: bool = False
    queues_changed: bool = False
    queues: set[str] = set()


class ParkedCall(Value, frozen=True):
    gang: str
    uid: str


class Binding(Struct, omit_defaults=True):
    pod: Ref
    node: str
    calls: list[int]
    gang: str = ""


class BindCalls(Struct, omit_defaults=True):
    parked: dict[int, ParkedCall] = {}
    bindings: dict[str, Binding] = {}
    is_crowded: bool = False


class Refused(Value, frozen=True):
    pod: Ref
    nodes: tuple[str, ...] | None = None
    was_sampled: bool = False
    nominated: tuple[str, ...] = ()
    woken: bool = False


class KeptOut(Struct, omit_defaults=True):
    pods: dict[str, Refused] = {}
    due: list[str] = []
    rests_until: float = 0.0


class EvictionBackoff(Value, frozen=True):
    failures: int
    until: float


class BudgetLeft(Value, frozen=True):
    allowed: int
    until: float


class Proposed(Value, frozen=True):
    pod: Ref
    preemptor: str
    until: float


class Evictions(Struct, omit_defaults=True):
    backoffs: dict[str, EvictionBackoff] = {}
    budgets_left: dict[str, BudgetLeft] = {}
    terminating_since: dict[str, float] = {}
    proposed: dict[str, Proposed] = {}


class WaitingPod(Struct, omit_defaults=True):
    pod: Ref
    since: float
    search: Search = field(default_factory=Search)
    right_to_preempt: RightToPreempt = field(default_factory=RightToPreempt)
    backoff: Backoff = field(default_factory=Backoff)
    turn_until: float | None = None
    was_early: bool = False


class History(Struct, omit_defaults=True):
    past: dict[str, PastUse] = {}


class QueueNotes(Struct, omit_defaults=True):
    written: dict[str, QueueStatus] = {}
    reviewed_at: dict[str, float] = {}
    delaying: dict[str, bool] = {}


class Memory(Struct, omit_defaults=True):
    activity: Activity = field(default_factory=Activity)
    assumed: AssumedPods = field(default_factory=AssumedPods)
    work: WorkQueue = field(default_factory=WorkQueue)
    timers: dict[str, float] = {}
    gangs: dict[str, Gang] = {}
    queue: list[Entry] = []
    untried: set[str] = set()
    reservations: list[Reservation] = []
    bind_calls: BindCalls = field(default_factory=BindCalls)
    kept_out: KeptOut = field(default_factory=KeptOut)
    evictions: Evictions = field(default_factory=Evictions)
    waiting_pods: dict[str, WaitingPod] = {}
    history: History = field(default_factory=History)
    queue_notes: QueueNotes = field(default_factory=QueueNotes)
