"""Evicting for a whole gang or a waiting pod, and keeping the room while the victims leave."""

from functools import cache

from msgspec.structs import replace

from extender.core.api.effects import Report, Step
from extender.core.api.records import Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.shortage import wanted_near
from extender.core.gangs.gang import Gang
from extender.core.placement.demand import Demand
from extender.core.placement.place import fits, place
from extender.core.placement.strategy import least_blocked
from extender.core.placement.totals import most_taken
from extender.core.plans import planning, roster
from extender.core.preemption import cascade
from extender.core.preemption.candidates import Candidates
from extender.core.preemption.cheapest import cheapest_victims
from extender.core.preemption.eviction import evict
from extender.core.preemption.grounds import Overstay, Priority, Reclaim, grounds_of
from extender.core.preemption.survey import Surveyor, Unfinished
from extender.core.preemption.victims import choose_victims
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.state.state import TELL, Seeker, State
from extender.words import count

NOMINATE_AFTER = 1.0
"""Most victims are gone by then, and were not worth a write."""
_CHEAP_SEARCH, _SECONDS_A_STEP, _LONGEST_REST = 3000, 50e-6, 30.0


def is_entitled(state: State, entry: Entry) -> bool:
    return state.may_evict and bool(grounds_of(state, entry))


def preempt(state: State, seeker: Seeker, entry: Entry) -> bool:
    """Whether room is now on its way. If not, its survey may have yet to end."""
    # Pods that are terminating count as gone, so nobody is evicted twice for one need.
    if _keep_room_of_terminating(state, seeker, entry):
        seeker.search.end_survey()
        return True
    right, survey = seeker.right_to_preempt, seeker.search.survey
    may_look = not right.is_spent and state.has_come(seeker.key, right.resumes_at)
    for grounds in grounds_of(state, entry) if may_look else ():
        if survey and isinstance(grounds, Overstay):  # It has come past these.
            continue
        if survey and survey.reclaims != isinstance(grounds, Reclaim):
            if not survey.reclaims:  # It has come to its priority already.
                continue
            seeker.search.end_survey()
        victims = _victims(state, seeker, entry, grounds)
        if isinstance(victims, Unfinished):
            return False
        seeker.search.end_survey()
        if victims:
            _evict(state, seeker, entry, grounds, [pod for pod in victims if not pod.is_stand_in])
            return _keep_room_of_terminating(state, seeker, entry)
    seeker.search.end_survey()
    return False


def _evict(
    state: State, seeker: Seeker, entry: Entry, grounds: Priority, victims: list[Pod]
) -> None:
    title = seeker.title
    key = title.partition(" ")[2]
    seeker.right_to_preempt.use(state.now, is_certain=not entry.demand.unjudged)
    news = f"{title}: evicting {count(len(victims), 'pod')}"
    if isinstance(seeker, Gang):
        state.report(key, Step.PREEMPTING, news)
    else:
        state.emit(Report(key, Step.PREEMPTING, news, seeker.pod))
    cascade.threaten(state, victims, key, title, grounds.covers)
    reclaims = isinstance(grounds, Reclaim) and any(map(grounds.lent.includes, victims))
    queue = entry.share.path[-1] if reclaims else ""
    why = f": queue {queue} reclaims its guarantee" if queue else ""
    if isinstance(grounds, Overstay):
        why = ", in whose held room it has outrun its declared run time"
    evict(state, key, victims, f"Evicted to make room for {title}{why}", queue)


def _victims(
    state: State, seeker: Seeker, entry: Entry, grounds: Priority
) -> list[Pod] | Unfinished:
    demand = entry.demand
    if demand.unjudged:
        if not isinstance(seeker, Gang):
            return []
        demand = where_shown(state, seeker)
    free = state.without_terminating(entry.key, free_on(state, entry, grounds))
    best_case = grounds.best_case(free)
    began, own = state.meter.spent, entry.pod_of or entry.key
    anybody = Candidates(grounds, entry.key, own)
    if isinstance(grounds, Reclaim) and not seeker.search.survey:
        victims = cheapest_victims(demand, free, best_case, anybody, grounds)
        if victims:
            return victims
    if not (seeker.search.survey or fits(demand, best_case)):
        return []
    found = _surveyed(state, seeker, Surveyor(state.room, demand, free, best_case, anybody), own)
    state.timers.remind(entry.key, anybody.next_of_age)
    if isinstance(grounds, Reclaim):
        seeker.search.see_too_young(anybody.next_of_age)
    if not found:
        survey = seeker.search.survey
        _rest(state, seeker, state.meter.spent - began + (survey.cost if survey else 0))
    return found


def free_on(state: State, entry: Entry, grounds: Priority) -> Free:
    """A reclaim stays within the guarantee, and may then take what borrowers have reserved."""
    if not isinstance(grounds, Reclaim):
        return state.free_for(entry)
    free = state.free_for(entry, replace(state.requester(entry), share=grounds.rank.share))
    own = state.reservations.of(entry.key)
    free.cap(state.charges.guarantees(grounds.rank, most_taken(entry.demand), own))
    return free


def _surveyed(state: State, seeker: Seeker, surveyor: Surveyor, own: str) -> list[Pod] | Unfinished:
    demand, free, anybody = surveyor.demand, surveyor.free, surveyor.candidates
    if isinstance(anybody.grounds, Overstay):
        nodes: Mask | Unfinished = state.nodes.named(p.node for p in anybody.grounds.pods.values())
    else:
        nodes = surveyor.narrow(seeker.search)
    if isinstance(nodes, Unfinished):
        return nodes
    if seeker.search.survey and not fits(demand, surveyor.best_case):  # It did, events ago.
        return []
    # With every candidate gone, so would be the pods that a member must be near.
    wanted = {pod.uid for each in demand.pod_sets for pod in wanted_near(each.shape, free)}
    sparing = [Candidates(anybody.grounds, seeker.key, own, wanted)] if wanted else []
    for candidates in (*sparing, anybody):
        if victims := choose_victims(demand, free, candidates, surveyor.contested, nodes):
            return victims
    survey = seeker.search.survey
    if survey and not survey.is_thorough and (survey.left or len(survey.found) > nodes.sum()):
        survey.go_on_to_the_end()
        return Unfinished()
    return []


def _rest(state: State, seeker: Seeker, steps: int) -> None:
    """After a search in vain, which the next pod that ends would otherwise have repeated."""
    if steps > _CHEAP_SEARCH:
        until = state.activity.rest_after_search(state.now, steps * _SECONDS_A_STEP, _LONGEST_REST)
        seeker.search.not_before(max(until, seeker.search.next_at))
    state.timers.remind(seeker.key, state.evictions.next_easing(state.now))


def where_shown(state: State, gang: Gang) -> Demand:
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
    return roster.of_minimum(state, gang, members, situations, not_shown).demand


def _keep_room_of_terminating(state: State, seeker: Seeker, entry: Entry) -> bool:
    requester = state.requester(entry)
    now = state.free_for(entry, requester)
    then = state.without_terminating(entry.key, now)
    layout = place(entry.demand, then, least_blocked(entry.demand, now, then))
    if layout is None:
        return False
    class_ = ReservationClass(Purpose.PREEMPTION, entry.priority, share=requester.share)
    if isinstance(seeker, Gang) and state.reservations.get(entry.key, Purpose.PREEMPTION) is None:
        state.timers.remind(TELL + entry.key, state.now + NOMINATE_AFTER)
    planning.reserve_for(state, seeker, class_, entry, layout)
    return True
