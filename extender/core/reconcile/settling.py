"""Settling: doing what is on the work queue, and what this leads to.

One process answers every call, so no event may take long. Once the meter is spent, going down the
queue, waking and telling are put off to the next tick. So is reconciling, unless a call waits.
"""

from extender.core.holds import kept_out, scale_up
from extender.core.holds.limits import PASSED
from extender.core.plans import extra_slices, overbooking
from extender.core.reconcile import (
    neighbours,
    node_changes,
    queues,
    resource_quotas,
    waiting,
    waiting_pods,
)
from extender.core.reconcile.admission import admit
from extender.core.reconcile.gang import reconcile
from extender.core.reservations.precedence import Purpose
from extender.core.state.faults import Contained, set_aside
from extender.core.state.state import REVIEW, SEARCH, TELL, State

# Far more than any settling takes. Past it, failing is better than hanging every call.
_MAX_STEPS = 10_000
_STEPS_WATCHED = 100
_STEPS_A_POD = 10
_SHARE = 2500
"""Of the meter, for waking and for telling, so that a long queue starves neither."""


class Unsettled(RuntimeError):
    pass


def settle(state: State, *, for_a_call: bool) -> None:
    work = state.work
    if state.cluster.assumed.next_expiry() <= state.now:
        state.cluster.expire(state.now)
    for key in state.timers.pop_due(state.now):
        if key == kept_out.TIMER:
            work.recheck_kept_out()
        elif key.startswith(SEARCH):
            state.queue.try_again([key.removeprefix(SEARCH)])
        elif key.startswith(TELL):
            work.tell(key.removeprefix(TELL))
        elif key.startswith(REVIEW):
            work.review_queues([key.removeprefix(REVIEW)])
        elif key.startswith(PASSED):
            state.cancel(key, Purpose.PASSED)
        else:
            work.reconcile(key)
    if not state.has_work:
        return
    if not for_a_call:
        work.take_up()
    is_left_to_a_tick = work.is_put_off
    if not _take_steps(state, _MAX_STEPS, for_a_call):
        _set_aside_the_restless(state)
        state.meter.reset()
        if not _take_steps(state, _MAX_STEPS, for_a_call):
            raise Unsettled(f"the work queue does not empty: {work}")
    if not (is_left_to_a_tick or work.is_urgent):
        if work.kept_out or state.kept_out.due:
            state.meter.allow(_SHARE)
            kept_out.wake_those_that_pass(state)
        if work.queues:
            state.meter.allow(_SHARE)
            _review_queues(state)
        if work.untold:
            state.meter.allow(_SHARE)
            _tell(state)


def _take_steps(state: State, most: int, for_a_call: bool) -> bool:
    """Whether that was enough."""
    work, meter = state.work, state.meter
    for _ in range(most):
        is_urgent = work.is_urgent
        if not (is_urgent or work.sweep or work.grew or work.freed or state.queue.untried):
            return True
        # Gangs that come round again are seen through, so that a restless one is found out.
        must_go_on = is_urgent and (for_a_call or state.members.are_pinned(work.gangs))
        if (work.is_put_off or meter.is_spent) and not must_go_on:
            work.put_off()
            return True
        _take_step(state, for_a_call)
    return False


def _take_step(state: State, for_a_call: bool) -> None:
    """The most urgent work first: no room is given out while a right to it may be unknown."""
    work = state.work
    if work.take_queue_changes():
        queues.follow_terms(state)
    elif work.gangs:
        for key in work.take_gangs():
            state.members.pin(key)
            with Contained(state, key):
                if key in state.waiting_pods:
                    waiting_pods.reconcile(state, state.waiting_pods[key])
                else:
                    reconcile(state, key)
                    if key not in state.gangs or state.gangs[key].phase not in waiting.PHASES:
                        work.spare_telling(key)
            if state.meter.is_spent and not for_a_call:
                break
    elif work.namespaces:
        for namespace in work.take_namespaces():
            resource_quotas.let_in(state, namespace)
    elif work.take_node_changes():
        node_changes.follow_nodes(state)
        overbooking.resolve(state, nodes_changed=True)
    elif work.met:
        neighbours.follow(state, work.take_met())
    elif work.take_shrinkage() or work.doubted:
        overbooking.resolve(state, nodes_changed=False)
        state.queue.try_again(overbooking.awaiting_in_doubt(state))
    else:
        admit(state)


def _review_queues(state: State) -> None:
    for key in state.work.take_queues():
        queues.review(state, key)
        if state.meter.is_spent and state.work.queues:
            state.work.put_off()
            break


def _tell(state: State) -> None:
    for key in state.work.take_untold():
        gang, waiter = state.gangs.get(key), state.waiting_pods.get(key)
        if waiter is not None and (pod := state.cluster.find(waiter.pod)):
            state.meter.spend(_STEPS_A_POD)
            pods = extra_slices.starting_with(state, pod) or [pod]
            scale_up.keep_true(state, waiter, pods, len(pods))
        elif gang is not None and gang.phase in waiting.PHASES:
            with Contained(state, key):
                waiting.tell(state, gang)
        else:
            continue
        if state.meter.is_spent and state.work.untold:
            state.work.put_off()
            break


def _set_aside_the_restless(state: State) -> None:
    """By now, only the gangs that keep each other going are still being worked on."""
    restless: set[str] = set()
    for _ in range(_STEPS_WATCHED):
        restless |= state.queue.untried | state.work.gangs
        _take_step(state, for_a_call=True)
    for key in sorted(restless):
        set_aside(state, key, Unsettled("the decisions about it do not settle"))
