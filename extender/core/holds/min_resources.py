"""What a running gang has not yet used of its `minResources` stays owed to it."""

from msgspec.structs import replace

from extender.core.api.records import Amounts, Pod
from extender.core.fit.node_set import choose_pool, domain_of
from extender.core.fit.rules import remainder
from extender.core.gangs.members import Census
from extender.core.reservations.precedence import Purpose, Tier
from extender.core.reservations.reservations import Reservation
from extender.core.state.memory import Gang
from extender.core.state.state import State


def keep(state: State, gang: Gang, census: Census) -> None:
    placed = census.placed
    if not (census.resources and placed and gang.ours):
        state.cancel(gang.key, Purpose.OWED)
        return
    # Or evicting the last executor would have its room owed back at the driver's priority.
    if gang.lowest_priority is None or placed[-1].priority < gang.lowest_priority:
        gang.lowest_priority = placed[-1].priority
    owed = _unused(state, gang, census)
    if not owed:
        state.cancel(gang.key, Purpose.OWED)
        return
    constraints = dict.fromkeys(pod.shape.constraints for pod in (*placed, *census.pending))
    domain = domain_of(state.nodes.get(placed[0].node), census.topology)
    pool = choose_pool(tuple(constraints), census.resources, domain, state.room.empty())
    tier, age = Tier(Purpose.OWED, gang.lowest_priority), min(pod.created for pod in placed)
    state.reserve(Reservation(gang.key, f"gang {gang.key}", tier, age, owed=owed, pool=pool))


def draw(state: State, gang: Gang, member: Pod) -> None:
    """One more member has been bound; this spares a large gang a review for each."""
    if debt := state.reservations.get(gang.key, Purpose.OWED):
        state.reserve(replace(debt, owed=remainder(debt.owed, [member.shape])))


def _unused(state: State, gang: Gang, census: Census) -> Amounts:
    shapes = [pod.shape for pod in census.pods if pod.takes_room]
    shapes += [
        seat.shape for held in state.reservations.of(gang.key) for seat in held.seats.values()
    ]
    # With a minimum of 1, members come and go, as Spark's executors do. Otherwise each runs once.
    if census.minimum > 1:
        shapes += [pod.shape for pod in census.succeeded if pod.uid in gang.finished]
    return remainder(census.resources, shapes)
