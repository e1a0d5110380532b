"""What a change to a pod puts on the work queue."""

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.fit.room import footprint
from extender.core.holds import kept_out, nominations
from extender.core.reconcile import neighbours, waiting_pods
from extender.core.reconcile.member_changes import note_member
from extender.core.reconcile.warnings import warn
from extender.core.reservations.precedence import Purpose
from extender.core.state.faults import contain
from extender.core.state.state import State


def note_pod(state: State, old: Pod | None, new: Pod | None) -> None:
    is_bound = (old and old.node) or (new and new.node)
    if is_bound and (state.queue or state.reservations or state.kept_out or state.growth):
        before, after = footprint(old), footprint(new)
        if before != after:
            if old and before:
                state.see_leave(old.node, old.shape)
            if after and state.reservations:
                state.work.see_room_shrink()
            for pod in (old, new):
                if pod and pod.takes_room:
                    neighbours.note_pod(state, pod, has_left=pod is old)
        elif old and new and after and state.queue and _word(old) != _word(new):
            state.work.see_pod_leave(new.node)  # Sooner or later than was thought.
    if is_bound and state.books.are_kept and state.activity.is_acting:
        _note_use(state, old, new)
    if state.activity.is_acting and ((old and not old.node) or (new and not new.node)):
        _note_unbound(state, old, new)
    if old and not new:
        state.evictions.forget_pod(old)
    elif new and new.gone_by and new.node:
        state.evictions.see_terminating(new, state.now)
    elif old and new and new.unready > old.unready and state.cluster.budgets(new.namespace):
        state.work.see_pod_leave(new.node)  # Its budget may let it go now.
    if not ((old and old.memberships) or (new and new.memberships)):
        return
    was_in, is_in = gang_keys(old) if old else (), gang_keys(new) if new else ()
    for key in is_in if was_in == is_in else dict.fromkeys(was_in + is_in):
        try:
            note_member(state, key, old if key in was_in else None, new if key in is_in else None)
        except Exception as error:
            contain(state, key, error)


def _note_use(state: State, old: Pod | None, new: Pod | None) -> None:
    # Until then the tree need not be made, and every queue is reviewed afterwards.
    if not state.work.queues_changed and footprint(old) != footprint(new):
        for pod in filter(None, (old, new)):
            state.work.review_queues(state.books.path_of(pod) or [""])


def _note_unbound(state: State, old: Pod | None, new: Pod | None) -> None:
    if old and not (new and new.pending and new.nominated == old.nominated):
        state.activity.forget_preemptor(old.uid)
    if new is None or not new.pending:
        if old is not None:
            state.kept_out.take(old.uid)
            state.queue_notes.forget_pod(old.uid)
            state.cancel(old.uid, Purpose.NOMINATION, Purpose.TURN, Purpose.PREEMPTION)
            if old.uid in state.waiting_pods:
                state.queue.remove(old.uid)
                state.work.reconcile(old.uid)
        return
    try:
        is_nominated = new.nominated or new.uid in state.reservations.by_holder
        # A member's nomination depends on how its gang stands.
        if is_nominated and not (new.nominated and new.memberships):
            nominations.follow(state, new)
        if not (new.memberships or (old and old.pending)):
            warn(state, new)
        if new.refusal and new.refusal != (old and old.refusal):
            kept_out.recall(state, new)
        if state.books.are_kept or new.rare.scale_up_delayed_by:
            waiting_pods.note(state, new)
    except Exception as error:
        contain(state, new, error)


def _word(pod: Pod) -> object:
    return pod.ends_at, pod.rare.backfill
