"""Bringing one gang up to date after its members, its PodGroup or the time have changed."""

from extender.core.api.effects import Step
from extender.core.gangs import refusals
from extender.core.gangs.members import Census
from extender.core.gangs.refusals import Refusal
from extender.core.holds import min_resources as debts
from extender.core.holds import split
from extender.core.holds.nominations import follow_members
from extender.core.plans import barrier, planning
from extender.core.plans.offers import forget_expired
from extender.core.plans.wakes import wake_started, wake_stragglers
from extender.core.queues.queue import Entry
from extender.core.reconcile import status
from extender.core.reservations.precedence import Purpose
from extender.core.state.memory import Gang, Plan
from extender.core.state.state import State


def review(state: State, key: str) -> None:
    census = state.census(key)
    gang = state.gangs.get(key)
    if gang is None:
        gang = state.gangs[key] = Gang(key)
        split.recall_history(gang, census)
    _take_stock(state, gang, census)
    if gang.plan is not None:
        _tend_plan(state, gang, gang.plan, census)
    forget_expired(state, gang, census)
    follow_members(state, census)
    if gang.plan is None:
        _line_up(state, gang, census)
    wake_started(state, gang, census)
    status.write(state, gang, census)
    split.tend(state, gang, census)
    debts.keep(state, gang, census)
    if not (census.pods or census.groups):
        del state.gangs[key]
        state.timers.cancel(key)


def _take_stock(state: State, gang: Gang, census: Census) -> None:
    if census.pods:
        gang.ours = census.is_ours
    if (gang.placed or gang.pending) and not (census.placed or census.pending) and gang.ours:
        state.report(gang.key, Step.ENDED, f"gang {gang.key}: no member is placed or pending")
    gang.minimum, gang.topology, gang.started = census.minimum, census.topology, census.started
    gang.size, gang.placed, gang.pending = map(len, (census.pods, census.placed, census.pending))
    pending = {pod.uid for pod in census.pending}
    gang.told = {uid: told for uid, told in gang.told.items() if uid in pending}
    gang.absences = {uid: times for uid, times in gang.absences.items() if uid in pending}
    gang.withdrawn &= pending
    if not census.waiting:
        gang.has_evicted = gang.evicts_no_more = False
    split.count_finished(gang, census)
    group = census.group
    if group is not None:
        was_bound = any(pod.node and pod.created >= group.created for pod in census.pods)
        if was_bound or group.status.started:
            gang.ran_as = group.uid


def _tend_plan(state: State, gang: Gang, plan: Plan, census: Census) -> None:
    waiting = census.waiting_by_uid
    seats = planning.planned(state, plan).seats.items()
    if any(uid not in waiting or waiting[uid].shape != seat.shape for uid, seat in seats):
        barrier.give_up(state, gang, "a planned member has gone or changed")
    elif census.problem or plan.terms != planning.terms(census):
        barrier.give_up(state, gang, "its PodGroup or its members have changed")
    elif state.now >= plan.deadline:
        barrier.time_out(state, gang, plan)
    else:
        state.timers.remind(gang.key, plan.deadline)
        wake_stragglers(state, gang, plan)


def _line_up(state: State, gang: Gang, census: Census) -> None:
    """A gang without a plan is in line, or has a refusal, or has no member waiting."""
    obstacle = census.refusal() if census.waiting else None
    gang.gathering = 0
    if obstacle and not (census.placed or census.succeeded):
        lacking = census.minimum - len(census.waiting)
        gang.gathering = len(census.pods) if census.problem else max(lacking, 1)
    if obstacle or not census.waiting:
        gang.complete_at = None
    elif gang.complete_at is None:
        gang.complete_at = _quorum_time(state, census)
        state.report(gang.key, Step.COMPLETE, f"gang {gang.key}: its minimum of members exists")
    if gang.complete_at is not None:
        obstacle = _held_back(state, gang, census)
    if gang.complete_at is None or obstacle:
        gang.refusal = obstacle
        gang.reported = gang.reported if obstacle else ""
        state.cancel(gang.key, Purpose.PREEMPTION, Purpose.OVERTAKEN)
        state.line_up(gang, None)
        return
    lifetimes = [pod.lifetime for pod in census.waiting]
    entry = Entry(
        gang.key,
        planning.roster(gang, census).demand,
        priority=census.waiting[-1].priority,
        age=_age(gang, census),
        complete_at=gang.complete_at,
        split=bool(census.placed),
        preempts=all(pod.preempts for pod in census.waiting),
        lifetime=max(lifetimes) if all(lifetimes) else 0,
    )
    state.line_up(gang, entry)


def _held_back(state: State, gang: Gang, census: Census) -> Refusal | None:
    if census.need > state.settings.max_parked:
        return refusals.too_large(gang.key, census.need, state.settings.max_parked)
    if not state.has_come(gang.key, gang.rests_until):
        return refusals.backing_off(gang.key, gang.setback)
    return None


def _quorum_time(state: State, census: Census) -> float:
    """Now or, for a gang that was complete when we came, when its last part was created."""
    if state.now > state.memory.active_since:
        return state.now
    last_member = sorted(pod.created for pod in census.waiting)[census.need - 1]
    created = max(last_member, census.group.created if census.group else 0)
    return min(float(created), state.now) if created else state.now


def _age(gang: Gang, census: Census) -> int:
    """A PodGroup that is used again must not let each new run jump the line."""
    if census.group is not None and gang.ran_as != census.group.uid:
        return census.group.created
    return min(pod.created for pod in census.waiting)
