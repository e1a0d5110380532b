"""Gangs that are below their minimum with members bound: after a crash, or a member's loss.

A member that Succeeded is not lost.
"""

from extender.core.api.effects import Step
from extender.core.api.naming import split_key
from extender.core.gangs.members import Census
from extender.core.gangs.refusals import listed
from extender.core.placement.place import place
from extender.core.preemption import cascade as sentences
from extender.core.preemption.eviction import evict
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, Tier
from extender.core.reservations.reservations import Reservation, Seat
from extender.core.state.memory import Gang, Loss
from extender.core.state.state import State

# A gang that is being deleted passes through this state too.
_REPORT_AFTER = 1.0


def recall_history(gang: Gang, census: Census) -> None:
    """After a restart, the pods that are left and the PodGroup's status tell what happened."""
    lost = sorted((*census.failed, *census.terminating), key=lambda pod: pod.created)
    gang.losses = {pod.uid: Loss(pod.name, Seat(pod.node, pod.shape)) for pod in lost if pod.node}
    if census.group and census.group.status.phase in ("Scheduling", "Running"):
        deleted = census.group.status.succeeded - len(census.succeeded)
        gang.finished = {f"deleted-{each}" for each in range(min(deleted, census.minimum))}


def count_finished(gang: Gang, census: Census) -> None:
    if census.placed:
        gang.finished.update(pod.uid for pod in census.succeeded_in_this_run())
        if len(gang.finished) > len(census.pods) + census.minimum:  # A Job of endless completions.
            deleted = sorted(gang.finished.difference(pod.uid for pod in census.pods))
            gang.finished.difference_update(deleted[census.minimum :])
    elif census.pending or not census.pods:
        gang.finished, gang.whole_with, gang.lowest_priority = set(), None, None


def tend(state: State, gang: Gang, census: Census) -> None:
    missing = census.missing(census.placed) - len(gang.finished) if census.placed else 0
    sentences.carry_out(state, gang, census, is_broken=missing > 0)
    if missing <= 0 or not gang.ours:
        gang.losses, gang.broken_at, gang.broken_reported, gang.blocked_by = {}, None, False, ()
        gang.whole_with = census.minimum if census.placed else None
        state.cancel(gang.key, Purpose.REPLACEMENT)
        return
    if gang.broken_at is None:
        gang.broken_at = state.now
    _keep_lost_room(state, gang, census, missing)
    if not gang.broken_reported and state.has_come(gang.key, gang.broken_at + _REPORT_AFTER):
        gang.broken_reported = True
        placed = f"{len(census.placed)} of {census.minimum} members"
        state.report(gang.key, Step.SPLIT, f"gang {gang.key}: only {placed} are placed")
    after = state.settings.evict_broken_after
    if after is not None and state.has_come(gang.key, gang.broken_at + after):
        _evict_rest(state, gang, census, after)


def report_deadlock(state: State, gang: Gang, entry: Entry) -> None:
    """Name the other split gangs if it is their members that keep this one from completing."""
    rivals = []
    for other in state.line:
        if not other.split:
            break
        if other.key != gang.key:
            rivals.append(other.key)
    members = [pod for key in rivals for pod in state.census(key).placed]
    free = state.reservations.free_for(state.asker(entry)).without(members)
    layout = place(entry.demand, free) if rivals else None
    nodes = {node for rows in layout or () for node in state.nodes.names_at(rows)}
    blockers = tuple(
        key for key in rivals if any(pod.node in nodes for pod in state.census(key).placed)
    )
    if blockers and blockers != gang.blocked_by:
        message = (
            f"gang {gang.key} is split and needs room that split gang {listed(blockers)} holds; "
            "delete the pods of one of them"
        )
        state.report(gang.key, Step.DEADLOCKED, message)
    gang.blocked_by = blockers


def _keep_lost_room(state: State, gang: Gang, census: Census, missing: int) -> None:
    namespace, seats, kept = split_key(gang.key)[0], {}, {}
    for uid, loss in list(gang.losses.items())[-missing:]:
        pod = state.cluster.find(namespace, loss.name, uid)
        if pod is not None and pod.takes_room:  # It keeps its own room while it terminates.
            if not pod.placed:
                kept[uid] = loss
            continue
        loss.until = loss.until or state.now + census.timeout
        if state.nodes.get(loss.seat.node) and not state.has_come(gang.key, loss.until):
            kept[uid], seats[uid] = loss, loss.seat
    gang.losses = kept
    if seats and gang.plan is None:
        tier = Tier(Purpose.REPLACEMENT, census.placed[-1].priority)
        age = min(pod.created for pod in census.placed)
        state.reserve(Reservation(gang.key, f"gang {gang.key}", tier, age, seats))
    else:
        state.cancel(gang.key, Purpose.REPLACEMENT)


def _evict_rest(state: State, gang: Gang, census: Census, after: float) -> None:
    """So that its controller can start it again."""
    has = len(census.placed) + len(gang.finished)
    was_raised = gang.whole_with is not None and gang.whole_with <= has < census.minimum
    if was_raised or gang.plan or not state.may_evict:
        return
    if sentences.may_evict_rest(state, gang, census.placed):
        entry = gang.entry
        if not (entry and place(entry.demand, state.reservations.free_for(state.asker(entry)))):
            why = f"gang {gang.key} has been below its minimum for {after:g} s"
            evict(state, gang.key, census.placed, f"Evicted because {why}")
