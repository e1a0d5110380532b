"""What a change to the cache puts on the work queue. Nothing is decided here, so it is cheap."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import (
    Budget,
    DeviceClaim,
    DeviceClass,
    Dialect,
    GangQueue,
    Group,
    Job,
    Namespace,
    Node,
    Pod,
    PriorityClass,
    Readable,
    Record,
    ResourceQuota,
    Volume,
)
from extender.core.reconcile.member_changes import LEISURE
from extender.core.reconcile.node_changes import note_for_fit_rules, note_node, note_volume
from extender.core.reconcile.pod_changes import note_pod
from extender.core.reconcile.queues import note_queue
from extender.core.state.state import State


def note(state: State, old: Record | None, new: Record | None) -> None:
    _BY_KIND.get(type(old or new), note_for_fit_rules)(state, old, new)


def _note_group(state: State, old: Group | None, new: Group | None) -> None:
    group = new or old
    assert group is not None
    key = gang_key(group.namespace, group.name)
    state.members.recount(key)
    if not state.activity.is_acting:
        return
    is_admitted = state.settings.volcano_status and group.dialect is Dialect.VOLCANO
    if is_admitted and state.cluster.quotas(group.namespace):
        state.work.recheck_quotas(group.namespace)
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


def _note_quota(state: State, old: ResourceQuota | None, new: ResourceQuota | None) -> None:
    each = new or old
    if each and state.settings.volcano_status and state.activity.is_acting:
        if state.cluster.quotas(each.namespace):
            state.work.recheck_quotas(each.namespace)
        else:
            groups = state.cluster.groups_in(each.namespace, Dialect.VOLCANO)
            state.work.reconcile_all(gang_key(each.namespace, group.name) for group in groups)


def _note_budget(state: State, old: Budget | None, new: Budget | None) -> None:
    if old is not None and new is None:
        state.evictions.forget_budget(old)
    if old is None or new is None or new.allowed >= old.allowed or new.lets_unready_go:
        state.work.see_room_grow()  # It may allow an eviction that it forbade.


def _note_namespace(state: State, old: Namespace | None, new: Namespace | None) -> None:
    if old is not None and new is not None and state.activity.is_acting:
        _note_for_the_queue(state, old, new)


def _note_for_the_queue(state: State, _old: Record | None, _new: Record | None) -> None:
    state.work.reconcile_all(entry.key for entry in state.queue)


def _note_device_class(state: State, old: DeviceClass | None, new: DeviceClass | None) -> None:
    note_for_fit_rules(state, old, new)
    if state.books.are_kept:  # A queue may know its devices by another name now.
        state.work.see_queues_change()


def _note_device_claim(state: State, _old: DeviceClaim | None, new: DeviceClaim | None) -> None:
    """What it means for its pods has reached them as a change of their shapes."""
    if new is not None and new.allocation and not new.reserved_for and state.activity.is_acting:
        pods = state.cluster.users_of(new)
        state.work.reconcile_all(key for pod in pods for key in gang_keys(pod))


_BY_KIND: dict[type, Callable[[State, Any, Any], None]] = {
    Pod: note_pod,
    Group: _note_group,
    Budget: _note_budget,
    Namespace: _note_namespace,
    Node: note_node,
    Job: _note_job,
    ResourceQuota: _note_quota,
    Readable: _note_for_the_queue,
    PriorityClass: _note_for_the_queue,
    GangQueue: note_queue,
    DeviceClass: _note_device_class,
    Volume: note_volume,
    DeviceClaim: _note_device_claim,
}
"""Any other kind matters only as far as a fit rule reads it."""
