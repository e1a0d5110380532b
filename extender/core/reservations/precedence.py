"""Whom a reservation keeps out, and which of two gives way when both no longer fit.

A reservation keeps out whoever may not displace it. These are the exceptions.

- A gang with members bound is first in the queue, so no gang takes its plan's room, and it takes
  room that is only unused or held. Only a gang that could evict it takes the room that waits for
  its replacement.
- Room held for an overtaken gang is open to whoever came first, will be gone in time, or is work
  that the gang is waiting for. If the gang is not within a guarantee, it is open to work that is.
"""

from enum import StrEnum

from extender.core.api.records import Value
from extender.core.reservations.displacement import NO_QUEUE, Share, are_peers, may_displace


class Purpose(StrEnum):
    # These promise room that is free: with the bound pods, they never exceed a node.
    PLAN = "plan"
    REPAIR = "repair"
    """The plan of a gang that has members bound."""
    REPLACEMENT = "replacement"
    # These wait for room that bound pods may still take.
    NOMINATION = "nomination"
    PREEMPTION = "preemption"
    OVERTAKEN = "overtaken"
    # This is an amount on no node in particular.
    MIN_RESOURCES = "owed"
    # These are made only for pods in a queue.
    TURN = "turn"
    """Room that has come free for a waiting ordinary pod."""
    PASSED = "passed"
    """The quota of a native gang or a pod with claims, between its filter and its bind calls."""


PLANS = (Purpose.PLAN, Purpose.REPAIR)
PROMISES = (*PLANS, Purpose.REPLACEMENT)


class Requester(Value, frozen=True):
    """Who wants room."""

    holder: str
    """A gang's key or a pod's UID."""
    priority: int
    age: int
    is_gang: bool = False
    underway: bool = False
    """Work that has begun cannot go on without it."""
    ends: float | None = None
    """When it would be gone again, if that is known."""
    evicts: bool = False
    share: Share = NO_QUEUE

    def is_charged(self, class_: "ReservationClass") -> bool:
        """Whether such a reservation uses up its limit. A plan may be released at any moment."""
        return class_.purpose in (*PLANS, Purpose.PASSED) or class_.keeps_out(self)


class ReservationClass(Value, frozen=True, cache_hash=True):
    """All that decides whom a reservation keeps out."""

    purpose: Purpose
    priority: int
    age: int = 0
    """Of an overtaken gang."""
    due: float = 0.0
    """When an overtaken gang could start, if that is known."""
    share: Share = NO_QUEUE

    def keeps_out(self, requester: Requester) -> bool:
        stands = not may_displace(requester, self)
        match self.purpose:
            case Purpose.REPAIR:
                return stands or requester.is_gang
            case Purpose.REPLACEMENT:
                return stands or (requester.is_gang and not requester.evicts)
            case Purpose.MIN_RESOURCES:
                return stands and not (requester.is_gang and requester.underway)
            case Purpose.OVERTAKEN:
                came_first = are_peers(requester, self) and requester.age <= self.age
                ends_in_time = requester.ends is not None and requester.ends <= self.due
                is_own = self.share.path in ((), requester.share.path) and not self.share.guaranteed
                is_owed = requester.underway or (is_own and requester.share.guaranteed)
                return stands and not (came_first or ends_in_time or is_owed)
            case _:
                return stands

    def deters(self, requester: Requester) -> bool:
        """A requester that may displace a promise still does so only if it must."""
        return self.purpose in PROMISES or self.keeps_out(requester)

    @property
    def is_use(self) -> bool:
        """It counts towards its queue's guarantee and share. Room that is held is not had yet."""
        return self.purpose is not Purpose.OVERTAKEN

    def must_fit_beside(self, other: "ReservationClass") -> bool:
        """Whether a promise of this class is broken if it does not fit beside the other's room."""
        match other.purpose:
            case Purpose.REPAIR:
                return True
            case Purpose.OVERTAKEN:
                return False
            case Purpose.NOMINATION | Purpose.MIN_RESOURCES:
                return not may_displace(self, other)
            case Purpose.PREEMPTION:  # A preemptor that is its peer has left room for it.
                return may_displace(other, self) and self.purpose is not Purpose.REPAIR
            case _:
                return not may_displace(self, other) and self.purpose is not Purpose.REPAIR

    @property
    def seniority(self) -> tuple[bool, int, bool]:
        """The order in which promises that do not fit together are checked, and so give way."""
        purpose = self.purpose
        return (purpose is Purpose.REPAIR, self.priority, purpose is not Purpose.REPLACEMENT)
