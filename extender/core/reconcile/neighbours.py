"""A pod that comes or goes may let a gang fit, or break a plan, far from its own node."""

from collections.abc import Sequence

from extender.core.api.records import Pod
from extender.core.fit import rules
from extender.core.fit.terms import Namespaces, anti_affinity
from extender.core.placement.demand import Demand
from extender.core.reservations.precedence import PROMISES
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.state.state import State


def note_pod(state: State, pod: Pod) -> None:
    """It has begun or ceased to take room."""
    reservations, terms = state.reservations, anti_affinity(pod.shape)
    if state.queue.has_ties or reservations.has_terms or (terms and reservations):
        state.work.meet(Assignment.of(pod, pod.node))
    if terms:
        state.see_terms(terms)


def follow(state: State, met: Sequence[Assignment]) -> None:
    namespaces = state.room.neighbours.namespaces
    heads = state.queue.heads() if state.queue.has_ties else ()
    state.queue.try_again(each.key for each in heads if _bear_on(met, each.demand, namespaces))
    for held in state.reservations.made_for(*PROMISES):
        if _may_clash(met, held, state):
            state.work.doubt(held.holder)


def _bear_on(met: Sequence[Assignment], demand: Demand, namespaces: Namespaces) -> bool:
    queries = {tie.query for each in demand.pod_sets for tie in rules.ties(each.shape)}
    return any(query.includes(pod, namespaces) for query in queries for pod in met)


def _may_clash(met: Sequence[Assignment], held: Reservation, state: State) -> bool:
    neighbours = state.room.neighbours
    theirs = {term for pod in met for term in anti_affinity(pod.shape)}
    return any(neighbours.selected(term, met) for term in state.reservations.terms_of(held)) or any(
        neighbours.selected(term, held.assignments.values()) for term in theirs
    )
