"""Whom a reservation keeps out, and which of two gives way when both no longer fit.

The rule is priority: a reservation keeps out equal and lower. These are the exceptions.

- A split gang is first in line, so no gang takes its plan's room, and it takes room that is only
  owed or held. Only a gang that could evict it takes the room that waits for its replacement.
- Room held for an overtaken gang is open to whoever came first, will be gone in time, or is work
  that the gang is waiting for.
"""

from enum import StrEnum

from extender.core.api.records import Value


class Purpose(StrEnum):
    # These promise room that is free: with the tenants, they never exceed a node.
    PLAN = "plan"
    REPAIR = "repair"
    """The plan of a gang that was left below its minimum."""
    REPLACEMENT = "replacement"
    # These wait for room that tenants may still take.
    NOMINATION = "nomination"
    PREEMPTION = "preemption"
    OVERTAKEN = "overtaken"
    # This is an amount on no node in particular.
    OWED = "owed"


PROMISES = (Purpose.PLAN, Purpose.REPAIR, Purpose.REPLACEMENT)


class Asker(Value, frozen=True):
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


class Tier(Value, frozen=True):
    """All that decides whom a reservation keeps out."""

    purpose: Purpose
    priority: int
    age: int = 0
    """Of an overtaken gang."""
    due: float = 0.0
    """When an overtaken gang could start, if that is known."""

    def keeps_out(self, asker: Asker) -> bool:
        by_priority = asker.priority <= self.priority
        match self.purpose:
            case Purpose.REPAIR:
                return by_priority or asker.is_gang
            case Purpose.REPLACEMENT:
                return by_priority or (asker.is_gang and not asker.evicts)
            case Purpose.OWED:
                return by_priority and not (asker.is_gang and asker.underway)
            case Purpose.OVERTAKEN:
                came_first = asker.priority == self.priority and asker.age <= self.age
                ends_in_time = asker.ends is not None and asker.ends <= self.due
                return by_priority and not (came_first or ends_in_time or asker.underway)
            case _:
                return by_priority

    def must_fit_beside(self, other: "Tier") -> bool:
        """Whether a promise of this tier is broken if it does not fit beside the other's room."""
        match other.purpose:
            case Purpose.REPAIR:
                return True
            case Purpose.OVERTAKEN:
                return False
            case Purpose.NOMINATION | Purpose.OWED:
                return other.priority >= self.priority
            case Purpose.PREEMPTION:  # A preemptor of equal priority has left room for it.
                return other.priority > self.priority and self.purpose is not Purpose.REPAIR
            case _:
                return other.priority >= self.priority and self.purpose is not Purpose.REPAIR

    @property
    def seniority(self) -> tuple[bool, int, bool]:
        """Of promises that do not fit together, the lowest gives way."""
        purpose = self.purpose
        return (purpose is Purpose.REPAIR, self.priority, purpose is not Purpose.REPLACEMENT)
