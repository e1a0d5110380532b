"""Going down the queue: a gang that fits gets a plan, and one that does not blocks nobody."""

from collections.abc import Collection

from extender.core.api.effects import Step
from extender.core.api.events import Mode
from extender.core.fit.room import Room
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.holds import min_resources, replacements, split, starvation
from extender.core.placement.demand import Demand, Layout
from extender.core.plans import barrier, planning, unjudged
from extender.core.plans.wakes import wake_planned
from extender.core.preemption import preemptor
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.state.faults import Contained
from extender.core.state.state import State
from extender.words import count

_FEW_NODES = 64
_RUNS_COMPARED_AFTER = 1.0
_SECONDS_A_NODE = 1 / 5000


def admit(state: State) -> None:
    queue, freed = state.queue, state.work.take_freed()
    # Unused minResources, or a place at the barrier, is on no node in particular.
    is_general = state.bind_calls.is_crowded or state.reservations.keep_unused(*Purpose)
    everyone = state.work.take_growth() or len(freed) > _FEW_NODES or bool(freed and is_general)
    for key in state.rivalries.keys if everyone or freed else ():
        state.timers.remind(key, state.now + _RUNS_COMPARED_AFTER)
    ahead = 0
    for entry in queue.heads() if state.activity.mode is Mode.ACTIVE else ():
        if entry.key in state.work.gangs and state.room.neighbours.terms:
            state.work.see_room_grow()  # A plan of this very pass may have dated its demand.
            return
        if state.growth:
            min_resources.grow(state, before=entry)
        gang = state.gangs[entry.key]
        everyone |= state.work.grew
        with Contained(state, entry.key):
            if (
                everyone
                or entry.key in queue.untried
                or _could_use(state.room, entry.demand, freed)
            ):
                _consider(state, gang, entry, ahead)
            elif freed:
                _make_room(state, gang, entry, ahead)
            ahead += gang.phase is GangPhase.QUEUED
    if state.growth and state.activity.mode is Mode.ACTIVE:
        min_resources.grow(state)
    queue.note_all_tried()


def _could_use(room: Room, demand: Demand, nodes: Collection[str]) -> bool:
    """Most pods that end leave no room for any member, and that is quick to see."""
    return any(
        demand.resources or room.may_take(each.shape, node)
        for node in nodes
        for each in demand.pod_sets
    )


def _consider(state: State, gang: Gang, entry: Entry, ahead: int) -> None:
    demand, own = entry.demand, state.reservations.of(gang.key)
    strategy = planning.strategy(state.settings, gang, bool(demand.unjudged))
    layout = planning.lay_out(state.reservations, demand, state.requester(entry), own, strategy)
    if layout is None:
        _make_room(state, gang, entry, ahead)
    elif barrier.has_room(state, demand.minimum) and not unjudged.rival(state, demand):
        _plan(state, gang, entry, layout)
    else:
        state.bind_calls.see_crowding()


def _plan(state: State, gang: Gang, entry: Entry, layout: Layout) -> None:
    members = state.members(gang.key)
    state.queue.remove(gang.key)
    state.cancel(gang.key, Purpose.REPLACEMENT, Purpose.PREEMPTION, Purpose.OVERTAKEN)
    class_ = ReservationClass(Purpose.REPAIR if entry.underway else Purpose.PLAN, entry.priority)
    assignments = planning.reserve(state, gang, class_, entry, layout).assignments
    requester, deadline = state.requester(entry), state.now + members.timeout
    plan = Plan(
        requester,
        class_.purpose,
        members.terms(),
        deadline,
        unjudged_on=unjudged.nodes_of(entry.demand),
    )
    gang.lifecycle.enter(GangPhase.PLANNED, plan=plan)
    gang.standing.clear()
    gang.run.give_turn(members.run)  # A run that comes later does not take its plan.
    gang.search.not_before(0.0)
    state.timers.remind(gang.key, plan.deadline)
    nodes = count(len({each.node for each in assignments.values()}), "node")
    message = f"gang {gang.key}: reserved {nodes} for {count(len(assignments), 'member')}"
    state.report(gang.key, Step.PLANNED, message)
    wake_planned(state, gang, plan)
    if members.placed:  # It may have lost more members, and its unused minResources has changed.
        replacements.keep(state, gang, members)
        state.work.reconcile(gang.key)


def _make_room(state: State, gang: Gang, entry: Entry, ahead: int) -> None:
    """Evict for the gang, or else hold room for it, if it is entitled to either."""
    after = state.settings.reserve_after
    may_hold = after is not None and state.has_come(gang.key, entry.quorum_at + after)
    may_preempt = preemptor.is_entitled(state, entry)
    if not (may_preempt or may_hold or entry.underway or entry.holds_room):
        return
    # These questions are dear in a large cluster, where room comes free all the time.
    if not state.has_come(gang.key, gang.search.next_at):
        return
    gang.search.not_before(state.now + len(state.nodes) * _SECONDS_A_NODE)
    if may_preempt and preemptor.preempt(state, gang, entry):
        state.cancel(gang.key, Purpose.OVERTAKEN)
    else:
        if gang.told.nominations and state.reservations.get(gang.key, Purpose.PREEMPTION):
            state.work.reconcile(gang.key)  # To withdraw them.
        state.cancel(gang.key, Purpose.PREEMPTION)
        if not (may_hold and starvation.hold(state, gang, entry, ahead)):
            state.cancel(gang.key, Purpose.OVERTAKEN)
        if entry.underway:
            split.report_deadlock(state, gang, entry)
    has_changed = entry.evicts_no_more != gang.right_to_preempt.is_suspended(state.now)
    if has_changed or entry.holds_room != bool(state.reservations.of(gang.key)):
        state.enqueue(gang, entry)
