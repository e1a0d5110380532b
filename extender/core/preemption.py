"""A gang as preemptor: evict for all of it or not at all, and keep the room while victims leave."""

from extender.core import planning
from extender.core.effects import Step
from extender.core.eviction import evict
from extender.core.memory import Gang
from extender.core.placement import least_blocked, place
from extender.core.prey import Prey
from extender.core.queue import Entry
from extender.core.refusals import count
from extender.core.reservations import Purpose, Tier
from extender.core.room import LEAVING, Share
from extender.core.state import State
from extender.core.victims import choose_victims

_SECONDS_A_POD = 1 / 10_000


def is_entitled(state: State, entry: Entry) -> bool:
    return state.may_evict and entry.preempts and state.room.has_tenants_below(entry.priority)


def preempt(state: State, gang: Gang, entry: Entry) -> bool:
    """Whether room is now on its way to the gang."""
    if not is_entitled(state, entry):
        return False
    # Pods that are terminating count as gone, so nobody is evicted twice for one need.
    if _keep_room_of_leavers(state, gang, entry):
        return True
    demand = entry.demand
    if gang.evicted and (demand.unjudged or gang.evicted_in_vain):
        return False
    free = state.reservations.free_for(state.asker(entry))
    best_case = free.plus(state.room.share(Share(entry.priority - 1)))
    if place(demand, best_case) is None:
        return False
    prey = Prey(state, entry.priority, gang.key)
    victims = choose_victims(demand, free.plus(state.room.share(LEAVING)), best_case, prey)
    if not victims:
        gang.next_look += len(state.cluster.pods) * _SECONDS_A_POD
        return False
    gang.evicted += len(victims)
    state.report(
        gang.key, Step.PREEMPTING, f"gang {gang.key}: evicting {count(len(victims), 'pod')}"
    )
    evict(state, gang.key, victims, f"Evicted to make room for gang {gang.key}")
    return _keep_room_of_leavers(state, gang, entry)


def _keep_room_of_leavers(state: State, gang: Gang, entry: Entry) -> bool:
    now = state.reservations.free_for(state.asker(entry))
    then = now.plus(state.room.share(LEAVING))
    layout = place(entry.demand, then, least_blocked(entry.demand, now, then))
    if layout is not None:
        tier = Tier(Purpose.PREEMPTION, entry.priority)
        state.reserve(planning.reservation(state, gang, tier, entry.age, layout))
    return layout is not None
