"""A gang's phase, and the one table of how it may change.

Reconciling moves a gang without a plan to whichever phase its members call for. Only the queue
gives a plan, and only a plan leads through the barrier.
"""

from enum import StrEnum

from msgspec import Struct

from extender.core.gangs.plan import Plan


class GangPhase(StrEnum):
    UNDECIDED = "undecided"
    """New, or its plan has just been given up. It is about to be reconciled."""
    IDLE = "idle"
    """No member is placed or pending."""
    INCOMPLETE = "incomplete"
    """It lacks members or a PodGroup, is invalid, or is too large for the barrier."""
    BACKING_OFF = "backing-off"
    QUEUED = "queued"
    PLANNED = "planned"
    RUNNING = "running"
    """It has members, and none of them waits for the others."""
    SET_ASIDE = "set-aside"
    """Deciding about it raised an error."""


_RECONCILED = frozenset(
    {
        GangPhase.IDLE,
        GangPhase.INCOMPLETE,
        GangPhase.BACKING_OFF,
        GangPhase.QUEUED,
        GangPhase.RUNNING,
    }
)

TRANSITIONS = {
    GangPhase.UNDECIDED: _RECONCILED,
    GangPhase.IDLE: _RECONCILED,
    GangPhase.INCOMPLETE: _RECONCILED,
    GangPhase.BACKING_OFF: _RECONCILED,
    GangPhase.RUNNING: _RECONCILED,
    GangPhase.QUEUED: _RECONCILED | {GangPhase.PLANNED},
    GangPhase.PLANNED: frozenset({GangPhase.RUNNING, GangPhase.UNDECIDED}),
    GangPhase.SET_ASIDE: frozenset({GangPhase.UNDECIDED}),
}
"""No way leads to SET_ASIDE: a gang in any phase is replaced by a new one that starts there."""


class Lifecycle(Struct, omit_defaults=True, gc=False):
    phase: GangPhase = GangPhase.UNDECIDED
    plan: Plan | None = None
    """Exactly while it is PLANNED."""
    quorum_at: float | None = None
    """Since when its minimum of members exists, until they are released."""
    lacks: int = 0
    """While INCOMPLETE with no member bound: at least this many members must come or change."""

    def reach_quorum(self, at: float) -> None:
        self.quorum_at = at

    def lose_quorum(self) -> None:
        self.quorum_at = None

    def enter(self, phase: GangPhase, *, plan: Plan | None = None, lacks: int = 0) -> None:
        if phase not in TRANSITIONS[self.phase] or (plan is None) == (phase is GangPhase.PLANNED):
            raise RuntimeError(f"a gang cannot go from {self.phase} to {phase} with plan {plan}")
        self.phase, self.plan, self.lacks = phase, plan, lacks

    def count_arrival(self) -> None:
        self.lacks -= 1
