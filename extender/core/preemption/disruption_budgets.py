"""PodDisruptionBudgets, judged before the first eviction for a whole set of victims."""

from collections.abc import Iterable

from extender.core.api.naming import gang_key
from extender.core.api.records import Budget, Phase, Pod
from extender.core.cache.cluster import Cluster
from extender.core.gangs.allowances import Allowance, Draw, overdraws
from extender.core.state.evictions import Evictions


class DisruptionBudgets:
    def __init__(self, cluster: Cluster, evictions: Evictions, now: float) -> None:
        self._cluster, self._evictions, self._now = cluster, evictions, now

    def draws(self, pod: Pod) -> dict[Allowance, Draw]:
        if not self._cluster.budgets(pod.namespace):
            return {}
        return {
            Allowance("budget", gang_key(budget.namespace, budget.name)): Draw(allowed)
            for budget, allowed in self._over(pod)
        }

    def allow(self, pods: Iterable[Pod]) -> bool:
        return not overdraws(map(self.draws, pods))

    def count_evicted(self, pod: Pod) -> None:
        for budget, allowed in self._over(pod):
            self._evictions.draw_on(budget, allowed, self._now)

    def _over(self, pod: Pod) -> list[tuple[Budget, int]]:
        """Each budget that the Eviction API holds the pod to, with how many evictions it allows."""
        if pod.unready and pod.phase is Phase.PENDING:
            return []
        budgets = self._cluster.budgets_over(pod)
        if len(budgets) > 1:  # The Eviction API refuses such a pod.
            return [(budget, 0) for budget in budgets]
        if pod.unready and all(budget.lets_unready_go for budget in budgets):
            return []
        return [(budget, self._evictions.allowed_by(budget, self._now)) for budget in budgets]
