"""What a running gang has not yet used of its `minResources` stays reserved for it."""

from collections.abc import Iterable

from msgspec.structs import replace

from extender.core.api.records import Amounts, Pod
from extender.core.fit.shortage import remainder
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.run import Run
from extender.core.placement.level import Level
from extender.core.placement.node_set import counted_on
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State


def keep(state: State, gang: Gang, members: Members) -> None:
    placed = members.placed
    if not (members.resources and placed and gang.summary.is_ours):
        state.cancel(gang.key, Purpose.MIN_RESOURCES)
        return
    # Or evicting the last executor would have its room reserved again at the driver's priority.
    class_ = ReservationClass(Purpose.MIN_RESOURCES, gang.run.lowest_priority_with(placed[-1]))
    unused = _unused(members, gang.run, state.reservations.of(gang.key))
    if not unused:
        state.cancel(gang.key, Purpose.MIN_RESOURCES)
        return
    constraints = dict.fromkeys(pod.shape.constraints for pod in (*placed, *members.pending))
    domain = Level.of(members.topology).domain_at(state.nodes.get(placed[0].node))
    on = counted_on(tuple(constraints), members.resources, domain, state.room.empty())
    title, age = f"gang {gang.key}", min(pod.created for pod in placed)
    state.reserve(Reservation(gang.key, title, class_, age, unused=unused, unused_on=on))


def draw(state: State, gang: Gang, member: Pod) -> None:
    """One more member has been bound; this spares a large gang being reconciled for each."""
    if held := state.reservations.get(gang.key, Purpose.MIN_RESOURCES):
        state.reserve(replace(held, unused=remainder(held.unused, [member.shape])))


def _unused(members: Members, run: Run, reserved: Iterable[Reservation]) -> Amounts:
    shapes = [pod.shape for pod in members.pods if pod.takes_room]
    shapes += [each.shape for held in reserved for each in held.assignments.values()]
    # With a minimum of 1, members come and go, as Spark's executors do. Otherwise each runs once.
    if members.minimum > 1:
        shapes += [pod.shape for pod in members.succeeded if pod.uid in run.succeeded]
    return remainder(members.resources, shapes)
