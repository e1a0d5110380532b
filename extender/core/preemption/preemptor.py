"""A gang as preemptor: evict for all of it or not at all, and keep the room while victims leave."""

from functools import cache

from extender.core.api.effects import Step
from extender.core.api.records import Shape
from extender.core.fit.shortage import wanted_near
from extender.core.gangs.gang import Gang
from extender.core.placement.demand import Demand
from extender.core.placement.place import place
from extender.core.placement.strategy import least_blocked
from extender.core.plans import planning, roster
from extender.core.preemption import cascade
from extender.core.preemption.candidates import Candidates
from extender.core.preemption.eviction import evict
from extender.core.preemption.victims import choose_victims
from extender.core.queues.queue import Entry
from extender.core.reservations.displacement import Displaceable, Rank, may_displace
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.state.state import State
from extender.words import count

NOMINATE_AFTER = 1.0
"""Most victims are gone by then, and were not worth a write."""
_SECONDS_A_POD = 1 / 10_000


def is_entitled(state: State, entry: Entry) -> bool:
    ranks = map(Rank, state.room.priorities)
    return state.may_evict and entry.preempts and any(may_displace(entry, each) for each in ranks)


def preempt(state: State, gang: Gang, entry: Entry) -> bool:
    """Whether room is now on its way to the gang."""
    # Pods that are terminating count as gone, so nobody is evicted twice for one need.
    if _keep_room_of_terminating(state, gang, entry):
        return True
    right = gang.right_to_preempt
    if right.is_spent or not state.has_come(gang.key, right.resumes_at):
        return False
    demand = _where_shown(state, gang) if entry.demand.unjudged else entry.demand
    now = state.reservations.free_for(state.requester(entry))
    free = now.without(state.terminating_pods(gang.key))
    best_case = state.room.without(Displaceable(Rank.of(entry)), free)
    if place(demand, best_case) is None:
        return False
    # With every candidate gone, so would be the pods that a member must be near.
    wanted = {pod.uid for each in demand.pod_sets for pod in wanted_near(each.shape, free)}
    victims = choose_victims(demand, free, best_case, Candidates(state, entry, gang.key, wanted))
    if wanted and not victims:
        victims = choose_victims(demand, free, best_case, Candidates(state, entry, gang.key))
    if not victims:
        gang.search.not_before(gang.search.next_at + len(state.cluster.pods) * _SECONDS_A_POD)
        state.timers.remind(gang.key, state.evictions.next_easing(state.now))
        return False
    title, victims = f"gang {gang.key}", [pod for pod in victims if not pod.is_stand_in]
    right.use(state.now, is_certain=not entry.demand.unjudged)
    state.report(gang.key, Step.PREEMPTING, f"{title}: evicting {count(len(victims), 'pod')}")
    cascade.threaten(state, victims, gang.key, title, entry)
    evict(state, gang.key, victims, f"Evicted to make room for {title}")
    return _keep_room_of_terminating(state, gang, entry)


def _where_shown(state: State, gang: Gang) -> Demand:
    """A member that the model cannot judge may go only where kube-scheduler has said it fits."""
    members, lessons = state.members(gang.key), gang.lessons

    @cache
    def others(shape: Shape, shown: tuple[str, ...], ruled_out: tuple[str, ...]) -> tuple[str, ...]:
        sure = state.cluster.nodes_judged_for(shape).union(shown).difference(ruled_out)
        return tuple(name for name in state.nodes.names if name not in sure)

    not_shown = {
        pod.uid: others(pod.shape, lessons.shown.get(pod.uid, ()), lessons.nodes_ruled_out(pod.uid))
        for pod in members.waiting
        if pod.shape.all_unjudged
    }
    situations = members.situations(state.room.neighbours)
    return roster.of_minimum(members, situations, lessons, not_shown).demand


def _keep_room_of_terminating(state: State, gang: Gang, entry: Entry) -> bool:
    now = state.reservations.free_for(state.requester(entry))
    then = now.without(state.terminating_pods(gang.key))
    layout = place(entry.demand, then, least_blocked(entry.demand, now, then))
    if layout is not None:
        class_ = ReservationClass(Purpose.PREEMPTION, entry.priority)
        if state.reservations.get(gang.key, Purpose.PREEMPTION) is None:
            state.timers.remind(gang.key, state.now + NOMINATE_AFTER)
        planning.reserve(state, gang, class_, entry, layout)
    return layout is not None
