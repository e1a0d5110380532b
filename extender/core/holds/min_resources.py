"""What a running gang has not yet used of its `minResources` stays reserved for it.

That is at most what it was granted. More is granted only when it is free, in the queue's order.
"""

from collections.abc import Iterable
from math import inf

from msgspec.structs import replace

from extender.core.api.records import Amounts, Pod
from extender.core.fit.shortage import remainder
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.placement.level import Level
from extender.core.placement.node_set import NodeSet, counted_on
from extender.core.queues.queue import Entry
from extender.core.reservations.displacement import Rank, Share, may_displace
from extender.core.reservations.precedence import Purpose, Requester, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.faults import Contained
from extender.core.state.state import State


def keep(state: State, gang: Gang, members: Members) -> None:
    placed, grant = members.placed, gang.grant
    if not (members.resources or grant.amounts or grant.asked_at):  # As with most gangs.
        if placed and gang.summary.is_ours:
            grant.give(())
        else:
            grant.end()
        return
    if not (placed and gang.summary.is_ours):
        grant.end()
    elif grant.amounts is None:
        _recall(state, gang, members)
    had_asked = grant.asked_at
    granted = grant.follow(members.resources, state.now) if grant.amounts is not None else ()
    state.growth.note(gang.key, grant.asked_at is not None)
    if grant.asked_at is not None and had_asked is None:
        state.work.see_room_grow()

    if not granted:
        state.cancel(gang.key, Purpose.MIN_RESOURCES)
        return
    # Or evicting the last executor would have its room reserved again at the driver's priority.
    rank = Rank(gang.run.lowest_priority_with(placed[-1]), Share(state.books.path_of(placed[0])))
    unused = _unused(granted, gang, members, state.reservations.of(gang.key))
    # With a minimum of 1, members come and go, as Spark's executors do. Otherwise each runs once.
    if members.minimum > 1:
        grant.see_unused(_unused(granted, gang, members, ()), state.now)
        unused = grant.kept_of(unused)
        state.timers.remind(gang.key, min((until for until, _ in grant.left), default=inf))
    if not unused:
        state.cancel(gang.key, Purpose.MIN_RESOURCES)
        return
    age = min(pod.created for pod in placed)
    on = _nodes(state, members, granted)
    share = state.charges.share(rank, unused, on.constraints, state.reservations.of(gang.key))
    class_ = ReservationClass(Purpose.MIN_RESOURCES, rank.priority, share=share)
    state.reserve(Reservation(gang.key, gang.title, class_, age, unused=unused, unused_on=on))


def draw(state: State, gang: Gang, member: Pod) -> None:
    """One more member has been bound; this spares a large gang being reconciled for each."""
    if held := state.reservations.get(gang.key, Purpose.MIN_RESOURCES):
        state.reserve(replace(held, unused=remainder(held.unused, [member.shape])))


def grow(state: State, before: Entry | None = None) -> None:
    """Grant what running gangs have added to their `minResources`, if it is ahead of this entry."""
    askers = (_asker(state, state.gangs[key]) for key in state.growth.keys)
    for asker in sorted(askers, key=lambda each: (-each.priority, each.age, each.holder)):
        is_ahead = before is None or (
            not before.underway
            and not may_displace(before, asker)
            and (may_displace(asker, before) or asker.age < before.age)
        )
        if is_ahead:
            with Contained(state, asker.holder):
                gang, members = state.gangs[asker.holder], state.members(asker.holder)
                if members.placed and _is_free(state, gang, members, asker):
                    gang.grant.give(members.resources)
                    keep(state, gang, members)


def _recall(state: State, gang: Gang, members: Members) -> None:
    """After a restart, an edit may have come that was never granted."""
    if not (resources := members.resources):
        gang.grant.give(())
        return
    empty = state.room.empty()
    if members.group and members.group.is_edited:
        is_granted = _is_free(state, gang, members, _asker(state, gang))
    else:
        asker, unused = _asker(state, gang), _unused(resources, gang, members, ())
        nodes = _nodes(state, members, resources).nodes(empty)
        caps = state.charges.limits(asker.share.path, unused, asker.is_charged)
        is_over_limit = caps and any(caps.passed_by(unused, nodes))
        is_granted = not (is_over_limit or empty.lacking(nodes, resources))
    gang.grant.give(resources if is_granted else ())
    if members.split_by and members.minimum > 1:
        gang.grant.doubt_all(state.now + members.timeout)


def _asker(state: State, gang: Gang) -> Requester:
    placed = [pod for pod in state.cluster.pods_of(gang.key) if pod.placed]
    lowest = min(placed, key=lambda pod: (pod.priority, pod.name), default=None)
    rank, age = state.rank_of(lowest) if lowest else Rank(0), int(gang.grant.asked_at or state.now)
    return Requester(gang.key, rank.priority, age, is_gang=True, share=rank.share)


def _is_free(state: State, gang: Gang, members: Members, asker: Requester) -> bool:
    own = state.reservations.get(gang.key, Purpose.MIN_RESOURCES)
    free = state.reservations.free(lambda each: each.deters(asker), [own] if own else [])
    unused = _unused(members.resources, gang, members, state.reservations.of(gang.key))
    free.cap(state.charges.limits(asker.share.path, unused, asker.is_charged, [own] if own else []))
    return not free.lacking(_nodes(state, members, members.resources).nodes(free), unused)


def _nodes(state: State, members: Members, amounts: Amounts) -> NodeSet:
    constraints = dict.fromkeys(
        pod.shape.constraints for pod in (*members.placed, *members.pending)
    )
    level = Level.of(members.topology)
    domains = (level.domain_at(state.nodes.get(pod.node)) for pod in members.placed)
    domain = next(filter(None, domains), None) if level.required else None
    return counted_on(tuple(constraints), amounts, domain, state.room.empty())


def _unused(
    amounts: Amounts, gang: Gang, members: Members, reserved: Iterable[Reservation]
) -> Amounts:
    shapes = [pod.shape for pod in members.pods if pod.takes_room]
    shapes += [each.shape for held in reserved for each in held.assignments.values()]
    if members.minimum > 1:
        shapes += [pod.shape for pod in members.succeeded if pod.uid in gang.run.succeeded]
    return remainder(amounts, shapes)
