"""Starting to act, and ceasing to. All that is needed to start is in the cache."""

from operator import attrgetter

from extender.core.api.events import Mode
from extender.core.api.naming import gang_key
from extender.core.api.records import Group
from extender.core.holds import kept_out, nominations
from extender.core.plans.giving_up import give_up
from extender.core.reconcile import waiting_pods
from extender.core.reconcile.warnings import warn
from extender.core.state.faults import Contained
from extender.core.state.state import State

NOT_ACTING = {
    Mode.SYNCING: "gang-extender has not finished reading the cluster; try again",
    Mode.STANDBY: "this gang-extender is on standby: its scheduler does not hold the Lease",
    Mode.STOPPING: "gang-extender is shutting down",
}


def change_mode(state: State, mode: Mode) -> None:
    activity = state.activity
    if activity.mode in (mode, Mode.STOPPING):
        return
    was_acting = activity.is_acting
    activity.switch(mode, state.now)
    if activity.is_acting and was_acting:
        state.work.reconcile_all((*state.gangs, *state.waiting_pods))
        if state.books.are_kept:
            state.work.see_queues_change()
    elif activity.is_acting:
        _take_over(state)
    elif was_acting:
        _stand_down(state, NOT_ACTING[mode])


def _take_over(state: State) -> None:
    groups = state.cluster.records(Group)
    state.work.reconcile_all(gang_key(group.namespace, group.name) for group in groups)
    state.work.reconcile_all(state.cluster.gangs())
    if state.books.are_kept:
        state.work.see_queues_change()
    for pod in sorted(state.cluster.unbound, key=attrgetter("address")):
        if pod.rare.scale_up_delayed_by and pod.pending:
            waiting_pods.note(state, pod)
        warn(state, pod)
        if pod.nominated or pod.refusal:
            with Contained(state, pod):
                if not pod.memberships:
                    nominations.follow(state, pod)
                kept_out.recall(state, pod)


def _stand_down(state: State, reason: str) -> None:
    """Forget every decision: the extender that acts next will make its own."""
    for gang in list(state.gangs.values()):
        if gang.plan is not None:
            with Contained(state, gang.key):
                give_up(state, gang, reason)
        state.forget_gang(gang.key)
    for reservation in list(state.reservations):
        state.reservations.remove(reservation)
    for uid in list(state.waiting_pods):
        state.forget_waiting_pod(uid)
    state.history.keep_only(())
    state.queue_notes.clear()
    state.work.drop_gangs()
    state.kept_out.clear()
    state.cluster.undo_evictions(list(state.cluster.assumed.evicted))
