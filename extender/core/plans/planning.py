"""Placing a gang beside the reservations of others, and reserving what it gets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from extender.core.api.records import Pod
from extender.core.api.settings import Placement, Settings
from extender.core.fit.free import Free
from extender.core.fit.situations import Situations
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.plan import Plan
from extender.core.placement.demand import Demand, Layout
from extender.core.placement.place import GaveUp, place, try_to_place
from extender.core.placement.strategy import PACK, SPREAD, Strategy
from extender.core.placement.totals import most_taken
from extender.core.plans import extra_slices, leaning, roster
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Requester, ReservationClass
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.state.state import Seeker, State


def usual_strategy(settings: Settings) -> Strategy:
    return SPREAD if settings.placement is Placement.SPREAD else PACK


def strategy(state: State, gang: Gang, has_unjudged: bool) -> Strategy:
    # A plan that failed on what the model cannot see would fail again if made the same way.
    vary = gang.backoff.failures % 2 == 1 and has_unjudged
    usual = SPREAD if (state.settings.placement is Placement.SPREAD) != vary else PACK
    denied = gang.backoff.denied_on
    return replace(usual, last=state.nodes.named(denied)) if denied else usual


def lay_out(
    state: State,
    demand: Demand,
    requester: Requester,
    lifting: Sequence[Reservation],
    wanted: Strategy,
) -> Layout | GaveUp | None:
    """Place the demand, taking room from plans that it may displace only if it must."""
    layout = try_to_place(demand, view(state, demand, requester, lifting), wanted)
    if layout and state.reservations.classes(
        lambda c: c.deters(requester) and not c.keeps_out(requester)
    ):
        politely = view(state, demand, requester, lifting, is_polite=True)
        return place(demand, politely, wanted) or layout
    return layout


def view(
    state: State,
    demand: Demand,
    requester: Requester,
    lifting: Sequence[Reservation],
    is_polite: bool = False,
) -> Free:
    counts = ReservationClass.deters if is_polite else ReservationClass.keeps_out
    free = state.reservations.free(lambda class_: counts(class_, requester), lifting)
    if path := requester.share.path:
        free.cap(state.charges.limits(path, most_taken(demand), requester.is_charged, lifting))
    return free


def reserve(
    state: State, gang: Gang, class_: ReservationClass, entry: Entry, layout: Layout
) -> Reservation:
    """For the gang's members as laid out, and for the rest of its `minResources`."""
    members = state.members(gang.key)
    # By the terms that the entry was made with, so that the members fall into the same pod sets.
    situations = Situations(state.room.neighbours, members.relations, entry.demand.repelling)
    needed = roster.of_minimum(state, gang, members, situations)
    assignments = needed.assignments(state.nodes, layout)
    unused = needed.demand.unused(layout, state.room.empty())
    reservation = Reservation(gang.key, gang.title, class_, entry.age, assignments, *unused)
    state.reserve(reservation)
    return reservation


def reserve_for(
    state: State, seeker: Seeker, class_: ReservationClass, entry: Entry, layout: Layout
) -> None:
    if isinstance(seeker, Gang):
        reserve(state, seeker, class_, entry, layout)
        return
    for pod in state.waiting_for(entry):
        pods = extra_slices.starting_with(state, pod) or [pod]
        state.reserve(Reservation.for_pods(pods, class_, state.nodes.names_at(layout[0])))


def as_planned(members: Members, held: Reservation) -> list[tuple[Pod, str]]:
    waiting = members.waiting_by_uid
    return [(waiting[uid], each.node) for uid, each in held.assignments.items() if uid in waiting]


def replan(state: State, gang: Gang, plan: Plan, only_on: Mapping[str, Sequence[str]]) -> bool:
    """Place the open members anew, some of them on given nodes. On failure nothing changes."""
    held = state.planned(plan)
    movable = {uid: each for uid, each in held.assignments.items() if plan.is_open(uid)}
    ruled_out = gang.lessons.by_member()
    for uid, nodes in only_on.items():
        ruled_out[uid] = tuple(sorted(set(state.nodes.names).difference(nodes)))
    members = state.members(gang.key)
    staying = [each for each in as_planned(members, held) if each[0].uid not in movable]
    needed = roster.of_each(state, members, movable, ruled_out, staying)
    wanted = strategy(state, gang, bool(needed.demand.unjudged))
    layout = lay_out(state, needed.demand, plan.requester, [held.only(movable)], wanted)
    if not isinstance(layout, list):
        return False
    move(state, plan, needed.assignments(state.nodes, layout))
    state.work.see_room_shrink()
    return True


def move(state: State, plan: Plan, assignments: Mapping[str, Assignment]) -> None:
    held, left = state.planned(plan), []
    for uid, new in assignments.items():
        old = held.assignments[uid]
        if old.node != new.node:
            left.append(old)
            state.see_leave(old.node, old.shape)
            for each in (old, new) if state.queue.has_ties else ():
                state.work.meet(each)
        elif old.shape != new.shape:
            state.work.see_pod_leave(old.node)
    if left:
        leaning.see_leave(state, held, left)
    state.reservations.move(held, assignments)
