"""Going down the line: a gang that fits gets a plan, and one that does not blocks nobody."""

from collections.abc import Collection

from extender.core.api.effects import Step
from extender.core.api.events import Mode
from extender.core.holds import split, starvation
from extender.core.placement.demand import Demand, Layout
from extender.core.plans import planning
from extender.core.plans.wakes import wake_planned
from extender.core.preemption import preemptor as preemption
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, Tier
from extender.core.state.memory import Gang, Plan
from extender.core.state.state import State
from extender.words import count

_FEW_NODES = 64
_SECONDS_A_NODE = 1 / 5000


def admit(state: State) -> None:
    agenda = state.agenda
    freed, agenda.freed = agenda.freed, set()
    # An amount that is owed, or a place at the barrier, is on no node in particular.
    is_general = state.memory.crowded or state.reservations.owes(*Purpose)
    everyone = agenda.grew or len(freed) > _FEW_NODES or bool(freed and is_general)
    agenda.grew, ahead = False, 0
    for entry in state.line.heads() if state.memory.mode is Mode.ACTIVE else ():
        gang = state.gangs[entry.key]
        everyone |= agenda.grew
        if everyone or entry.key in agenda.untried or _could_use(state, entry.demand, freed):
            _consider(state, gang, entry, ahead)
        elif freed:
            _make_room(state, gang, entry, ahead)
        ahead += gang.entry is not None
    agenda.untried.clear()


def _could_use(state: State, demand: Demand, nodes: Collection[str]) -> bool:
    """Most pods that end leave no room for any member, and that is quick to see."""
    return any(
        demand.resources or state.room.has_space(kind.shape, node)
        for node in nodes
        for kind in demand.kinds
    )


def barrier_has_room(state: State, entry: Entry) -> bool:
    """Gangs that shared too few connections would each wait for the others' to close."""
    promised = state.reservations.seats(Purpose.PLAN, Purpose.REPAIR)
    return promised + entry.demand.need <= state.settings.max_parked


def _consider(state: State, gang: Gang, entry: Entry, ahead: int) -> None:
    own = state.reservations.of(gang.key)
    layout = planning.lay_out(state, gang, entry.demand, state.asker(entry), own)
    if layout is None:
        _make_room(state, gang, entry, ahead)
    elif barrier_has_room(state, entry):
        _plan(state, gang, entry, layout)
    else:
        state.memory.crowded = True


def _plan(state: State, gang: Gang, entry: Entry, layout: Layout) -> None:
    census = state.census(gang.key)
    state.line_up(gang, None)
    state.cancel(gang.key, Purpose.REPLACEMENT, Purpose.PREEMPTION, Purpose.OVERTAKEN)
    purpose = Purpose.REPAIR if entry.split else Purpose.PLAN
    held = planning.reservation(state, gang, Tier(purpose, entry.priority), entry.age, layout)
    state.reserve(held)
    deadline = state.now + census.timeout
    gang.plan = Plan(state.asker(entry), purpose, planning.terms(census), deadline)
    gang.refusal, gang.reported, gang.next_look = None, "", 0.0
    state.timers.remind(gang.key, deadline)
    nodes = count(len({seat.node for seat in held.seats.values()}), "node")
    members = count(len(held.seats), "member")
    state.report(gang.key, Step.PLANNED, f"gang {gang.key}: reserved {nodes} for {members}")
    wake_planned(state, gang, gang.plan)
    if entry.split:  # What it is owed has changed.
        state.agenda.reviews.add(gang.key)


def _make_room(state: State, gang: Gang, entry: Entry, ahead: int) -> None:
    """Evict for the gang, or else hold room for it, if it is entitled to either."""
    after = state.settings.reserve_after
    may_hold = after is not None and state.has_come(gang.key, entry.complete_at + after)
    may_preempt = preemption.is_entitled(state, entry)
    if not (may_preempt or may_hold or entry.split or entry.holds_room):
        return
    # These questions are dear in a large cluster, where room comes free all the time.
    if not state.has_come(gang.key, gang.next_look):
        return
    gang.next_look = state.now + len(state.nodes) * _SECONDS_A_NODE
    if may_preempt and preemption.preempt(state, gang, entry):
        state.cancel(gang.key, Purpose.OVERTAKEN)
    else:
        state.cancel(gang.key, Purpose.PREEMPTION)
        if not (may_hold and starvation.hold(state, gang, entry, ahead)):
            state.cancel(gang.key, Purpose.OVERTAKEN)
        if entry.split:
            split.report_deadlock(state, gang, entry)
    if entry.holds_room != bool(state.reservations.of(gang.key)):
        state.line_up(gang, entry)
