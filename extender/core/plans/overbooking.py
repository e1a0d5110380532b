"""Promises that no longer hold: their room was taken, or their node has changed or gone.

The promise of lowest priority gives way first, and among equals the youngest.
"""

import numpy as np

from extender.core.api.records import Shape
from extender.core.fit.free import Free
from extender.core.fit.rules.pod_affinity import PodAffinity
from extender.core.fit.situations import Situations
from extender.core.gangs.gang import Gang
from extender.core.gangs.plan import Plan
from extender.core.plans import planning
from extender.core.plans.giving_up import give_up
from extender.core.reservations.precedence import PLANS, PROMISES, Purpose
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
            _check(state, state.gangs[held.holder], held, nodes_changed, held.holder in doubted)


def awaiting_in_doubt(state: State) -> list[str]:
    """Those whose room is yet to come free, and may have been taken.

    Thousands may be reclaiming at once, so in teams' queues only if some room is not there.
    """
    reservations, purposes = state.reservations, [Purpose.OVERTAKEN]
    if reservations.count(Purpose.PREEMPTION) and _may_be_taken(state):
        purposes.append(Purpose.PREEMPTION)
    return [each.holder for each in reservations.made_for(*purposes)]


def _may_be_taken(state: State) -> bool:
    reservations = state.reservations
    classes = reservations.classes(lambda class_: class_.purpose is Purpose.PREEMPTION)
    if state.queue.has_ties or reservations.has_unused or not all(c.share.path for c in classes):
        return True
    now = reservations.free(lambda class_: class_.purpose is not Purpose.OVERTAKEN)
    then = state.room.without_terminating(now, but=())
    return any(map(then.is_overdrawn_by, reservations.ledgers(Purpose.PREEMPTION)))


def _check(
    state: State, gang: Gang, held: Reservation, nodes_changed: bool, is_doubted: bool
) -> None:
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
        if nodes_changed and _has_left_its_domains(state, held):
            give_up(state, gang, "its nodes are no longer in one domain")
        elif held.unused and not _unused_is_free(held, free):
            give_up(state, gang, "its minResources is no longer free")
        elif lost and not (all(map(plan.is_open, lost)) and planning.replan(state, gang, plan, {})):
            reason = f"node {held.assignments[lost[0]].node} no longer has room for it"
            # Its own members may have taken more than was counted, and would do so again.
            give_up(state, gang, reason, back_off=plan.unjudged_on is not None)
        elif not lost and (nodes_changed or is_doubted):
            _follow_affinity(state, gang, plan, held)


def _follow_affinity(state: State, gang: Gang, plan: Plan, held: Reservation) -> None:
    if _is_stranded(state, plan, held) and not planning.replan(state, gang, plan, {}):
        give_up(state, gang, "a pod that it must be near has gone")


def _is_stranded(state: State, plan: Plan, held: Reservation) -> bool:
    """Whether pod affinity would stop an open member in its turn. The others have passed it."""
    assignments = held.assignments
    relations = {each.shape.relations for each in assignments.values() if each.shape.relations}
    if not any(each.affinity for each in relations):
        return False
    situations = Situations(state.room.neighbours, relations, ())
    turns: dict[tuple[bool, int], dict[Shape, list[str]]] = {}
    for uid, each in assignments.items():
        alike = turns.setdefault((plan.is_open(uid), each.turn), {})
        alike.setdefault(situations.shape_of(each), []).append(each.node)
    free = state.reservations.free(lambda class_: class_.purpose in PLANS, absent=[held])
    for (is_open, _), alike in sorted(turns.items()):
        for shape, nodes in alike.items():
            # With nobody left to be near, the first sets the place for the rest.
            for rows in filter(len, np.split(free.nodes.rows(nodes), [1])):
                gates = PodAffinity().gates(shape, free) if is_open else ()
                if any(gate.nodes[rows].any() for gate in gates):
                    return True
                free.add(shape, rows)
    return False


def _has_left_its_domains(state: State, held: Reservation) -> bool:
    members = state.members(held.holder)
    if (network := state.members.network(members)) is None:
        return False
    planned = planning.as_planned(members, held)
    if any(network.part_of(pod) != held.assignments[pod.uid].part for pod, _ in planned):
        return True
    return any(each.is_broken(state.nodes) for each in network.levels(planned).values())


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
