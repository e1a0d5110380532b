"""What a change to the cache puts on the work queue. Nothing is decided here, so it is cheap."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from extender.core.api.effects import Report, Step
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import (
    Budget,
    DeviceClaim,
    Dialect,
    Group,
    Job,
    Namespace,
    Node,
    Pod,
    PriorityClass,
    Readable,
    Record,
    Ref,
    ResourceQuota,
    Volume,
)
from extender.core.fit import rules
from extender.core.fit.room import footprint
from extender.core.gangs.phase import GangPhase
from extender.core.holds import kept_out, nominations, split
from extender.core.reconcile import neighbours
from extender.core.reconcile.member_changes import LEISURE, note_member
from extender.core.reservations.precedence import Purpose
from extender.core.state.faults import Contained
from extender.core.state.state import State
from extender.core.state.work_queue import ANY_NODE


def note(state: State, old: Record | None, new: Record | None) -> None:
    _BY_KIND.get(type(old or new), _note_for_fit_rules)(state, old, new)


def warn(state: State, pod: Pod) -> None:
    if pod.pending and state.is_ours(pod) and not pod.memberships:
        key = gang_key(pod.namespace, pod.name)
        state.emit(Report(key, Step.NOT_A_GANG, f"pod {key}: {pod.rare.warning}", Ref.to(pod)))


def follow_nodes(state: State) -> None:
    """Something that the fit rules read has changed, such as the nodes' set, labels or sizes."""
    state.activity.see_nodes_change(state.now)
    state.work.see_room_grow()
    changed = state.work.take_changed_nodes()
    for gang in state.gangs.values():
        # Of one that is set aside, each node would cost a traceback and an Event.
        may_gain = not (gang.phase is GangPhase.SET_ASIDE or gang.backoff.is_for_a_binding)
        if gang.backoff.failures and may_gain and _could_help(state, gang.key, changed):
            if gang.backoff.is_on(state.now):
                state.work.reconcile(gang.key)
            gang.backoff.reset()
    unused = state.reservations.made_for(Purpose.MIN_RESOURCES)
    state.work.reconcile_all(each.holder for each in unused)


def _could_help(state: State, key: str, changed: set[str]) -> bool:
    """Whether a pending member could run on one of these nodes, were it empty."""
    pods = [pod for pod in state.cluster.pods_of(key) if pod.pending]
    if ANY_NODE in changed and any(pod.uses for pod in pods):
        return True
    rows, empty = state.nodes.rows(changed), state.room.empty()
    return any(empty.capacity(shape)[rows].any() for shape in {pod.shape for pod in pods})


def _note_for_fit_rules(state: State, old: Record | None, new: Record | None) -> None:
    if rules.is_worth_a_retry(old, new):
        state.work.see_nodes_change(ANY_NODE)


def _note_node(state: State, old: Node | None, new: Node | None) -> None:
    node = new or old
    if node is not None and rules.is_worth_a_retry(old, new):
        state.work.see_nodes_change(node.name)
        if state.activity.is_acting and split.is_unreachable(old) != split.is_unreachable(new):
            pods = state.room.pods_on(node.name).values()
            state.work.reconcile_all(key for pod in pods for key in gang_keys(pod))


def _note_pod(state: State, old: Pod | None, new: Pod | None) -> None:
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


def _note_group(state: State, old: Group | None, new: Group | None) -> None:
    group = new or old
    assert group is not None
    key = gang_key(group.namespace, group.name)
    state.members.recount(key)
    if not state.activity.is_acting:
        return
    if group.dialect is Dialect.VOLCANO:
        _note_quota(state, group, None)
    gang = state.gangs.get(key)
    if gang is not None:
        gang.see_group(group)
        if old is not None and replace(old, status=group.status, is_edited=group.is_edited) == new:
            state.timers.remind(key, state.now + LEISURE)
            return
        gang.start_afresh()
    state.work.reconcile(key)


def _note_job(state: State, old: Job | None, new: Job | None) -> None:
    pods = (pod for job in (old, new) if job for pod in state.cluster.members_of(job))
    for key in {key for pod in pods for key in gang_keys(pod)}:
        state.members.recount(key)
        if state.activity.is_acting:
            state.work.reconcile(key)


def _note_quota(state: State, old: ResourceQuota | Group | None, new: ResourceQuota | None) -> None:
    each = new or old
    if each and state.settings.volcano_status and state.activity.is_acting:
        if state.cluster.quotas(each.namespace):
            state.work.recheck_quotas(each.namespace)
        elif isinstance(each, ResourceQuota):
            groups = state.cluster.groups_in(each.namespace, Dialect.VOLCANO)
            state.work.reconcile_all(gang_key(each.namespace, group.name) for group in groups)


def _note_budget(state: State, old: Budget | None, new: Budget | None) -> None:
    if old is not None and new is None:
        state.evictions.forget_budget(old)
    if old is None or new is None or new.allowed >= old.allowed or new.lets_unready_go:
        state.work.see_room_grow()  # It may allow an eviction that it forbade.


def _note_namespace(state: State, old: Namespace | None, new: Namespace | None) -> None:
    if old is not None and new is not None and state.activity.is_acting:
        state.work.reconcile_all(entry.key for entry in state.queue)


def _note_volume(state: State, old: Volume | None, new: Volume | None) -> None:
    if new is not None and new.offers:
        _note_for_fit_rules(state, old, new)
    elif old is not None and old.offers:  # Each member's binding does this, and nobody gains by it.
        state.work.see_room_shrink()


def _note_for_the_queue(state: State, _old: Record | None, _new: Record | None) -> None:
    state.work.reconcile_all(entry.key for entry in state.queue)


def _note_device_claim(state: State, _old: DeviceClaim | None, new: DeviceClaim | None) -> None:
    """What it means for its pods has reached them as a change of their shapes."""
    if new is not None and new.allocation and not new.reserved_for and state.activity.is_acting:
        pods = state.cluster.users_of(new)
        state.work.reconcile_all(key for pod in pods for key in gang_keys(pod))


_BY_KIND: dict[type, Callable[[State, Any, Any], None]] = {
    Pod: _note_pod,
    Group: _note_group,
    Budget: _note_budget,
    Namespace: _note_namespace,
    Node: _note_node,
    Job: _note_job,
    ResourceQuota: _note_quota,
    Readable: _note_for_the_queue,
    PriorityClass: _note_for_the_queue,
    Volume: _note_volume,
    DeviceClaim: _note_device_claim,
}
"""Any other kind matters only as far as a fit rule reads it."""
