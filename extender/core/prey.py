"""The pods that a preemptor of one priority may evict, and in which combinations.

A loner, or a member beyond its gang's minimum, can go alone. Any other member goes only with its
whole gang. Quotas say how many may go from one disruption budget, gang or role.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from typing import Self

from extender.core.eviction import Budgets
from extender.core.membership import gang_keys
from extender.core.records import Pod, Shape
from extender.core.state import State

# Their pods would be back on the same node at once.
_NODE_AGENTS = ("DaemonSet", "Node")


class Prey:
    def __init__(self, state: State, priority: int, own_gang: str = "") -> None:
        self._state, self._priority, self._own_gang = state, priority, own_gang
        self.budgets = Budgets(state)
        self._spare = cache(self._count_spare)
        self.whole = cache(self._whole)
        self._quotas: dict[str, Mapping[Hashable, int]] = {}

    def on(self, node: str, of_use: Callable[[Shape], bool] = lambda _: True) -> list[Pod]:
        """The node's tenants that are outranked, the most expendable first."""
        tenants = (pod for pod in self._state.room.tenants(node).values() if of_use(pod.shape))
        return sorted(filter(self._is_outranked, tenants), key=expendability)

    def quotas(self, pod: Pod, alone: bool) -> Mapping[Hashable, int]:
        """The quotas that evicting the pod draws on, alone or with its gang, and their sizes."""
        if not alone:
            return self.budgets.limits(pod)
        if pod.uid not in self._quotas:
            self._quotas[pod.uid] = {**self.budgets.limits(pod), **self.gang_quotas(pod)}
        return self._quotas[pod.uid]

    def gang_quotas(self, pod: Pod) -> dict[Hashable, int]:
        quotas: dict[Hashable, int] = {}
        for key in gang_keys(pod):
            spare = self._spare(key)
            quotas.update((each, spare[each]) for each in _parts(key, pod) if each in spare)
        return quotas

    def _is_outranked(self, pod: Pod) -> bool:
        return (
            pod.priority < self._priority
            and not pod.terminating
            and not (pod.owner and pod.owner.kind in _NODE_AGENTS)
            and self._own_gang not in gang_keys(pod)
        )

    def _whole(self, key: str) -> tuple[Pod, ...]:
        """The gang's placed members if it can be evicted whole, else none."""
        members = tuple(self._state.census(key).placed)
        return members if all(map(self._is_outranked, members)) else ()

    def _count_spare(self, key: str) -> dict[Hashable, int]:
        census = self._state.census(key)
        spare: dict[Hashable, int] = {key: len(census.placed) - census.minimum}
        if not census.started:
            spare[key] = 0
        roles = Counter(pod.role for pod in census.placed)
        spare.update(((key, "role", role), roles[role] - least) for role, least in census.roles)
        # A Spark driver takes its executors with it.
        spare.update(((key, "pod", pod.owner.uid), 0) for pod in census.placed if pod.owner)
        return spare


class Tally:
    """How much of each quota a set of victims has drawn."""

    def __init__(self, prey: Prey) -> None:
        self._prey = prey
        self._drawn: Counter[Hashable] = Counter()

    def copy(self) -> Self:
        other = type(self)(self._prey)
        other._drawn = self._drawn.copy()
        return other

    def allows(self, pods: Iterable[Pod], alone: bool = True) -> bool:
        more: Counter[Hashable] = Counter()
        for pod in pods:
            for quota, size in self._prey.quotas(pod, alone).items():
                more[quota] += 1
                if self._drawn[quota] + more[quota] > size:
                    return False
        return True

    def draw(self, pods: Iterable[Pod], alone: bool = True) -> None:
        for pod in pods:
            self._drawn.update(self._prey.quotas(pod, alone).keys())


def expendability(pod: Pod) -> tuple[int, int, str]:
    """Lowest priority first, then the youngest, which has the least work to lose."""
    return (pod.priority, -pod.created, pod.uid)


def _parts(key: str, pod: Pod) -> tuple[Hashable, ...]:
    return (key, (key, "role", pod.role), (key, "pod", pod.uid))
