"""How soon a change to one member has its gang reconciled, which visits every member."""

from msgspec.structs import replace

from extender.core.api.records import Phase, Pod
from extender.core.cache.claims.resolver import as_written
from extender.core.fit.rules import takes
from extender.core.gangs import condition
from extender.core.gangs.gang import Gang
from extender.core.gangs.refusal import mark_in
from extender.core.gangs.workload import workload_of
from extender.core.holds import min_resources
from extender.core.plans import bindings, claims
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State

LEISURE = 0.2
"""Changes that can alter no decision wait this long, to be reconciled together."""
_LARGE_GANG = 64


def note_member(state: State, key: str, old: Pod | None, new: Pod | None) -> None:
    gang = state.gangs.get(key)
    if old is not None and new is not None:
        same = replace(
            old,
            version=new.version,
            refusal=new.refusal,
            nominated=new.nominated,
            waited=new.waited,
        )
        if same == new:
            if gang is not None:
                _note_scheduling(state, gang, old, new)
            return
    state.members.recount(key)
    if not state.activity.is_acting:
        return
    if gang is None:
        state.work.reconcile(key)
        return
    plan = gang.plan
    if plan and old and new and old.shape != new.shape and as_written(old) == as_written(new):
        if new.uid in state.planned(plan).assignments:
            claims.follow(state, gang, plan, old, new)
        state.timers.remind(key, state.now + LEISURE)
        return
    if old is not None and old.takes_room:
        _note_leaving(state, gang, old, new)
    if _makeup(old) != _makeup(new):
        gang.start_afresh()
    if not _can_wait(gang, old, new):
        state.work.reconcile(key)
        return
    state.timers.remind(key, state.now + LEISURE)
    if gang.lifecycle.lacks:
        gang.lifecycle.count_arrival()
    elif new and new.placed and not (old and old.placed):
        min_resources.draw(state, gang, new)


def _note_leaving(state: State, gang: Gang, old: Pod, new: Pod | None) -> None:
    if old.placed and not (new and new.placed):
        if new and new.phase is Phase.SUCCEEDED and not new.terminating:
            gang.run.see_succeed(old)
        else:
            gang.losses.lose(old)
        if new is None or new.terminating:
            bindings.see_member_go(state, old.uid)
    if gang.grant.amounts and gang.summary.minimum > 1 and not (new and new.takes_room):
        gang.grant.see_leave(takes(old.shape), state.now + state.timeout_of(gang.key))


def _note_scheduling(state: State, gang: Gang, old: Pod, new: Pod) -> None:
    """Only what kube-scheduler writes on a pod has changed."""
    if old.nominated != new.nominated:
        gang.told.see_nomination_change(new)
        is_preempting = state.reservations.get(gang.key, Purpose.PREEMPTION)
        if (new.nominated or is_preempting) and gang.plan is None:
            state.work.reconcile(gang.key)
    is_planned = gang.plan and new.uid in state.planned(gang.plan).assignments
    if gang.plan and is_planned and new.refusal not in (None, old.refusal) and _is_rejected(new):
        gang.plan.stragglers.see_rejected(new.uid)
    is_news = old.refusal != new.refusal and new.uid not in gang.told
    if is_news and condition.is_refused_for_gang(new, gang.key):
        # The extender before us has refused it.
        if gang.plan is not None:
            gang.plan.stragglers.recall(new.uid, state.now)
        state.timers.remind(gang.key, state.now + LEISURE)


def _is_rejected(pod: Pod) -> bool:
    """By kube-scheduler's own filters. A plan that was given up fails its bind calls."""
    return mark_in(pod.refusal or "") is None and "nodes are available" in (pod.refusal or "")


def _makeup(pod: Pod | None) -> object:
    """Its part in the gang. Being bound is no change, or a failing binding would never back off."""
    if pod is None or not (pod.pending or pod.placed):
        return None
    return pod.shape.as_written, pod.role, pod.topology


def _can_wait(gang: Gang, old: Pod | None, new: Pod | None) -> bool:
    if old and old.placed:
        if new is None or not new.placed:
            return False
        same = replace(old, version=new.version, phase=new.phase, unready=new.unready)
        return replace(same, started=new.started, waited=new.waited) == new
    if gang.summary.size < _LARGE_GANG:
        return False
    if gang.summary.started:
        return new is None or workload_of(new) in gang.run.started
    return gang.lifecycle.lacks > 1 and not (new and new.node)
