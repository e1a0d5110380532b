"""Whether members count on other pods for their affinity or spread."""

from collections.abc import Collection, Iterable

from extender.core.api.records import Shape
from extender.core.fit.queries import Query
from extender.core.fit.rules import ties
from extender.core.reservations.precedence import PLANS
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.state.state import State


def on(state: State, shapes: Iterable[Shape], pods: Collection[Assignment]) -> bool:
    return any(state.room.neighbours.among(query, pods) for query in _queries(shapes))


def must_be_near(state: State, held: Reservation, pods: Collection[Assignment]) -> bool:
    """Whether one of the plan's members has an affinity to one of these pods."""
    shapes = {each.shape for each in held.assignments.values() if each.shape.relations}
    wishes = (query for query in _queries(shapes) if query.is_wanted)
    return held.purpose in PLANS and any(state.room.neighbours.among(q, pods) for q in wishes)


def see_leave(state: State, held: Reservation, pods: Collection[Assignment]) -> None:
    """These members will not be where they were planned, and another plan may count on that."""
    for other in state.reservations.made_for(*PLANS):
        if other is not held and must_be_near(state, other, pods):
            state.work.doubt(other.holder)


def on_a_plan(state: State, shapes: Iterable[Shape], but: str = "") -> bool:
    """Planning counts planned members, but they are not there yet and may never be bound."""
    return any(
        state.room.neighbours.among(query, held.assignments.values())
        for query in _queries(shapes)
        for held in state.reservations.made_for(*PLANS)
        if held.holder != but
    )


def on_pods_bound_since(state: State, shapes: Iterable[Shape], since: float) -> bool:
    counted = (pod for query in _queries(shapes) for pod in state.room.neighbours.pods(query))
    return any(pod.created + pod.waited >= int(since) for pod in map(state.cluster.latest, counted))


def _queries(shapes: Iterable[Shape]) -> set[Query]:
    return {tie.query for shape in shapes for tie in ties(shape) if tie.has_order}
