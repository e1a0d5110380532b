"""A gang as preemptor: evict for all of it or not at all, and keep the room while victims leave."""

from extender.core.api.effects import Step
from extender.core.fit.room import Share
from extender.core.placement.place import least_blocked, place
from extender.core.plans import planning
from extender.core.preemption import cascade as sentences
from extender.core.preemption.candidates import Prey
from extender.core.preemption.eviction import evict, next_easing
from extender.core.preemption.victims import choose_victims
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, Tier
from extender.core.state.memory import Gang
from extender.core.state.state import State
from extender.words import count

_SECONDS_A_POD = 1 / 10_000


def is_entitled(state: State, entry: Entry) -> bool:
    return state.may_evict and entry.preempts and state.room.has_tenants_below(entry.priority)


def preempt(state: State, gang: Gang, entry: Entry) -> bool:
    """Whether room is now on its way to the gang."""
    # Pods that are terminating count as gone, so nobody is evicted twice for one need.
    if _keep_room_of_leavers(state, gang, entry):
        return True
    if gang.evicts_no_more:
        return False
    free = state.reservations.free_for(state.asker(entry)).without(state.leavers(gang.key))
    best_case = free.plus(state.room.share(Share(entry.priority - 1)))
    if place(entry.demand, best_case) is None:
        return False
    victims = choose_victims(entry.demand, free, best_case, Prey(state, entry.priority, gang.key))
    if not victims:
        gang.next_look += len(state.cluster.pods) * _SECONDS_A_POD
        if easing := next_easing(state):
            state.timers.remind(gang.key, easing)
        return False
    title = f"gang {gang.key}"
    gang.has_evicted, gang.evicts_no_more = True, bool(entry.demand.unjudged)
    state.report(gang.key, Step.PREEMPTING, f"{title}: evicting {count(len(victims), 'pod')}")
    sentences.pass_on(state, victims, gang.key, title, entry.priority)
    evict(state, gang.key, victims, f"Evicted to make room for {title}")
    return _keep_room_of_leavers(state, gang, entry)


def _keep_room_of_leavers(state: State, gang: Gang, entry: Entry) -> bool:
    now = state.reservations.free_for(state.asker(entry))
    then = now.without(state.leavers(gang.key))
    layout = place(entry.demand, then, least_blocked(entry.demand, now, then))
    if layout is not None:
        tier = Tier(Purpose.PREEMPTION, entry.priority)
        state.reserve(planning.reservation(state, gang, tier, entry.age, layout))
    return layout is not None
