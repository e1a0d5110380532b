"""Split gangs: keeping the room of lost members, reporting them, and evicting the rest."""

from itertools import takewhile

from msgspec.structs import replace

from extender.core.api.effects import Step
from extender.core.api.naming import split_key
from extender.core.api.records import Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.refusals import listed
from extender.core.placement.place import place
from extender.core.preemption import cascade
from extender.core.preemption.eviction import evict
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State

# A gang that is being deleted is split for a moment too.
_REPORT_AFTER = 1.0


def tend(state: State, gang: Gang, members: Members) -> None:
    missing = gang.run.split_by(members)
    if not (missing and gang.summary.is_ours):
        gang.losses.see_whole()
        gang.run.see_whole(members)
        state.cancel(gang.key, Purpose.REPLACEMENT)
        return
    since = gang.losses.see_split(state.now)
    _keep_lost_room(state, gang, members, missing)
    if not gang.losses.is_reported and state.has_come(gang.key, since + _REPORT_AFTER):
        gang.losses.note_reported()
        placed = f"{len(members.placed)} of {members.minimum} members"
        state.report(gang.key, Step.SPLIT, f"gang {gang.key}: only {placed} are placed")
    after = state.settings.evict_broken_after
    if after is not None and state.has_come(gang.key, since + after):
        _evict_rest(state, gang, members, after)


def report_deadlock(state: State, gang: Gang, entry: Entry) -> None:
    """Name the other gangs if it is their bound members that keep this one from completing."""
    underway = takewhile(lambda other: other.underway, state.queue)
    rivals = {e.key: state.members(e.key).placed for e in underway if e.key != gang.key}
    free = state.reservations.free_for(state.requester(entry))
    without_them = free.without(pod for placed in rivals.values() for pod in placed)
    layout = place(entry.demand, without_them) if rivals else None
    nodes = {node for rows in layout or () for node in state.nodes.names_at(rows)}
    blockers = tuple(key for key, placed in rivals.items() if any(p.node in nodes for p in placed))
    if blockers and blockers != gang.losses.blocked_by:
        message = (
            f"gang {gang.key} is split and needs room that split gang {listed(blockers)} holds; "
            "delete the pods of one of them"
        )
        state.report(gang.key, Step.DEADLOCKED, message)
    gang.losses.see_blockers(blockers)


def _keep_lost_room(state: State, gang: Gang, members: Members, missing: int) -> None:
    namespace, assignments, kept = split_key(gang.key)[0], {}, {}
    for uid, loss in list(gang.losses.lost.items())[-missing:]:
        pod = state.cluster.find(Ref(namespace, loss.name, uid))
        if pod is not None and pod.takes_room:  # It keeps its own room while it terminates.
            if not pod.placed:
                kept[uid] = loss
            continue
        until = loss.until or state.now + members.timeout
        if state.nodes.get(loss.assignment.node) and not state.has_come(gang.key, until):
            kept[uid], assignments[uid] = replace(loss, until=until), loss.assignment
    gang.losses.keep(kept)
    if assignments and gang.plan is None:
        class_ = ReservationClass(Purpose.REPLACEMENT, members.placed[-1].priority)
        age = min(pod.created for pod in members.placed)
        state.reserve(Reservation(gang.key, f"gang {gang.key}", class_, age, assignments))
    else:
        state.cancel(gang.key, Purpose.REPLACEMENT)


def _evict_rest(state: State, gang: Gang, members: Members, after: float) -> None:
    """So that its controller can start it again."""
    if gang.run.had_minimum_raised(members) or gang.plan or not state.may_evict:
        return
    if cascade.may_evict_rest(state, gang, members.placed):
        entry = state.queue.get(gang.key)
        if not (entry and place(entry.demand, state.reservations.free_for(state.requester(entry)))):
            why = f"gang {gang.key} has been below its minimum for {after:g} s"
            evict(state, gang.key, members.placed, f"Evicted because {why}")
