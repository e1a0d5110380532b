"""Promises that no longer hold: their room was taken, or their node has changed or gone.

The promise of lowest priority gives way first, and among equals the youngest.
"""

import numpy as np

from extender.core.fit.free import Free
from extender.core.fit.rules import needs
from extender.core.plans import barrier, planning
from extender.core.reservations.precedence import PROMISES, Purpose
from extender.core.reservations.reservations import Reservation
from extender.core.state.state import State


def resolve(state: State, nodes_changed: bool) -> None:
    reservations = state.reservations
    if not (nodes_changed or (reservations.seats(*PROMISES) and _may_be_overbooked(state))):
        return
    promises = reservations.made_for(*PROMISES)
    for held in sorted(promises, key=lambda each: (each.tier.seniority, -each.age, each.holder)):
        lost = _lost_seats(state, held)
        gang = state.gangs[held.holder]
        if held.tier.purpose is Purpose.REPLACEMENT:
            if lost:
                gang.losses = {uid: each for uid, each in gang.losses.items() if uid not in lost}
                state.cancel(gang.key, Purpose.REPLACEMENT)
                state.agenda.reviews.add(gang.key)
        elif gang.plan is not None:
            if nodes_changed and _is_scattered(state, held):
                barrier.give_up(state, gang, "its nodes are no longer in one domain")
            elif held.owed and not _debt_is_covered(state, held):
                barrier.give_up(state, gang, "its minResources is no longer free")
            elif lost and not (
                all(map(gang.plan.is_open, lost)) and planning.replan(state, gang, gang.plan, {})
            ):
                node = held.seats[lost[0]].node
                barrier.give_up(state, gang, f"node {node} no longer has room for it")


def _may_be_overbooked(state: State) -> bool:
    reservations = state.reservations
    free = reservations.free(lambda tier: tier.purpose is not Purpose.OVERTAKEN)
    debts = free.debts if reservations.owes(*PROMISES) else ()
    if any(free.slack(debt.nodes, resource) < 0 for debt in debts for resource in debt.amounts):
        return True
    return any(
        (free[resource][promised > 0] < 0).any()
        for ledger in reservations.ledgers(*PROMISES)
        for resource, promised in ledger.columns.items()
    )


def _view(state: State, held: Reservation) -> Free:
    return state.reservations.free(held.tier.must_fit_beside)


def _lost_seats(state: State, held: Reservation) -> list[str]:
    free, nodes = _view(state, held), state.nodes
    sound = {}
    for shape in {seat.shape for seat in held.seats.values()}:
        has_room = np.all([free[resource] >= 0 for resource, _ in needs(shape)], axis=0)
        sound[shape] = has_room & nodes.allowed(shape.constraints)
    rows = nodes.rows_or_missing(seat.node for seat in held.seats.values()).tolist()
    return [
        uid
        for (uid, seat), row in zip(held.seats.items(), rows, strict=True)
        if row < 0 or not sound[seat.shape][row]
    ]


def _debt_is_covered(state: State, held: Reservation) -> bool:
    free = _view(state, held)
    pool = held.pool.nodes(free)
    return all(free.slack(pool, resource) >= 0 for resource, _ in held.owed)


def _is_scattered(state: State, held: Reservation) -> bool:
    key = state.census(held.holder).topology.required
    found = (state.nodes.get(seat.node) for seat in held.seats.values()) if key else ()
    domains = {node.labels.get(key) for node in found if node is not None}
    return len(domains) > 1 or None in domains
