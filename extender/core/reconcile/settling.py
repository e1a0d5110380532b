"""Settling: doing all that is on the work queue, and all that this leads to."""

from extender.core.holds import kept_out
from extender.core.plans import overbooking
from extender.core.reconcile import neighbours, node_changes, resource_quotas, waiting
from extender.core.reconcile.admission import admit
from extender.core.reconcile.gang import reconcile
from extender.core.reservations.precedence import Purpose
from extender.core.state.faults import Contained, set_aside
from extender.core.state.state import State

# Far more than any settling takes. Past it, failing is better than hanging every call.
_MAX_STEPS = 10_000
_STEPS_WATCHED = 100


class Unsettled(RuntimeError):
    pass


def settle(state: State) -> None:
    if state.cluster.assumed.next_expiry() <= state.now:
        state.cluster.expire(state.now)
    for key in state.timers.pop_due(state.now):
        if key == kept_out.TIMER:
            state.work.recheck_kept_out()
        else:
            state.work.reconcile(key)
    if not state.has_work:
        return
    reconciled: set[str] = set()
    if not _take_steps(state, _MAX_STEPS, reconciled):
        _set_aside_the_restless(state)
        if not _take_steps(state, _MAX_STEPS, reconciled):
            raise Unsettled(f"the work queue does not empty: {state.work}")
    for key in sorted(reconciled):
        if key in state.gangs:
            with Contained(state, key):
                waiting.tell(state, state.gangs[key])
    state.members.unpin()


def _take_steps(state: State, most: int, reconciled: set[str]) -> bool:
    """Whether that was enough."""
    for _ in range(most):
        if not state.has_work:
            return True
        reconciled |= state.work.gangs
        _take_step(state)
    return False


def _take_step(state: State) -> None:
    """The most urgent work first: no room is given out while a right to it may be unknown."""
    work = state.work
    if work.gangs:
        state.members.pin(work.gangs)
        for key in work.take_gangs():
            with Contained(state, key):
                reconcile(state, key)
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
        awaiting = state.reservations.made_for(Purpose.PREEMPTION, Purpose.OVERTAKEN)
        state.queue.try_again(each.holder for each in awaiting)
    elif work.grew or work.freed or state.queue.untried:
        if work.grew or work.freed:
            work.recheck_kept_out()
        admit(state)
    elif work.take_kept_out():
        kept_out.wake_those_that_pass(state)


def _set_aside_the_restless(state: State) -> None:
    """By now, only the gangs that keep each other going are still being worked on."""
    restless: set[str] = set()
    for _ in range(_STEPS_WATCHED):
        restless |= state.queue.untried
        _take_steps(state, 1, restless)
    for key in sorted(restless):
        set_aside(state, key, Unsettled("the decisions about it do not settle"))
