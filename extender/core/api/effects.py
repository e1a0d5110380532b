"""What the engine answers, and what it asks to have done. Effects are performed in order."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import TypeAlias

from extender.core.api.events import Candidate
from extender.core.api.records import Backfill, GroupStatus, QueueStatus, Ref, Value


class Filtered(Value, frozen=True, tag=True):
    """The offered nodes that pass. If none does, a refusal or an error says why."""

    nodes: Sequence[str] = ()
    refusal: str = ""
    cause: str = ""
    """The kind of refusal, one of a few fixed words."""
    error: str = ""
    """No decision was made; kube-scheduler tries again by itself."""
    mark: str = ""
    """Tells a later extender which refusal the pod was given, whatever the wording is by then."""

    @property
    def marked_refusal(self) -> str:
        """As kube-scheduler is told it."""
        return f"{self.refusal} [{self.mark}]" if self.mark else self.refusal


class Scored(Value, frozen=True, tag=True):
    scores: Mapping[str, int] = {}
    """1 to 10 by node; a node left out scores 0."""


class Steered(Value, frozen=True, tag=True):
    candidates: Mapping[str, Candidate] = {}
    """Where kube-scheduler may preempt; empty forbids it."""


Reply: TypeAlias = Filtered | Scored | Steered


class Bind(Value, frozen=True, tag=True):
    """Create the binding, retrying transient errors; then send `BindEnded`."""

    pod: Ref
    node: str
    is_direct: bool = False
    """kube-scheduler has not asked for it, and so will leave no Event."""
    backfill: Backfill | None = None
    """To be left on the pod, so that it outlasts a restart."""
    gang: str = ""


class Withdraw(Value, frozen=True, tag=True):
    """If none of the gang's direct bindings has been sent, send none; `BindEnded` for each."""

    gang: str


class Answer(Value, frozen=True, tag=True):
    """End a bind call."""

    call: int
    error: str = ""


class Verify(Value, frozen=True, tag=True):
    """The barrier is full. Send `HungUp` for each closed call among these, then `Verified`."""

    gang: str
    calls: tuple[int, ...]


class Wake(Value, frozen=True, tag=True):
    """Patch the pod so that kube-scheduler tries it again."""

    pod: Ref
    nominate: str | None = None
    """Also set `status.nominatedNodeName`; "" clears it."""


class Evict(Value, frozen=True, tag=True):
    """Evict all, leaving `message` in an Event on each, or stop and send `EvictionFailed`."""

    gang: str
    """The gang, or the ordinary pod, that it is for."""
    victims: tuple[Ref, ...]
    message: str
    reclaimed_by: str = ""
    """The queue that takes its guarantee back, if that is why."""


class WriteStatus(Value, frozen=True, tag=True):
    """A later one for the same PodGroup replaces one that is not yet written."""

    group: Ref
    status: GroupStatus


class WriteQueueStatus(Value, frozen=True, tag=True):
    """A later one for the same GangQueue replaces one that is not yet written."""

    queue: Ref
    status: QueueStatus


class DelayScaleUp(Value, frozen=True, tag=True):
    """Annotate the pod so that Cluster Autoscaler buys no node for it, or take that back."""

    pod: Ref
    is_delayed: bool


class Deallocate(Value, frozen=True, tag=True):
    """Clear the allocation of a ResourceClaim, unless the claim has changed since this version."""

    gang: str
    claim: Ref
    version: int


class Step(StrEnum):
    """The turns in a gang's story."""

    WAITING = "Waiting"
    """Sent when the cause changes, not when a count does."""
    COMPLETE = "Complete"
    HOLDING = "Holding"
    PREEMPTING = "Preempting"
    PLANNED = "Planned"
    RELEASED = "Released"
    TIMED_OUT = "TimedOut"
    GAVE_UP = "GaveUp"
    BIND_FAILED = "BindFailed"
    EVICTION_FAILED = "EvictionFailed"
    WRITE_FAILED = "WriteFailed"
    SET_ASIDE = "SetAside"
    """Deciding about the gang raised an error. Everyone else is still scheduled."""
    SPLIT = "Split"
    DEADLOCKED = "Deadlocked"
    UNREACHABLE = "Unreachable"
    NOT_A_GANG = "NotAGang"
    """Of a pod with a `warning`, whose key stands in for a gang's."""
    BAD_RUN_TIME = "BadRunTime"
    """Of a gang, or of an ordinary pod."""
    ENDED = "Ended"
    """No member is placed or pending any more."""


class Report(Value, frozen=True, tag=True):
    """A step of a gang, for the log, the metrics and an Event."""

    gang: str
    step: Step
    message: str
    about: Ref | None = None
    """Where an Event belongs: on the PodGroup, else on a member."""
    waited: float = 0.0
    """With RELEASED, the seconds since quorum."""
    is_direct: bool = False
    """With RELEASED: it has not gone through the barrier."""


class SetTimer(Value, frozen=True, tag=True):
    """Send a `Tick` at this time, instead of any asked for before."""

    at: float


Effect: TypeAlias = (
    Bind
    | Withdraw
    | Answer
    | Verify
    | Wake
    | Evict
    | WriteStatus
    | WriteQueueStatus
    | DelayScaleUp
    | Deallocate
    | Report
    | SetTimer
)
