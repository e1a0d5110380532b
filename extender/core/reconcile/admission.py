"""Going down the queue: a gang that fits gets a plan, and one that does not blocks nobody."""

from collections.abc import Collection

from extender.core.api.effects import Step
from extender.core.fit.room import Room
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.holds import min_resources, replacements, starvation
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.place import GaveUp
from extender.core.placement.totals import may_add_up_around
from extender.core.plans import backfill, barrier, direct, planning, tenure, unjudged
from extender.core.plans.release import release
from extender.core.plans.wakes import wake_planned
from extender.core.preemption.grounds import OVERSTAY_GRACE
from extender.core.queues.queue import Entry
from extender.core.reconcile import neighbours, sleep, waiting_pods
from extender.core.reconcile.entry import is_dated
from extender.core.reconcile.lanes import heads_in_order
from extender.core.reconcile.making_room import make_room
from extender.core.reservations.displacement import Share
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.state.faults import contain
from extender.core.state.state import Seeker, State
from extender.core.state.waiting_pod import WaitingPod
from extender.core.state.work_queue import Sweep
from extender.words import count

_FEW_NODES = 64
_MOST_GLANCES = 512
_STEPS_A_VISIT, _STEPS_A_PLAN, _STEPS_A_MEMBER = 6, 200, 5
_RUNS_COMPARED_AFTER = 1.0


def admit(state: State) -> None:
    """It stops where the meter is spent, or where a gang must be reconciled before the next."""
    queue, work = state.queue, state.work
    sweep = work.sweep or _begin_sweep(state)
    if not state.activity.is_active:
        queue.note_all_tried()
        work.end_sweep()
        return
    if state.activity.take_freshness() and state.books.are_kept:
        starvation.recall(state)
    for entry in heads_in_order(state, sweep):
        if entry.key in sweep.done:
            continue
        # A plan of this very sweep may have dated its demand.
        if state.meter.is_spent or entry.key in work.gangs:
            return
        if state.growth:
            min_resources.grow(state, before=entry)
        if work.grew:
            sweep.widen()
        seeker = state.seeker(entry.key)
        try:
            _visit(state, sweep, seeker, entry)
        except Exception as error:
            contain(state, entry.key, error)
        if seeker.search.survey and queue.get(entry.key):  # Nobody behind it goes first meanwhile.
            work.put_off()
            return
        if work.sweep is not sweep:
            return
        if entry.share.path:
            sleep.fall_asleep(state, seeker)
        sweep.pass_by(entry.key, is_queued=queue.get(entry.key) is not None)
        queue.note_tried(entry.key)
        # What is left of its minResources is not kept yet.
        if (entry.demand.resources or entry.underway) and state.gangs[
            entry.key
        ].phase is GangPhase.RUNNING:
            return
    if state.growth:
        min_resources.grow(state)
    work.end_sweep()


def _begin_sweep(state: State) -> Sweep:
    work = state.work
    if work.grew or work.freed:
        if state.kept_out:
            work.recheck_kept_out()
        for key in state.rivalries.keys:
            state.timers.remind(key, state.now + _RUNS_COMPARED_AFTER)
    if state.books.are_kept:
        sleep.wake_those_on(state, work.freed)
    # Unused minResources, or a place at the barrier, is on no node in particular.
    is_general = state.bind_calls.is_crowded or state.reservations.has_unused
    return work.begin_sweep(len(work.freed) > _FEW_NODES or bool(work.freed and is_general))


def _visit(state: State, sweep: Sweep, seeker: Seeker, entry: Entry) -> None:
    state.meter.spend(_STEPS_A_VISIT)
    is_new = entry.key in state.queue.untried or (entry.lifetime and not state.queue.is_head(entry))
    if entry.holds_room and sleep.sleeps_on(state, seeker, entry):
        return
    is_due = sweep.everyone or is_new or (sweep.freed and seeker.search.is_limited)
    if (is_due or sweep.freed) and isinstance(seeker, Gang) and is_dated(state, seeker, entry):
        state.work.reconcile(entry.key)
    elif is_due or _could_use(state.room, entry.demand, sweep.freed):
        if not _gets_room(state, sweep, seeker, entry):
            make_room(state, seeker, entry, sweep.ahead)
    elif sweep.freed or seeker.search.survey:
        make_room(state, seeker, entry, sweep.ahead)


def _could_use(room: Room, demand: Demand, nodes: Collection[str]) -> bool:
    """Most pods that end leave no room for any member, and that is quick to see."""
    glances = len(nodes) * len(demand.pod_sets)
    if glances > _MOST_GLANCES:
        return True
    room.meter.spend(2 * glances)
    for node in nodes:
        for each in demand.pod_sets:
            if demand.resources or room.may_take(each.shape, node):
                if may_add_up_around(demand, room, node):
                    return True
                break
    return False


def _gets_room(state: State, sweep: Sweep, seeker: Seeker, entry: Entry) -> bool:
    """Or has to wait only for the barrier."""
    demand = entry.demand
    if entry.share.path:
        is_plain = not (demand.has_ties or seeker.search.is_limited or entry.holds_room)
        if is_plain and not sleep.would_fit(state, demand, beside_reservations=False):
            return False
    requester = state.requester(entry)
    if entry.share.path:
        seeker.search.see_limits(state.limits_for(entry, requester) is not None)
    if not isinstance(seeker, Gang):
        return _gets_its_turn(state, sweep, seeker, entry)
    strategy = planning.strategy(state, seeker, bool(demand.unjudged))
    layout = planning.lay_out(state, demand, requester, state.reservations.of(entry.key), strategy)
    seeker.search.see_try(gave_up=isinstance(layout, GaveUp))
    if isinstance(layout, list):
        _start(state, sweep, seeker, entry, layout)
    return isinstance(layout, list)


def _start(state: State, sweep: Sweep, gang: Gang, entry: Entry, layout: Layout) -> None:
    demand = entry.demand
    gang.search.end_survey()
    if _starts_over(state, sweep):
        return
    members = state.members(gang.key)
    if not tenure.is_still(state, members, entry.share.path) or direct.is_too_large(state, members):
        state.work.reconcile(gang.key)
    elif direct.qualifies(state, gang.key):
        _plan(state, gang, entry, layout, is_direct=True)
    elif barrier.has_room(state, demand.minimum) and not unjudged.rival(state, demand):
        _plan(state, gang, entry, layout, is_direct=False)
    else:
        state.bind_calls.see_crowding()


def _gets_its_turn(state: State, sweep: Sweep, waiter: WaitingPod, entry: Entry) -> bool:
    node = waiting_pods.node_for(state, entry)
    if node is not None and not _starts_over(state, sweep):
        waiting_pods.give_turn(state, waiter, entry, node)
    return node is not None


def _starts_over(state: State, sweep: Sweep) -> bool:
    """If those ahead have not seen this room. Once only, or churn would starve the last."""
    has_news = state.work.grew or state.work.freed
    is_unfair = bool(sweep.is_late and has_news and sweep.ahead and not sweep.is_second)
    if is_unfair:
        _begin_sweep(state)
    return is_unfair


def _plan(state: State, gang: Gang, entry: Entry, layout: Layout, is_direct: bool) -> None:
    members = state.members(gang.key)
    state.meter.spend(_STEPS_A_PLAN + _STEPS_A_MEMBER * members.needed)
    state.queue.remove(gang.key)
    starvation.see_start(state, gang)
    state.cancel(gang.key, Purpose.REPLACEMENT, Purpose.PREEMPTION, Purpose.OVERTAKEN)
    requester, deadline = state.requester(entry), state.now + members.timeout
    class_ = ReservationClass(Purpose.PLAN, entry.priority, share=requester.share)
    if entry.underway:
        class_ = ReservationClass(
            Purpose.REPAIR, entry.priority, share=Share.firm(entry.share.path)
        )
    held = planning.reserve(state, gang, class_, entry, layout)
    assignments, lent = held.assignments, backfill.lender(state, requester, held)
    if lent:  # Its word counts from its binding.
        deadline = min(deadline, max(lent.class_.due - entry.lifetime, state.now + OVERSTAY_GRACE))
    plan = Plan(
        requester,
        class_.purpose,
        members.terms(),
        deadline,
        unjudged_on=unjudged.nodes_of(entry.demand),
        borrows_from=lent.holder if lent else "",
    )
    gang.lifecycle.enter(GangPhase.PLANNED, plan=plan)
    gang.standing.clear()
    gang.run.give_turn(members.run)  # A run that comes later does not take its plan.
    gang.search.not_before(0.0)
    nodes = count(len({each.node for each in assignments.values()}), "node")
    message = f"gang {gang.key}: reserved {nodes} for {count(len(assignments), 'member')}"
    state.report(gang.key, Step.PLANNED, message)
    if is_direct:
        release(state, gang, plan, is_direct=True)
        state.work.reconcile(gang.key)
        return
    neighbours.note_plan(state, held)
    state.timers.remind(gang.key, plan.deadline)
    wake_planned(state, gang, plan)
    if members.placed:  # It may have lost more members, and its unused minResources has changed.
        replacements.keep(state, gang, members)
        state.work.reconcile(gang.key)
