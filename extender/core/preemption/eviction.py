"""Evicting pods: what must allow a whole set before its first, and what follows a refusal."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from extender.core.api.effects import Evict, Step
from extender.core.api.events import EvictionFailed
from extender.core.api.naming import gang_key
from extender.core.api.records import Pod, Ref
from extender.core.fit.rules import satisfies
from extender.core.reconcile import changes
from extender.core.reservations.precedence import Purpose
from extender.core.state.memory import Restraint
from extender.core.state.state import State

RETRY_AFTER = 5.0
_BUDGET_LAG = 10.0
_FIRST_IMMUNITY, _LONGEST_IMMUNITY = 30.0, 3600.0


class Quota(NamedTuple):
    """A limit on how many victims may come from one budget, gang or role."""

    kind: str
    name: str


def budget_quotas(state: State, pod: Pod) -> dict[Quota, int]:
    """For each disruption budget over the pod, how many evictions it allows."""
    quotas = {}
    for budget in state.cluster.budgets(pod.namespace):
        selector, key = budget.selector, gang_key(budget.namespace, budget.name)
        if selector is not None and all(satisfies(s, pod.labels.get(s.key)) for s in selector):
            left = state.memory.budgets_left.get(key)
            is_behind = left is not None and state.now < left.until and left.count < budget.allowed
            quotas[Quota("budget", key)] = left.count if left and is_behind else budget.allowed
    # The Eviction API refuses a pod that two budgets select.
    return quotas if len(quotas) < 2 else dict.fromkeys(quotas, 0)


def overdrawn(draws: Iterable[Mapping[Quota, int]], drawn: Mapping[Quota, int] = {}) -> set[Quota]:
    """The quotas that would be exceeded by one more victim for each of the draws."""
    more: Counter[Quota] = Counter()
    exceeded: set[Quota] = set()
    for quotas in draws:
        more.update(quotas.keys())
        exceeded.update(q for q, size in quotas.items() if drawn.get(q, 0) + more[q] > size)
    return exceeded


def budgets_allow(state: State, pods: Iterable[Pod]) -> bool:
    return not overdrawn(budget_quotas(state, pod) for pod in pods)


def is_immune(state: State, pod: Pod) -> bool:
    """The API server has lately refused to evict it."""
    immunity = state.memory.immune.get(pod.uid)
    return immunity is not None and state.now < immunity.until


def next_easing(state: State) -> float | None:
    """When something that we hold against evictions next runs out."""
    restraints = (*state.memory.immune.values(), *state.memory.budgets_left.values())
    return min((each.until for each in restraints if each.until > state.now), default=None)


def evict(state: State, beneficiary: str, victims: Sequence[Pod], message: str) -> None:
    # A budget shows an eviction only some time after the pod does.
    for pod in victims:
        for quota, allowed in budget_quotas(state, pod).items():
            state.memory.budgets_left[quota.name] = Restraint(allowed - 1, state.now + _BUDGET_LAG)
    state.effects.append(Evict(beneficiary, tuple(map(Ref.to, victims)), message))
    changes.note(state, [state.cluster.evict(pod) for pod in victims])


def note_failure(state: State, failure: EvictionFailed) -> None:
    spared = list(state.cluster.spare(failure.spared))
    changes.note(state, spared)
    if spared and spared[0].new and (uid := spared[0].new.uid) == failure.spared[0]:
        strikes = state.memory.immune[uid].count if uid in state.memory.immune else 0
        immunity = min(_FIRST_IMMUNITY * 2 ** min(strikes, 16), _LONGEST_IMMUNITY)
        state.memory.immune[uid] = Restraint(strikes + 1, state.now + immunity)
    gang = state.gangs.get(failure.gang)
    if gang is not None:
        gang.has_evicted = gang.evicts_no_more = False  # Half a round is no round.
        gang.next_look = state.now + RETRY_AFTER
        state.cancel(gang.key, Purpose.PREEMPTION)
        state.agenda.reviews.add(gang.key)
    message = f"eviction for {failure.gang} stopped: {failure.error}"
    state.report(failure.gang, Step.EVICTION_FAILED, message)
