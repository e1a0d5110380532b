"""All that the engine remembers beyond the cache's records.

None of it is needed after a restart. A recording stores it so that each part replays alone, so a
field keeps its name and meaning, and a new one needs a default. No decision follows a set's order.
"""

from msgspec import Struct, field

from extender.core.api.events import Mode
from extender.core.api.records import Amounts, Dialect, GroupStatus, Ref, Topology, Value
from extender.core.cache.cluster import Foresight
from extender.core.gangs.refusals import Refusal
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Asker, Purpose
from extender.core.reservations.reservations import Reservation, Seat


class Terms(Value, frozen=True):
    """What a plan was made for. It ends if these change."""

    group: str
    need: int
    roles: tuple[tuple[str, int], ...]
    topology: Topology
    resources: Amounts


class Plan(Struct, omit_defaults=True):
    """Its seats are in its reservation. A member is open, then sent, then parked. All by UID."""

    asker: Asker
    purpose: Purpose
    terms: Terms
    deadline: float
    sent: set[str] = set()
    """Told its node by filter; the bind call is on its way."""
    parked: dict[str, list[int]] = {}
    """The open bind calls."""
    missed: dict[str, float] = {}
    """When the member first came without its node on offer."""
    recalls: dict[str, float] = {}
    """When to wake a member that missed."""
    wakes: dict[str, int] = {}
    stalls_at: float | None = None
    """When to wake those that have not come, unless another does first."""

    def is_open(self, uid: str) -> bool:
        return uid not in self.sent and uid not in self.parked


class RuledOut(Value, frozen=True):
    nodes: tuple[str, ...]
    until: float


class Loss(Struct, omit_defaults=True):
    name: str
    seat: Seat
    until: float | None = None
    """Counts from when the member's room came free."""


class Sentence(Value, frozen=True):
    preemptor: str
    title: str
    victims: tuple[str, ...]
    members: tuple[str, ...]
    """Those that follow the victims if the gang breaks; none if some are not outranked."""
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
    """These five are as of the latest review."""
    ran_as: str | None = None
    """The UID of the PodGroup under which a member was last seen bound."""
    complete_at: float | None = None

    entry: Entry | None = None
    plan: Plan | None = None
    started: bool = False
    gathering: int = 0
    """If it has no member bound and cannot be admitted: for at least this many more members."""

    refusal: Refusal | None = None
    worded_at: float = 0.0
    checked_at: float = 0.0
    reported: str = ""
    told: dict[str, str] = {}
    """The headline of the refusal that a member last got or was woken to get; "" for none."""

    failures: int = 0
    rests_until: float = 0.0
    setback: str = ""
    ruled_out: dict[str, RuledOut] = {}
    absences: dict[str, int] = {}
    """How many plans have waited for a member in vain."""
    withdrawn: set[str] = set()
    """Members whose nomination is being cleared."""

    next_look: float = 0.0
    """When room may next be sought for it by eviction or by holding."""
    hold_turn: float | None = None
    """Far back in line: when it will be asked whether the gang is overtaken."""
    has_evicted: bool = False
    evicts_no_more: bool = False

    finished: set[str] = set()
    """Members of this run that Succeeded, even if they have been deleted since."""
    whole_with: int | None = None
    """Its minimum when it last had that."""
    lowest_priority: int | None = None
    losses: dict[str, Loss] = {}
    broken_at: float | None = None
    broken_reported: bool = False
    blocked_by: tuple[str, ...] = ()
    spared_until: float = 0.0
    sentence: Sentence | None = None

    written: dict[Dialect, GroupStatus] = {}
    """Status that the watch has not shown yet."""


class Binding(Struct, omit_defaults=True):
    pod: Ref
    node: str
    calls: list[int]
    gang: str = ""


class KeptOut(Struct, omit_defaults=True):
    """A pod outside any plan that we have refused."""

    pod: Ref
    nodes: tuple[str, ...] | None = None
    """Those that it was offered, if that was all that it can use."""
    was_sampled: bool = False
    nominated: tuple[str, ...] = ()
    """Those that we have sent it to."""
    woken: bool = False


class Agenda(Struct, omit_defaults=True):
    """Work that is pending. It is done before any answer is given."""

    reviews: set[str] = set()
    untried: set[str] = set()
    freed: set[str] = set()
    """Nodes that a tenant has left."""
    grew: bool = False
    """Room has come free in some other way."""
    squeezed: bool = False
    """Room has been taken, perhaps from under a reservation."""
    nodes_changed: bool = False
    kept_out: bool = False

    def __bool__(self) -> bool:
        flags = self.grew or self.squeezed or self.nodes_changed or self.kept_out
        return flags or bool(self.reviews or self.untried or self.freed)


class Memory(Struct, omit_defaults=True):
    mode: Mode = Mode.SYNCING
    active_since: float = 0.0
    nodes_changed_at: float = 0.0
    tick_at: float | None = None
    crowded: bool = False
    """A gang was held back because the barrier was full."""
    ahead: Foresight = field(default_factory=Foresight)
    agenda: Agenda = field(default_factory=Agenda)
    timers: dict[str, float] = {}
    gangs: dict[str, Gang] = {}
    reservations: list[Reservation] = []
    """Filled only in a snapshot."""
    parked: dict[int, tuple[str, str]] = {}
    """The gang and the member's UID, by call."""
    bindings: dict[str, Binding] = {}
    kept_out: dict[str, KeptOut] = {}
    immune: dict[str, Restraint] = {}
    """By UID, how often the API server has refused to evict a pod."""
    budgets_left: dict[str, Restraint] = {}
    """What a disruption budget allows once it shows our latest evictions."""
    last_hold_turn: float = 0.0
