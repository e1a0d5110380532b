"""A pod that comes or goes may let a gang fit, or break a plan, far from its own node."""

from collections.abc import Collection, Sequence

from extender.core.api.records import Pod, PodTerm
from extender.core.fit import rules
from extender.core.fit.terms import Namespaces, anti_affinity
from extender.core.placement.demand import Demand
from extender.core.plans import leaning
from extender.core.reservations.precedence import PLANS, PROMISES
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.state.state import State


def note_pod(state: State, pod: Pod, has_left: bool) -> None:
    """It has begun or ceased to take room."""
    if pod.is_stand_in:
        return
    reservations, terms = state.reservations, anti_affinity(pod.shape)
    may_be_missed = has_left and any(map(reservations.count, PLANS))
    if state.queue.has_ties or reservations.has_terms or (terms and reservations) or may_be_missed:
        state.work.meet(Assignment.of(pod, pod.node))
    if terms:
        state.see_terms(terms)


def follow(state: State, met: Sequence[Assignment]) -> None:
    namespaces = state.room.neighbours.namespaces
    heads = state.queue.heads() if state.queue.has_ties else ()
    state.queue.try_again(each.key for each in heads if _bear_on(met, each.demand, namespaces))
    theirs = {term for pod in met for term in anti_affinity(pod.shape)}
    for held in state.reservations.made_for(*PROMISES):
        if _may_clash(met, theirs, held, state) or leaning.must_be_near(state, held, met):
            state.work.doubt(held.holder)


def note_plan(state: State, held: Reservation) -> None:
    """Planning counts its members from now on, and a gang may be waiting for just these."""
    planned = held.assignments.values()
    state.queue.try_again(
        each.key
        for each in (state.queue.heads() if state.queue.has_ties else ())
        if leaning.on(state, (pod_set.shape for pod_set in each.demand.pod_sets), planned)
    )


def _bear_on(met: Sequence[Assignment], demand: Demand, namespaces: Namespaces) -> bool:
    queries = {tie.query for each in demand.pod_sets for tie in rules.ties(each.shape)}
    return any(query.includes(pod, namespaces) for query in queries for pod in met)


def _may_clash(
    met: Sequence[Assignment], theirs: Collection[PodTerm], held: Reservation, state: State
) -> bool:
    neighbours = state.room.neighbours
    return any(neighbours.selected(term, met) for term in state.reservations.terms_of(held)) or any(
        neighbours.selected(term, held.assignments.values()) for term in theirs
    )
