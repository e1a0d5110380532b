"""Promises that no longer hold: their room was taken, or their node has changed or gone.

The promise of lowest priority gives way first, and among equals the youngest.
"""

from extender.core.fit.free import Free
from extender.core.fit.situations import Situations
from extender.core.gangs.gang import Gang
from extender.core.placement.level import Level
from extender.core.plans import planning
from extender.core.plans.giving_up import give_up
from extender.core.reservations.precedence import PROMISES, Purpose
from extender.core.reservations.reservation import Reservation
from extender.core.reservations.reservations import Reservations
from extender.core.state.faults import Contained
from extender.core.state.state import State


def resolve(state: State, nodes_changed: bool) -> None:
    reservations, doubted = state.reservations, state.work.take_doubted()
    all_of_them = nodes_changed or (
        reservations.pods(*PROMISES) and _may_be_overbooked(reservations)
    )
    if not (all_of_them or doubted):
        return
    promises = [p for p in reservations.made_for(*PROMISES) if all_of_them or p.holder in doubted]
    for held in sorted(promises, key=lambda each: (each.class_.seniority, -each.age, each.holder)):
        with Contained(state, held.holder):
            _check(state, state.gangs[held.holder], held, nodes_changed)


def _check(state: State, gang: Gang, held: Reservation, nodes_changed: bool) -> None:
    free = state.reservations.free(held.class_.must_fit_beside, absent=[held])
    if held.purpose is Purpose.REPLACEMENT:  # A lost member's claim is freed only after it.
        free = free.without(pod for pod in state.room.terminating.values() if pod.is_stand_in)
    lost, plan = _lost_assignments(held, free), gang.plan
    if held.purpose is Purpose.REPLACEMENT:
        if lost:
            gang.losses.write_off(set(lost))
            state.cancel(gang.key, Purpose.REPLACEMENT)
            state.work.reconcile(gang.key)
    elif plan is not None:
        nodes = (each.node for each in held.assignments.values())
        if nodes_changed and Level.of(plan.terms.topology, nodes).is_broken(state.nodes):
            give_up(state, gang, "its nodes are no longer in one domain")
        elif held.unused and not _unused_is_free(held, free):
            give_up(state, gang, "its minResources is no longer free")
        elif lost and not (all(map(plan.is_open, lost)) and planning.replan(state, gang, plan, {})):
            reason = f"node {held.assignments[lost[0]].node} no longer has room for it"
            # Its own members may have taken more than was counted, and would do so again.
            give_up(state, gang, reason, back_off=plan.unjudged_on is not None)


def _may_be_overbooked(reservations: Reservations) -> bool:
    free = reservations.free(lambda class_: class_.purpose is not Purpose.OVERTAKEN)
    unused = free.unused if reservations.keep_unused(*PROMISES) else ()
    if any(free.slack(each.nodes, resource) < 0 for each in unused for resource in each.amounts):
        return True
    return any(map(free.is_overdrawn_by, reservations.ledgers(*PROMISES)))


def _lost_assignments(held: Reservation, free: Free) -> list[str]:
    assignments, neighbours = held.assignments, free.present.neighbours
    relations = {each.shape.relations for each in assignments.values() if each.shape.relations}
    situations = Situations(neighbours, relations, neighbours.terms.near(assignments.values()))
    shapes = list(map(situations.shape_of, assignments.values()))
    sound = {shape: free.bears(shape) for shape in set(shapes)}
    rows = free.nodes.rows_or_missing(each.node for each in assignments.values()).tolist()
    return [
        uid
        for uid, shape, row in zip(assignments, shapes, rows, strict=True)
        if row < 0 or not sound[shape][row]
    ]


def _unused_is_free(held: Reservation, free: Free) -> bool:
    nodes = held.unused_on.nodes(free)
    return all(free.slack(nodes, resource) >= 0 for resource, _ in held.unused)
