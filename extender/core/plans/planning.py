"""Placing a gang beside the reservations of others, and reserving what it gets."""

from collections.abc import Mapping, Sequence

from extender.core.api.settings import Placement, Settings
from extender.core.fit.situations import Situations
from extender.core.gangs.gang import Gang
from extender.core.gangs.plan import Plan
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.place import place
from extender.core.placement.strategy import PACK, SPREAD, Strategy
from extender.core.plans import roster
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Requester, ReservationClass
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.reservations.reservations import Reservations
from extender.core.state.state import State


def strategy(settings: Settings, gang: Gang, has_unjudged: bool) -> Strategy:
    # A plan that failed on what the model cannot see would fail again if made the same way.
    vary = gang.backoff.failures % 2 == 1 and has_unjudged
    return SPREAD if (settings.placement is Placement.SPREAD) != vary else PACK


def lay_out(
    reservations: Reservations,
    demand: Demand,
    requester: Requester,
    lifting: Sequence[Reservation],
    wanted: Strategy,
) -> Layout | None:
    """Place the demand, taking room from plans that it may displace only if it must."""
    layout = place(demand, reservations.free(lambda c: c.keeps_out(requester), lifting), wanted)
    if layout and reservations.classes(
        lambda c: c.deters(requester) and not c.keeps_out(requester)
    ):
        politely = reservations.free(lambda c: c.deters(requester), lifting)
        return place(demand, politely, wanted) or layout
    return layout


def reserve(
    state: State, gang: Gang, class_: ReservationClass, entry: Entry, layout: Layout
) -> Reservation:
    """For the gang's members as laid out, and for the rest of its `minResources`."""
    members = state.members(gang.key)
    # By the terms that the entry was made with, so that the members fall into the same pod sets.
    situations = Situations(state.room.neighbours, members.relations, entry.demand.repelling)
    needed = roster.of_minimum(members, situations, gang.lessons)
    assignments = needed.assignments(state.nodes, layout)
    unused = needed.demand.unused(layout, state.room.empty())
    reservation = Reservation(gang.key, f"gang {gang.key}", class_, entry.age, assignments, *unused)
    state.reserve(reservation)
    return reservation


def replan(state: State, gang: Gang, plan: Plan, only_on: Mapping[str, Sequence[str]]) -> bool:
    """Place the open members anew, some of them on given nodes. On failure nothing changes."""
    held = state.planned(plan)
    movable = {uid: each for uid, each in held.assignments.items() if plan.is_open(uid)}
    ruled_out = gang.lessons.by_member()
    for uid, nodes in only_on.items():
        ruled_out[uid] = tuple(sorted(set(state.nodes.names).difference(nodes)))
    anchors = (each.node for uid, each in held.assignments.items() if uid not in movable)
    members = state.members(gang.key)
    situations = members.situations(state.room.neighbours)
    needed = roster.of_each(members, situations, movable, ruled_out, anchors)
    wanted = strategy(state.settings, gang, bool(needed.demand.unjudged))
    layout = lay_out(
        state.reservations, needed.demand, plan.requester, [held.only(movable)], wanted
    )
    if layout is None:
        return False
    move(state, plan, needed.assignments(state.nodes, layout))
    state.work.see_room_shrink()
    return True


def move(state: State, plan: Plan, assignments: Mapping[str, Assignment]) -> None:
    held = state.planned(plan)
    for uid, new in assignments.items():
        old = held.assignments[uid]
        if old.node != new.node:
            state.see_leave(old.node, old.shape)
            for each in (old, new) if state.queue.has_ties else ():
                state.work.meet(each)
        elif old.shape != new.shape:
            state.work.see_pod_leave(old.node)
    state.reservations.move(held, assignments)
