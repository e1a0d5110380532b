"""What a change to a pod puts on the work queue."""

from extender.core.api.effects import Report, Step
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import (
    Pod,
    Ref,
)
from extender.core.fit.room import footprint
from extender.core.holds import kept_out, nominations
from extender.core.reconcile import neighbours
from extender.core.reconcile.member_changes import note_member
from extender.core.reservations.precedence import Purpose
from extender.core.state.faults import Contained
from extender.core.state.state import State


def note_pod(state: State, old: Pod | None, new: Pod | None) -> None:
    if state.reservations or state.queue or state.kept_out or state.growth:  # Or nobody cares.
        before, after = footprint(old), footprint(new)
        if before != after:
            if old and before:
                state.see_leave(old.node, old.shape)
            if after:
                state.work.see_room_shrink()
            for pod in (old, new):
                if pod and pod.takes_room:
                    neighbours.note_pod(state, pod)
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
    for key in dict.fromkeys(was_in + is_in):
        with Contained(state, key):
            note_member(state, key, old if key in was_in else None, new if key in is_in else None)


def _note_unbound(state: State, old: Pod | None, new: Pod | None) -> None:
    if new is None or not new.pending:
        if old is not None:
            state.kept_out.take(old.uid)
            state.cancel(old.uid, Purpose.NOMINATION)
        return
    with Contained(state, new):
        if not (new.nominated and new.memberships):  # A member's depends on how its gang stands.
            nominations.follow(state, new)
        if new.rare.warning and not (old and old.pending):
            warn(state, new)
        if new.refusal and new.refusal != (old and old.refusal):
            kept_out.recall(state, new)


def warn(state: State, pod: Pod) -> None:
    if pod.pending and state.is_ours(pod) and not pod.memberships:
        key = gang_key(pod.namespace, pod.name)
        state.emit(Report(key, Step.NOT_A_GANG, f"pod {key}: {pod.rare.warning}", Ref.to(pod)))
