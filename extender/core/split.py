"""Gangs that are below their minimum with members bound: after a crash, or a member's loss.

A member that Succeeded is not lost.
"""

from extender.core.census import Census
from extender.core.effects import Step
from extender.core.eviction import Budgets, evict
from extender.core.membership import split_key
from extender.core.memory import Gang, Loss
from extender.core.placement import place
from extender.core.queue import Entry
from extender.core.refusals import listed
from extender.core.reservations import Purpose, Reservation, Seat, Tier
from extender.core.state import State

# A gang that is being deleted passes through this state too.
_REPORT_AFTER = 1.0
_RETRY_EVICTION_AFTER = 5.0


def recall_history(gang: Gang, census: Census) -> None:
    """After a restart, the pods that are left tell what happened."""
    gang.finished = len(census.succeeded)
    lost = sorted((*census.failed, *census.terminating), key=lambda pod: pod.created)
    gang.losses = {pod.uid: Loss(pod.name, Seat(pod.node, pod.shape)) for pod in lost if pod.node}


def tend(state: State, gang: Gang, census: Census) -> None:
    if not census.placed:
        gang.finished = 0
    missing = census.missing(census.placed) - gang.finished if census.placed else 0
    _carry_out_sentence(state, gang, census, missing)
    if missing <= 0 or not gang.ours:
        gang.losses, gang.broken_at, gang.broken_reported, gang.blocked_by = {}, None, False, ()
        state.cancel(gang.key, Purpose.REPLACEMENT)
        return
    if gang.broken_at is None:
        gang.broken_at = state.now
    _keep_lost_room(state, gang, census, missing)
    if not gang.broken_reported and _has_come(state, gang, gang.broken_at + _REPORT_AFTER):
        gang.broken_reported = True
        message = (
            f"gang {gang.key}: only {len(census.placed)} of {census.minimum} members are placed"
        )
        state.report(gang.key, Step.SPLIT, message)
    after = state.settings.evict_broken_after
    if after is None or gang.plan is not None or not state.may_evict:
        return
    if _has_come(state, gang, max(gang.broken_at + after, gang.spared_until)):
        gang.spared_until = state.now + _RETRY_EVICTION_AFTER
        state.timers.remind(gang.key, gang.spared_until)
        # A replacement that fits is about to be planned.
        if not (gang.entry and _fits(state, gang.entry)) and Budgets(state).allow(census.placed):
            why = f"gang {gang.key} has been below its minimum for {after:g} s"
            evict(state, gang.key, census.placed, f"Evicted because {why}")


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


def _fits(state: State, entry: Entry) -> bool:
    return place(entry.demand, state.reservations.free_for(state.asker(entry))) is not None


def _has_come(state: State, gang: Gang, time: float) -> bool:
    if state.now < time:
        state.timers.remind(gang.key, time)
    return state.now >= time


def _keep_lost_room(state: State, gang: Gang, census: Census, missing: int) -> None:
    namespace, seats, kept = split_key(gang.key)[0], {}, {}
    for uid, loss in list(gang.losses.items())[-missing:]:
        pod = state.cluster.find(namespace, loss.name, uid)
        if pod is not None and pod.takes_room:  # It keeps its own room while it terminates.
            if not pod.placed:
                kept[uid] = loss
            continue
        loss.until = loss.until or state.now + census.timeout
        if state.nodes.get(loss.seat.node) and not _has_come(state, gang, loss.until):
            kept[uid], seats[uid] = loss, loss.seat
    gang.losses = kept
    if seats and gang.plan is None:
        tier = Tier(Purpose.REPLACEMENT, census.placed[-1].priority)
        age = min(pod.created for pod in census.placed)
        state.reserve(Reservation(gang.key, f"gang {gang.key}", tier, age, seats))
    else:
        state.cancel(gang.key, Purpose.REPLACEMENT)


def _carry_out_sentence(state: State, gang: Gang, census: Census, missing: int) -> None:
    """kube-scheduler evicts on one node only. Once it has, the rest of the gang follows."""
    sentence = gang.sentence
    if sentence is None:
        return
    placed = {pod.uid for pod in census.placed}
    if state.now >= sentence.until or not placed:
        gang.sentence = None
    elif missing > 0 and not placed.issuperset(sentence.victims):
        gang.sentence = None
        rest = [pod for pod in census.placed if pod.uid not in sentence.victims]
        outranked = all(pod.priority < sentence.priority for pod in rest)
        if rest and outranked and state.may_evict and Budgets(state).allow(rest):
            message = f"Evicted with the rest of gang {gang.key} for pod {sentence.preemptor}"
            evict(state, sentence.preemptor, rest, message)
