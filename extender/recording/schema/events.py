"""Events as they are stored."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import TypeAlias

from extender.recording.schema.records import Pod, Record, Ref, Value


class Mode(StrEnum):
    SYNCING = "syncing"
    """The start: the cache is incomplete, and calls that need it get an error."""
    ACTIVE = "active"
    STALE = "stale"
    """The cache may be out of date: no new gang is admitted and nobody is evicted."""
    STANDBY = "standby"
    """Another extender acts: parked binds fail, calls get an error, nothing is written."""
    STOPPING = "stopping"
    """As standby, for good. Released binds still finish."""


class ModeChanged(Value, frozen=True, tag=True):
    mode: Mode


class Observed(Value, frozen=True, tag=True):
    """Changes to the cache, applied in one step: `gone` first, then `put`."""

    put: Sequence[Record] = ()
    gone: Sequence[Record] = ()


class FilterCall(Value, frozen=True, tag=True):
    pod: Pod
    nodes: Sequence[str]


class PrioritizeCall(Value, frozen=True, tag=True):
    pod: Pod
    nodes: Sequence[str]


class Candidate(Value, frozen=True):
    """What kube-scheduler would evict from one node."""

    victims: tuple[str, ...] = ()
    """Pod UIDs."""
    budget_violations: int = 0


class PreemptCall(Value, frozen=True, tag=True):
    pod: Pod
    candidates: Mapping[str, Candidate]


class BindCall(Value, frozen=True, tag=True):
    """Gets no reply: exactly one `Answer` effect ends it, at once or later."""

    call: int
    """Unique among the calls that are open."""
    namespace: str
    name: str
    uid: str
    node: str


class HungUp(Value, frozen=True, tag=True):
    """The connection of an open bind call has closed. The call still gets its `Answer`."""

    call: int


class Verified(Value, frozen=True, tag=True):
    """The result of `Verify`: every call found closed has been reported with `HungUp`."""

    gang: str


class BindEnded(Value, frozen=True, tag=True):
    """The last word on a `Bind`, after any retries."""

    uid: str
    error: str = ""
    is_denied: bool = False
    """By the API server, and not for the time being."""


class EvictionFailed(Value, frozen=True, tag=True):
    """An `Evict` stopped at a pod that the API server would not evict."""

    gang: str
    spared: tuple[str, ...]
    """UIDs of that pod, then of the others that were not evicted."""
    error: str


class WriteFailed(Value, frozen=True, tag=True):
    """A `Wake` or a `WriteStatus` has failed for good, though its object is still there."""

    about: Ref
    error: str


class Tick(Value, frozen=True, tag=True):
    """The time given in the latest `SetTimer` has come."""


Event: TypeAlias = (
    FilterCall
    | PrioritizeCall
    | PreemptCall
    | BindCall
    | Verified
    | BindEnded
    | EvictionFailed
    | WriteFailed
    | ModeChanged
    | Observed
    | HungUp
    | Tick
)
