"""Evicting pods, and the disruption budgets that must allow a whole set before its first."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from extender.core import changes
from extender.core.effects import Evict, Ref, Step
from extender.core.events import EvictionFailed
from extender.core.fit import satisfies
from extender.core.records import Budget, Pod
from extender.core.reservations import Purpose
from extender.core.state import State

_RETRY_AFTER = 5.0


class Budgets:
    """The budgets as they stand, less our evictions that they do not show yet."""

    def __init__(self, state: State) -> None:
        self._cluster = state.cluster
        self._spent = self._drawn(state.cluster.unseen_evictions())

    def limits(self, pod: Pod) -> dict[Hashable, int]:
        """For each budget over the pod, how many more evictions it allows."""
        budgets = self._covering(pod)
        # The Eviction API refuses a pod that two budgets select.
        return {
            each: each.allowed - self._spent[each] if len(budgets) == 1 else 0 for each in budgets
        }

    def allow(self, pods: Iterable[Pod]) -> bool:
        drawn: Counter[Hashable] = Counter()
        for pod in pods:
            for budget, limit in self.limits(pod).items():
                drawn[budget] += 1
                if drawn[budget] > limit:
                    return False
        return True

    def _drawn(self, pods: Iterable[Pod]) -> Counter[Budget]:
        return Counter(budget for pod in pods for budget in self._covering(pod))

    def _covering(self, pod: Pod) -> list[Budget]:
        return [
            budget
            for budget in self._cluster.budgets(pod.namespace)
            if budget.selector is not None
            and all(satisfies(each, pod.labels.get(each.key)) for each in budget.selector)
        ]


def evict(state: State, beneficiary: str, victims: Sequence[Pod], message: str) -> None:
    state.effects.append(Evict(beneficiary, tuple(map(Ref.to, victims)), message))
    changes.note(state, [state.cluster.evict(pod) for pod in victims])


def note_failure(state: State, failure: EvictionFailed) -> None:
    changes.note(state, state.cluster.spare(failure.spared))
    gang = state.gangs.get(failure.gang)
    if gang is not None:
        gang.evicted = max(gang.evicted - len(failure.spared), 0)
        gang.next_look = state.now + _RETRY_AFTER
        state.cancel(gang.key, Purpose.PREEMPTION)
        state.agenda.reviews.add(gang.key)
    message = f"eviction for {failure.gang} stopped: {failure.error}"
    state.report(failure.gang, Step.EVICTION_FAILED, message)
