"""Starting to act, and ceasing to. All that is needed to start is in the cache."""

from extender.core.api.events import Mode
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Group
from extender.core.holds import ordinary
from extender.core.holds.nominations import follow_nomination
from extender.core.plans import barrier
from extender.core.reconcile import changes
from extender.core.state.state import State
from extender.core.verbs.filter import NOT_ACTING


def change_mode(state: State, mode: Mode) -> None:
    memory, was_acting = state.memory, state.acting
    if mode is memory.mode or memory.mode is Mode.STOPPING:
        return
    memory.mode = mode
    if state.acting and was_acting:
        state.agenda.reviews.update(state.gangs)
    elif state.acting:
        _take_over(state)
    elif was_acting:
        _stand_down(state, NOT_ACTING[mode])


def _take_over(state: State) -> None:
    state.memory.active_since = state.now
    reviews = state.agenda.reviews
    reviews.update(gang_key(group.namespace, group.name) for group in state.cluster.records(Group))
    for pod in state.cluster.pods:
        if pod.memberships:
            reviews.update(gang_keys(pod))
        elif pod.nominated:
            follow_nomination(state, pod)
        if pod.refusal:
            ordinary.recall_kept_out(state, pod)


def _stand_down(state: State, reason: str) -> None:
    """Forget every decision: the extender that acts next will make its own."""
    for gang in state.gangs.values():
        if gang.plan is not None:
            barrier.give_up(state, gang, reason)
        state.line_up(gang, None)
        state.timers.cancel(gang.key)
    for reservation in list(state.reservations):
        state.reservations.remove(reservation)
    state.gangs.clear()
    state.agenda.reviews.clear()
    state.memory.kept_out.clear()
    changes.note(state, state.cluster.spare())
