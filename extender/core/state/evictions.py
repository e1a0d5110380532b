"""What earlier evictions hold against further ones, for a while."""

from math import inf

from msgspec import Struct

from extender.backoff import Doubling
from extender.core.api.naming import gang_key
from extender.core.api.records import Budget, Pod, Ref, Value

_BUDGET_LAG = 10.0
_DELAYS = Doubling(first=30.0, longest=3600.0)


class EvictionBackoff(Value, frozen=True):
    failures: int
    until: float


class BudgetLeft(Value, frozen=True):
    allowed: int
    until: float


class Proposed(Value, frozen=True):
    pod: Ref
    preemptor: str
    until: float


class Evictions(Struct, omit_defaults=True):
    backoffs: dict[str, EvictionBackoff] = {}
    """By UID, the pods that the API server has refused to evict."""
    budgets_left: dict[str, BudgetLeft] = {}
    """What a disruption budget allows once it shows our latest evictions."""
    terminating_since: dict[str, float] = {}
    """By UID, and by our own clock, which may be far from the API server's."""
    proposed: dict[str, Proposed] = {}
    """By UID, the pods of a queue that kube-scheduler is about to preempt."""

    def propose(self, pod: Pod, preemptor: Pod, now: float) -> None:
        self.proposed[pod.uid] = Proposed(Ref.to(pod), preemptor.uid, now + _BUDGET_LAG)

    def see_terminating(self, pod: Pod, now: float) -> float:
        return self.terminating_since.setdefault(pod.uid, now)

    def is_backing_off(self, pod: Pod, now: float) -> bool:
        backoff = self.backoffs.get(pod.uid)
        return backoff is not None and now < backoff.until

    def back_off(self, uid: str, now: float) -> None:
        failures = self.backoffs[uid].failures if uid in self.backoffs else 0
        self.backoffs[uid] = EvictionBackoff(failures + 1, now + _DELAYS.delay(failures))

    def forget_pod(self, pod: Pod) -> None:
        self.backoffs.pop(pod.uid, None)
        self.proposed.pop(pod.uid, None)
        self.terminating_since.pop(pod.uid, None)

    def allowed_by(self, budget: Budget, now: float) -> int:
        left = self.budgets_left.get(_key(budget))
        return min(left.allowed, budget.allowed) if left and now < left.until else budget.allowed

    def draw_on(self, budget: Budget, allowed: int, now: float) -> None:
        """A budget shows an eviction only some time after the pod does."""
        self.budgets_left[_key(budget)] = BudgetLeft(allowed - 1, now + _BUDGET_LAG)

    def forget_budget(self, budget: Budget) -> None:
        self.budgets_left.pop(_key(budget), None)

    def next_easing(self, now: float) -> float:
        """When one of these next runs out."""
        ends = [each.until for each in self.backoffs.values()]
        ends += [each.until for each in self.budgets_left.values()]
        return min((until for until in ends if until > now), default=inf)


def _key(budget: Budget) -> str:
    return gang_key(budget.namespace, budget.name)
