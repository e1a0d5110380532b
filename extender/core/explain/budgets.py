"""For a gang that waits: the disruption budgets that keep it from evicting its way in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from extender.core.api.naming import gang_key
from extender.core.api.records import Budget, Pod
from extender.core.fit.ledger import Mask
from extender.core.gangs import refusals
from extender.core.gangs.allowances import Allowance, Draw
from extender.core.gangs.making_room import Search
from extender.core.placement.place import fits
from extender.core.preemption.candidates import Candidates
from extender.core.preemption.disruption_budgets import DisruptionBudgets
from extender.core.preemption.eviction import budgets
from extender.core.preemption.grounds import Priority, grounds_of
from extender.core.preemption.preemptor import free_on, where_shown
from extender.core.preemption.survey import Surveyor, Unfinished
from extender.core.preemption.victims import choose_victims
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State
from extender.words import count

_SURVEY_ROUNDS = 3


class Objection(NamedTuple):
    reason: str
    remedy: str


class _Waived(DisruptionBudgets):
    def draws(self, pod: Pod) -> dict[Allowance, Draw]:
        return {}


def objection(state: State, entry: Entry) -> Objection | None:
    """Only if it would find victims but for the budgets, and finds none with them."""
    is_on_its_way = state.reservations.get(entry.key, Purpose.PREEMPTION)
    if is_on_its_way or not (state.may_evict and state.cluster.count(Budget)):
        return None
    found = (_victims_but_for_budgets(state, entry, each) for each in grounds_of(state, entry))
    victims = next(filter(None, found), None)
    objections = list(_objections(state, victims or ()))[:3]
    if not objections:
        return None
    reasons, remedies = zip(*objections, strict=True)
    return Objection("; ".join(reasons), " and ".join(remedies))


def _victims_but_for_budgets(state: State, entry: Entry, grounds: Priority) -> list[Pod] | None:
    key = entry.key
    demand = where_shown(state, state.gangs[key]) if entry.demand.unjudged else entry.demand
    free = state.room.without_terminating(free_on(state, entry, grounds), but=())
    best_case = grounds.best_case(free)
    if fits(demand, free) or not fits(demand, best_case):
        return None
    waived = _Waived(state.cluster, state.evictions, state.now)
    anybody = Candidates(grounds, key, key, disruption_budgets=waived)
    surveyor = Surveyor(state.room, demand, free, best_case, anybody)
    nodes = _narrowed(state, surveyor)
    victims = choose_victims(demand, free, anybody, surveyor.contested, nodes)
    within_budgets = Candidates(grounds, key, key)
    if victims and not choose_victims(demand, free, within_budgets, surveyor.contested, nodes):
        return [pod for pod in victims if not pod.is_stand_in]
    return None


def _narrowed(state: State, surveyor: Surveyor) -> Mask:
    """By a survey of its own, which is cut short, since calls wait meanwhile."""
    search = Search()
    for _ in range(_SURVEY_ROUNDS):
        state.meter.reset()
        if not isinstance(nodes := surveyor.narrow(search), Unfinished):
            return nodes
    return state.nodes.named(search.survey.found if search.survey else ())


def _objections(state: State, victims: Sequence[Pod]) -> Iterator[Objection]:
    draws = list(map(budgets(state).draws, victims))
    for pod, of_pod in zip(victims, draws, strict=True):
        if len(of_pod) > 1:
            names = refusals.listed(sorted(each.name for each in of_pod))
            which = f"pod {gang_key(pod.namespace, pod.name)}"
            reason = f"{which} cannot be evicted, since it has several disruption budgets: {names}"
            yield Objection(reason, f"one disruption budget over {which} that lets it go")
            return
    allowed = {each.name: draw.size for of_pod in draws for each, draw in of_pod.items()}
    for name, needed in sorted(Counter(each.name for of_pod in draws for each in of_pod).items()):
        if needed > allowed[name]:
            allows = allowed[name] or "none"
            reason = f"it would evict {count(needed, 'pod')} of disruption budget {name}"
            yield Objection(
                f"{reason}, which allows {allows}",
                f"disruption budget {name} allowing {count(needed, 'eviction')}",
            )
