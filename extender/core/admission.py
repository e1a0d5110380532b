"""Going down the line: a gang that fits gets a plan, and one that does not blocks nobody."""

from extender.core import planning, preemption, split, starvation
from extender.core.demand import Layout
from extender.core.effects import Step
from extender.core.events import Mode
from extender.core.memory import Gang, Plan
from extender.core.queue import Entry
from extender.core.refusals import count
from extender.core.reservations import Purpose, Tier
from extender.core.state import State
from extender.core.wakes import wake_planned

# Judging whether a gang is overtaken makes every later binding a little dearer.
_MAX_HOLDERS = 32
_SECONDS_A_NODE = 1 / 5000


def admit(state: State) -> None:
    agenda = state.agenda
    everyone, agenda.grew = agenda.grew, False
    if state.memory.mode is Mode.ACTIVE:
        ahead = 0
        for entry in state.line.heads():
            gang = state.gangs[entry.key]
            everyone |= agenda.grew
            if everyone or entry.key in agenda.untried:
                _consider(state, gang, entry, may_hold=ahead < _MAX_HOLDERS)
            ahead += gang.entry is not None and not gang.hopeless
    agenda.untried.clear()


def barrier_has_room(state: State, entry: Entry) -> bool:
    """Gangs that shared too few connections would each wait for the others' to close."""
    promised = state.reservations.seats(Purpose.PLAN, Purpose.REPAIR)
    return promised + entry.demand.need <= state.settings.max_parked


def _consider(state: State, gang: Gang, entry: Entry, may_hold: bool) -> None:
    own = state.reservations.of(gang.key)
    layout = planning.lay_out(state, gang, entry.demand, state.asker(entry), own)
    if layout is None:
        _make_room(state, gang, entry, may_hold)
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
    wake_planned(state, gang, census, held)


def _make_room(state: State, gang: Gang, entry: Entry, may_hold: bool) -> None:
    """Evict for the gang, or else hold room for it, if it is entitled to either."""
    entitled = preemption.is_entitled(state, entry) or starvation.is_entitled(state, entry)
    if not (entitled or entry.split or entry.holds_room):
        return
    if state.now < gang.next_look:
        state.timers.remind(gang.key, gang.next_look)
        return
    # These questions are dear in a large cluster, where room comes free all the time.
    gang.next_look = state.now + len(state.nodes) * _SECONDS_A_NODE
    if preemption.preempt(state, gang, entry):
        state.cancel(gang.key, Purpose.OVERTAKEN)
    else:
        state.cancel(gang.key, Purpose.PREEMPTION)
        if not (may_hold and starvation.hold(state, gang, entry)):
            state.cancel(gang.key, Purpose.OVERTAKEN)
        if entry.split:
            split.report_deadlock(state, gang, entry)
    if entry.holds_room != bool(state.reservations.of(gang.key)):
        state.line_up(gang, entry)
