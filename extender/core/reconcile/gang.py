"""Reconciling one gang, after its members, its PodGroup or the time have changed."""

from extender.core.api.effects import Step
from extender.core.api.records import Pod
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.gangs.refusal import Refusal
from extender.core.holds import min_resources, nominations, replacements, split
from extender.core.plans import backlog, direct, tenure, turns
from extender.core.plans.giving_up import give_up, time_out
from extender.core.plans.wakes import wake_started, wake_stragglers
from extender.core.preemption import cascade
from extender.core.reconcile import rival_runs, status, waiting_pods, warnings
from extender.core.reconcile.entry import entry_for, quorum_time
from extender.core.reservations.precedence import Purpose
from extender.core.reservations.reservation import Assignment
from extender.core.state.state import State

_STEPS_A_GANG, _STEPS_A_MEMBER = 150, 4
_WAY_RECHECKED_AFTER = 60.0


def reconcile(state: State, key: str) -> None:
    gang = state.gangs.get(key)
    is_new = gang is None
    if gang is None:
        state.put_gang(gang := Gang(key))
        gang.losses.recall(state.members(key), state.cluster.job_of)
    elif gang.phase is GangPhase.SET_ASIDE:
        if not state.has_come(key, gang.backoff.until):
            return
        gang.lifecycle.enter(GangPhase.UNDECIDED)
        gang.standing.clear()
        gang.losses.recall(state.members(key), state.cluster.job_of)
    members, before = _follow_runs(state, gang, is_new), gang.summary
    state.meter.spend(_STEPS_A_GANG + _STEPS_A_MEMBER * len(members.pods))
    gang.follow(members)
    if gang.right_to_preempt.is_used and not (members.waiting or state.bind_calls.binds(key)):
        gang.right_to_preempt.restore()
    had_members = before.placed or before.pending
    if had_members and not (members.placed or members.pending) and gang.summary.is_ours:
        state.report(key, Step.ENDED, f"gang {key}: no member is placed or pending")
    if gang.plan is not None:
        _tend_plan(state, gang, gang.plan, members)
    if gang.lessons.ruled_out:
        gang.lessons.expire(state.now, members.waiting_by_uid)
        state.timers.remind(key, gang.lessons.next_expiry())
    if gang.plan is None:
        members = rival_runs.choose(state, gang, members)
    nominations.follow_members(state, members)
    if gang.plan is None:
        _decide_phase(state, gang, members)
    wake_started(state, gang, members)
    if state.books.are_kept:
        waiting_pods.follow_members(state, members)
    status.write(state, gang, members)
    cascade.carry_out(state, gang, members)
    replacements.keep(state, gang, members)
    split.tend(state, gang, members)
    min_resources.keep(state, gang, members)
    if not (members.pods or members.groups):
        state.forget_gang(key)


def _follow_runs(state: State, gang: Gang, is_new: bool) -> Members:
    """What is remembered of the runs and what the members show each bear on the other."""
    run = gang.run
    if is_new and state.members(gang.key).placed:
        run.recall(state.members(gang.key))
        state.members.recount(gang.key)
    members = state.members(gang.key)
    run.follow(members, state.now)
    if members.is_outdated_by(run.past):
        state.members.recount(gang.key)
        members = state.members(gang.key)
    if run.leader_goes_at is not None and not run.leader_goes_alone:
        state.timers.remind(gang.key, run.leader_goes_at)
    return members


def _tend_plan(state: State, gang: Gang, plan: Plan, members: Members) -> None:
    waiting, assignments = members.waiting_by_uid, state.planned(plan).assignments
    if any(shape.is_provisioning for shape in members.shapes):
        plan.wait_for_volumes(state.now, members.timeout)
    may_wait = state.now >= plan.deadline and not members.states_timeout
    if may_wait and turns.is_late_turn(plan, state.planned(plan)):
        plan.wait_for_sweep()
    if state.now >= plan.deadline:
        backlog.wait_behind(state, plan, members)
    if not all(_is_as_planned(waiting.get(uid), each, plan) for uid, each in assignments.items()):
        give_up(state, gang, "a planned member has gone or changed")
    elif members.problem or plan.terms != members.terms() or _has_other_parts(state, members, plan):
        give_up(state, gang, "its PodGroup or its members have changed")
    elif members.lacks_sub_groups:
        give_up(state, gang, "the rest of a sub-group has gone")
    elif objection := tenure.objection(state, members, plan):
        give_up(state, gang, objection)
    elif state.has_come(gang.key, plan.deadline):
        time_out(state, gang, plan)
    else:
        wake_stragglers(state, gang, plan)


def _has_other_parts(state: State, members: Members, plan: Plan) -> bool:
    network, assignments = state.members.network(members), state.planned(plan).assignments
    return any(
        each.part != (network.part_of(members.waiting_by_uid[uid]) if network else "")
        for uid, each in assignments.items()
    )


def _is_as_planned(pod: Pod | None, assignment: Assignment, plan: Plan) -> bool:
    if pod is None or (pod.shape.obstacle and plan.is_open(pod.uid)):
        return False
    return pod.shape is assignment.shape or pod.shape.as_written == assignment.shape.as_written


def _decide_phase(state: State, gang: Gang, members: Members) -> None:
    """A gang without a plan has no member waiting, or has a refusal, or is in the queue."""
    if not members.waiting:
        gang.lifecycle.lose_quorum()
        gang.standing.clear()
        has_members = members.placed or members.pending
        _leave_queue(state, gang, GangPhase.RUNNING if has_members else GangPhase.IDLE)
        return
    if obstacle := members.refusal():
        gang.lifecycle.lose_quorum()
        _hold_back(state, gang, GangPhase.INCOMPLETE, obstacle, _lacks(members))
        return
    if obstacle := tenure.refusal(state, members):
        gang.lifecycle.lose_quorum()
        _hold_back(state, gang, GangPhase.INCOMPLETE, obstacle)
        return
    quorum_at = gang.lifecycle.quorum_at
    if quorum_at is None:
        quorum_at = quorum_time(members, state.now, state.activity.active_since)
        gang.lifecycle.reach_quorum(quorum_at)
        state.report(gang.key, Step.COMPLETE, f"gang {gang.key}: its minimum of members exists")
        if warning := warnings.about_run_time(state, members.waiting, members.group):
            state.report(gang.key, Step.BAD_RUN_TIME, f"gang {gang.key}: {warning}")
    if direct.is_too_large(state, members):
        too_large = refusals.too_large(gang.key, members.needed, state.settings.max_parked)
        _hold_back(state, gang, GangPhase.INCOMPLETE, too_large)
        if state.settings.direct_bind:  # What needs the barrier may be another pod's doing.
            state.timers.remind(gang.key, state.now + _WAY_RECHECKED_AFTER)
    elif not state.has_come(gang.key, gang.backoff.until):
        backing_off = refusals.backing_off(gang.key, gang.backoff.last_error)
        _hold_back(state, gang, GangPhase.BACKING_OFF, backing_off)
    else:
        state.enqueue(gang, entry_for(state, gang, members, quorum_at))


def _hold_back(state: State, gang: Gang, phase: GangPhase, why: Refusal, lacks: int = 0) -> None:
    gang.standing.set(why)
    _leave_queue(state, gang, phase, lacks)


def _leave_queue(state: State, gang: Gang, phase: GangPhase, lacks: int = 0) -> None:
    gang.lifecycle.enter(phase, lacks=lacks)
    gang.search.end_survey()
    state.cancel(gang.key, Purpose.PREEMPTION, Purpose.OVERTAKEN)
    state.queue.remove(gang.key)


def _lacks(members: Members) -> int:
    """How many members at least must come or change before the gang can be admitted."""
    if members.placed or members.present or members.lone_leader or len(members.runs) > 1:
        return 0
    if members.problem:
        return len(members.pods)
    return max(members.minimum - len(members.waiting) + len(members.unready), 1)
