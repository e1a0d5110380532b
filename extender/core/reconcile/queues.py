"""What follows from a change to the teams' queues, or to what one of them uses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from extender.core.api.effects import WriteQueueStatus
from extender.core.api.records import Amounts, GangQueue, QueueSource, QueueStatus, Ref, Tenant
from extender.core.gangs.gang import Gang
from extender.core.gangs.refusal import Cause
from extender.core.holds import nominations, scale_up
from extender.core.queues.fair_order import beyond_guarantee
from extender.core.reconcile import waiting_pods
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import REVIEW, State
from extender.core.state.work_queue import ANY_NODE
from extender.core.tenancy.books import have_other_terms
from extender.core.tenancy.overcommitment import overcommitment
from extender.core.tenancy.tree import Branch, Path

_PAUSE, _SECONDS_AN_ENTRY = 2.0, 0.001
"""Between two reviews of one queue, each of which may be a write."""
_BY_QUEUES = frozenset({Cause.WRONG_QUEUE, Cause.INVALID})
_STEPS_A_QUEUE, _STEPS_A_REVIEW = 25, 50


def note_queue(state: State, old: GangQueue | None, new: GangQueue | None) -> None:
    if have_other_terms(old, new):
        state.work.see_queues_change()


def follow_terms(state: State) -> None:
    """Only work whose queue is now another is reconciled, since all of it would take seconds."""
    tree, work = state.books.tree, state.work
    state.meter.spend(_STEPS_A_QUEUE * len(tree) + len(state.queue))
    keys = {each.key for each in tree.branches} if tree else set()
    state.history.keep_only(keys)
    state.queue_notes.keep_only(keys, {each.record.uid for each in tree})
    for branch in tree:
        if status := state.cluster.latest_queue(branch.record).status:
            state.history.recall(branch.key, status.past)
    state.books.see_all_change()
    work.review_queues(keys)
    work.see_room_grow()
    work.reconcile_all(_entries_to_renew(state))
    holders = state.reservations.by_holder
    for gang in state.gangs.values():
        is_growing = gang.summary.placed and gang.summary.pending
        if is_growing or gang.key in holders or _may_have_a_queue_now(gang):
            work.reconcile(gang.key)
    for pod in sorted([p for p in state.cluster.unbound if not p.memberships], key=lambda p: p.uid):
        if pod.pending and not state.queue.get(pod.uid):
            waiting_pods.note(state, pod)
        if state.reservations.get(pod.uid, Purpose.NOMINATION):
            nominations.follow(state, pod)


def _entries_to_renew(state: State) -> Iterator[str]:
    tree, by_tenant = state.books.tree, defaultdict[tuple[Tenant, Path], list[str]](list)
    for entry in state.queue:
        by_tenant[entry.tenant, entry.share.path].append(entry.key)
    for (tenant, path), keys in by_tenant.items():
        lane = tree.of_tenant(tenant)
        if lane.path != path or tree.objection_to(tenant):
            yield from keys
        elif not lane.limited:
            yield from (key for key in keys if state.seeker(key).search.is_beyond_limit)


def _may_have_a_queue_now(gang: Gang) -> bool:
    refusal = gang.standing.refusal
    return refusal is not None and refusal.cause in _BY_QUEUES


def review(state: State, key: str) -> None:
    branch = state.books.tree.get(key)
    if branch is None or not state.books.are_kept:
        return
    state.meter.spend(_STEPS_A_QUEUE)
    use, before = state.charges.use(branch, branch.whole), dict(state.history.of(key).since)
    beyond = beyond_guarantee(branch, use)
    if state.history.see(key, beyond, state.now, state.settings.usage_half_life):
        state.books.see_change((key,))
        if key and state.queue and any(amount > before.get(name, 0) for name, amount in beyond):
            state.work.see_pod_leave(ANY_NODE)  # It may have enough to give back now.
    pause = _PAUSE + state.queue.waiting[key] * _SECONDS_AN_ENTRY
    last = state.queue_notes.reviewed_at.get(key)
    if not key or (last is not None and not state.has_come(REVIEW + key, last + pause)):
        return
    state.meter.spend(_STEPS_A_REVIEW)
    state.queue_notes.note_reviewed(key, state.now)
    scale_up.review(state, branch)
    if branch.limited:
        state.work.review_queues(
            each.key for each in branch.children if state.queue.waiting[each.key]
        )
    record = state.cluster.latest_queue(branch.record)
    if record.source is QueueSource.GANG_QUEUE and state.activity.is_active:
        status = status_of(state, branch, use)
        if state.queue_notes.take_news(record.uid, status, record.status):
            state.emit(WriteQueueStatus(Ref("", record.name, record.uid), status))


def status_of(state: State, branch: Branch, use: Mapping[str, int]) -> QueueStatus:
    return QueueStatus(
        tuple(sorted(each for each in use.items() if each[1])),
        borrowed(branch, use),
        state.queue.waiting[branch.key],
        state.history.of(branch.key),
        branch.fault,
        overcommitment(state.books.tree, branch, state.room),
    )


def borrowed(branch: Branch, use: Mapping[str, int]) -> Amounts:
    """Beyond its guarantee, of what it or any other queue is guaranteed or limited in."""
    more = (
        (name, use.get(name, 0) - branch.deserved.get(name, 0)) for name in sorted(branch.governed)
    )
    return tuple(each for each in more if each[1] > 0)
