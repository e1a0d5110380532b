"""How far a plan has come. A member is open, then sent, then parked. All by UID.

The assignments are in the plan's reservation.
"""

from collections.abc import Iterator

from msgspec import Struct, field

from extender.core.api.records import Amounts, Topology, Value
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.precedence import Purpose, Requester

_MAX_WAKES = 8
_STALLS_AFTER = 0.5
_BIND_TIMEOUT = 600.0
# kube-scheduler looks every 30 s for pods that have not been tried for 5 minutes.
_SWEPT_WITHIN = 330.0


class Terms(Value, frozen=True):
    """What a plan was made for. It ends if these change."""

    group: str
    minimum: int
    roles: tuple[tuple[str, int], ...]
    topology: Topology
    resources: Amounts


class Stragglers(Struct, omit_defaults=True, gc=False):
    """The members that a plan has to call again."""

    missed: dict[str, float] = {}
    """When the member first came without its node on offer."""
    recalls: dict[str, float] = {}
    """When to wake it."""
    wakes: dict[str, int] = {}
    stalls_at: float | None = None
    """When to wake those that have not come, unless another does first."""
    wake_error: str = ""
    """The API server's words, if it has denied a wake."""
    rejected: set[str] = set()
    """By kube-scheduler's own filters, since the plan was made."""

    def see_rejected(self, uid: str) -> None:
        self.rejected.add(uid)

    def miss(self, uid: str, now: float) -> float:
        """Since when the member has been missing its node."""
        return self.missed.setdefault(uid, now)

    def forget_miss(self, uid: str) -> None:
        self.missed.pop(uid, None)

    def recall(self, uid: str, at: float) -> None:
        self.recalls[uid] = at

    def take_recalls(self, now: float) -> list[str]:
        due = [uid for uid, at in self.recalls.items() if at <= now]
        for uid in due:
            del self.recalls[uid]
        return due

    def expect_more(self, now: float) -> float:
        """When the gang will have stalled, if no other member comes."""
        self.stalls_at = now + _STALLS_AFTER
        return self.stalls_at

    def take_stall(self, now: float) -> bool:
        if self.stalls_at is None or self.stalls_at > now:
            return False
        self.stalls_at = None
        return True

    def times_woken(self, uid: str) -> int:
        return self.wakes.get(uid, 0)

    def may_wake(self, uid: str) -> bool:
        return self.times_woken(uid) < _MAX_WAKES

    def count_wake(self, uid: str) -> None:
        self.wakes[uid] = self.times_woken(uid) + 1

    def note_denied_wake(self, error: str) -> None:
        self.wake_error = error

    def reminders(self) -> Iterator[float]:
        return (at for at in (self.stalls_at, *self.recalls.values()) if at is not None)


class Plan(Struct, omit_defaults=True, gc=False):
    requester: Requester
    purpose: Purpose
    terms: Terms
    deadline: float
    sent: set[str] = set()
    """Told its node by filter; the bind call is on its way."""
    parked: dict[str, list[int]] = {}
    """The open bind calls."""
    stragglers: Stragglers = field(default_factory=Stragglers)
    unjudged_on: NodeSet | None = None
    """Where its members might take what the model cannot count."""
    provisioning_since: float | None = None
    awaits_sweep: bool = False
    behind_since: float | None = None
    """When its timeout first ran out with its members still in kube-scheduler's queue."""
    borrows_from: str = ""
    """The gang whose held room it has been let into on its word."""

    @property
    def is_full(self) -> bool:
        return len(self.parked) == self.terms.minimum

    @property
    def calls(self) -> tuple[int, ...]:
        return tuple(call for calls in self.parked.values() for call in calls)

    def is_open(self, uid: str) -> bool:
        return uid not in self.sent and uid not in self.parked

    def wait_for_volumes(self, now: float, timeout: float) -> None:
        """The timeout starts anew, for as long as kube-scheduler itself would wait."""
        self.provisioning_since = self.provisioning_since or now
        latest = self.provisioning_since + _BIND_TIMEOUT
        self.deadline = max(self.deadline, min(now, latest) + timeout)

    def wait_for_sweep(self) -> None:
        """Once. No patch brings back a pod that only a rule about other pods has stopped."""
        if not self.awaits_sweep:
            self.awaits_sweep, self.deadline = True, self.deadline + _SWEPT_WITHIN

    def wait_behind_backlog(self, now: float, seconds: float, called_at: float) -> None:
        """Again and again, while kube-scheduler shows that it is at work."""
        is_first, self.behind_since = self.behind_since is None, self.behind_since or now
        if is_first or (called_at > now - seconds and now < self.behind_since + _BIND_TIMEOUT):
            self.deadline = now + seconds

    def send(self, uid: str) -> None:
        self.sent.add(uid)
        self.stragglers.forget_miss(uid)

    def reopen(self, uid: str) -> None:
        self.sent.discard(uid)

    def park(self, uid: str, call: int) -> None:
        self.sent.discard(uid)
        self.parked.setdefault(uid, []).append(call)

    def drop_call(self, uid: str, call: int) -> None:
        """One of several for the same member."""
        self.parked[uid].remove(call)
