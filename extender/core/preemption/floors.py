"""Floors: an eviction for another queue's sake takes no queue below its guarantee.

That holds for the victim's queue, and for its ancestors up to the one that it shares with the
preemptor. So a victim that comes back is not within its guarantee, and evicts nobody in turn.

Work that takes a guaranteed device is judged by its devices alone. Or a queue with a little cpu
to spare could keep any number of borrowed GPUs.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.fit.rules import is_device
from extender.core.gangs.allowances import Allowance, Draw, Draws
from extender.core.reservations.displacement import Rank
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.state.state import State
from extender.core.tenancy.accounts import Account, charged
from extender.core.tenancy.tree import Branch, common_depth


class _Floor(NamedTuple):
    branch: Branch
    account: Account
    resource: str

    @property
    def allowance(self) -> Allowance:
        return Allowance("guarantee", f"{self.branch.key} {self.account.pool} {self.resource}")


class Floors:
    def __init__(self, state: State, preemptor: Rank, holder: str) -> None:
        self._state, self._tree = state, state.books.tree
        self._preemptor, self._holder = preemptor, holder
        self._surpluses: dict[_Floor, int] = {}

    def levels(self, leaf: Branch) -> Sequence[Branch]:
        """The queues whose guarantees stand between the preemptor and the pods of this one."""
        if not self._preemptor.heeds_guarantees:
            return ()
        return leaf.lineage[common_depth(self._preemptor.share.path, leaf.path) :]

    def guard(self, pod: Pod) -> bool:
        return bool(self._tree and self.levels(self._tree.of(pod)))

    def are_borrowed(self, pods: Sequence[Pod]) -> bool:
        """Whether, at every level, these pods together take something beyond a guarantee."""
        floors = {floor for pod in pods for floor, _ in self._under(pod)}
        for branch in {each for pod in pods for each in self.levels(self._tree.of(pod))}:
            own = [each for each in floors if each.branch is branch]
            if not branch.record.is_reclaimable or (own and max(map(self._surplus, own)) <= 0):
                return False
        return True

    def draws_of(self, pods: Sequence[Pod]) -> list[Draws]:
        """Of each of the pods, which go together."""
        under = [
            list(self._under(pod, {} if n else self._unused(pods))) for n, pod in enumerate(pods)
        ]
        by_devices = {f.branch for each in under for f, _ in each if is_device(f.resource)}

        def holds(floor: _Floor) -> bool:
            is_passed = floor.branch not in by_devices and self._surplus(floor) > 0
            return is_passed or is_device(floor.resource)

        return [
            {floor.allowance: Draw(self._surplus(floor), n) for floor, n in each if holds(floor)}
            for each in under
        ]

    def _under(self, pod: Pod, more: Mapping[str, int] = {}) -> Iterator[tuple[_Floor, int]]:
        node, amounts = self._state.nodes.get(pod.node), dict(charged(pod.shape))
        for resource, amount in more.items():
            amounts[resource] = amounts.get(resource, 0) + amount
        for branch in self.levels(self._tree.of(pod)):
            for resource, amount in amounts.items():
                if node and (account := branch.guarantor(resource, node.labels)):
                    yield _Floor(branch, account, resource), amount

    def _unused(self, pods: Sequence[Pod]) -> dict[str, int]:
        """What goes with them, if they are a whole gang."""
        state, key = self._state, next(iter(gang_keys(pods[0])), "")
        held = state.reservations.get(key, Purpose.MIN_RESOURCES)
        is_lost = held and is_kept(held.class_) and len(pods) >= len(state.cluster.nodes_of(key))
        return dict(held.unused) if held and is_lost else {}

    def _surplus(self, floor: _Floor) -> int:
        if floor not in self._surpluses:
            self._surpluses[floor] = surplus(self._state, *floor) - self._proposed(floor)
        return self._surpluses[floor]

    def _proposed(self, floor: _Floor) -> int:
        """What kube-scheduler is about to evict for others, and our cache does not show yet."""
        state = self._state
        others = (e for e in state.evictions.proposed.values() if e.preemptor != self._holder)
        pods = (state.cluster.find(each.pod) for each in others if state.now < each.until)
        found = (each for pod in pods if pod and pod.placed for each in self._under(pod))
        return sum(amount for under, amount in found if under == floor)


def is_kept(class_: ReservationClass) -> bool:
    """Unused `minResources` that no other queue may take is as good as running."""
    return class_.purpose is Purpose.MIN_RESOURCES and bool(class_.share.guaranteed)


def surplus(state: State, branch: Branch, account: Account, resource: str) -> int:
    kept = state.charges.reserved(branch, account, is_kept) if state.reservations.has_unused else {}
    used = account.staying.get(resource, 0) + kept.get(resource, 0)
    return used - account.guarantee.get(resource, 0)
