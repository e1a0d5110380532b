"""The pods that a preemptor of one priority may evict, and in which combinations.

A loner, or a member beyond its gang's minimum, can go alone. Any other member goes only with its
whole gang. Quotas say how many may go from one disruption budget, gang or role.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Self

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod, Shape
from extender.core.preemption.eviction import Quota, budget_quotas, is_immune, overdrawn
from extender.core.state.state import State


class Prey:
    def __init__(self, state: State, priority: int, own_gang: str = "") -> None:
        self._state, self._priority, self._own_gang = state, priority, own_gang
        self._spare = cache(self._count_spare)
        self.whole = cache(self._whole)
        self._quotas: dict[tuple[str, bool], Mapping[Quota, int]] = {}

    def on(self, node: str, of_use: Callable[[Shape], bool] = lambda _: True) -> list[Pod]:
        """The node's tenants that are outranked, the most expendable first."""
        tenants = (pod for pod in self._state.room.tenants(node).values() if of_use(pod.shape))
        return sorted(filter(self._is_outranked, tenants), key=expendability)

    def quotas(self, pod: Pod, alone: bool) -> Mapping[Quota, int]:
        """The quotas that evicting the pod draws on, alone or with its gang, and their sizes."""
        if (pod.uid, alone) not in self._quotas:
            of_gangs = (self.gang_quotas(key, pod) for key in gang_keys(pod) if alone)
            quotas = self._quotas[pod.uid, alone] = budget_quotas(self._state, pod)
            quotas.update(pair for each in of_gangs for pair in each.items())
        return self._quotas[pod.uid, alone]

    def gang_quotas(self, key: str, pod: Pod) -> dict[Quota, int]:
        spare = self._spare(key)
        parts = (Quota("gang", key), Quota("role", f"{key}/{pod.role}"), Quota("pod", pod.uid))
        return {quota: spare[quota] for quota in parts if quota in spare}

    def _is_outranked(self, pod: Pod) -> bool:
        return (
            pod.priority < self._priority
            and not (pod.terminating or pod.is_node_agent or is_immune(self._state, pod))
            and self._own_gang not in gang_keys(pod)
        )

    def _whole(self, key: str) -> tuple[Pod, ...]:
        """The gang's placed members if it can be evicted whole, else none."""
        members = tuple(self._state.census(key).placed)
        can_go = all(map(self._is_outranked, members)) and Tally(self).allows(members, alone=False)
        return members if can_go else ()

    def _count_spare(self, key: str) -> dict[Quota, int]:
        census = self._state.census(key)
        placed = census.placed
        spare = {Quota("gang", key): len(placed) - census.minimum if census.started else 0}
        roles = Counter(pod.role for pod in placed)
        spare.update((Quota("role", f"{key}/{role}"), roles[role] - n) for role, n in census.roles)
        # The rest cannot run without the member that owns them, as a Spark driver does, or that
        # is the only one of its kind among many, as a Ray head or an MPI launcher is.
        vital = {pod.owner.uid for pod in placed if pod.owner}
        shapes = Counter(pod.shape for pod in placed)
        odd = [pod.uid for pod in placed if shapes[pod.shape] == 1]
        vital.update(odd if len(odd) == 1 else ())
        return spare | {Quota("pod", uid): 0 for uid in vital}


class Tally:
    """How much of each quota a set of victims has drawn."""

    def __init__(self, prey: Prey) -> None:
        self._prey = prey
        self._drawn: Counter[Quota] = Counter()

    def copy(self) -> Self:
        other = type(self)(self._prey)
        other._drawn = self._drawn.copy()
        return other

    def allows(self, pods: Iterable[Pod], alone: bool = True) -> bool:
        draws = [quotas for pod in pods if (quotas := self._prey.quotas(pod, alone))]
        return not (draws and overdrawn(draws, self._drawn))

    def draw(self, pods: Iterable[Pod], alone: bool = True) -> None:
        for pod in pods:
            self._drawn.update(self._prey.quotas(pod, alone).keys())


def expendability(pod: Pod) -> tuple[int, int, str]:
    """Lowest priority first, then the youngest, which has the least work to lose."""
    return (pod.priority, -pod.created, pod.uid)
