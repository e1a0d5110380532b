"""The pods that one preemptor may evict, and in which combinations.

A pod in no gang, or a member beyond its gang's minimum, can go alone. Any other member goes only
with its sub-group, if the gang can spare that, or with its whole run. The devices of a shared claim
go only with all of its pods.
"""

from collections import Counter
from collections.abc import Container, Iterable, Sequence, Set
from math import inf

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.cache.membership import native_key
from extender.core.fit.shortage import InTheWay
from extender.core.gangs.allowances import Allowance, Draw, Draws, overdraws
from extender.core.gangs.members import Members
from extender.core.gangs.runs import in_order
from extender.core.preemption.disruption_budgets import DisruptionBudgets
from extender.core.preemption.eviction import budgets
from extender.core.preemption.floors import Floors
from extender.core.preemption.grounds import Priority, Reclaim
from extender.core.preemption.peers import Peers, draws_on, peers_among
from extender.core.state.faults import is_unreadable

_STEPS_A_CANDIDATE, _STEPS_A_GANG, _STEPS_A_MEMBER = 15, 100, 5
_STEPS_A_BUDGET = 15
_NONE = Draw(0)


class Candidates:
    def __init__(
        self,
        grounds: Priority,
        holder: str,
        own_gang: str = "",
        spared: Container[str] = (),
        disruption_budgets: DisruptionBudgets | None = None,
    ) -> None:
        state = grounds.state
        self._state, self._own_gang, self._spared = state, own_gang, spared
        self.grounds, self.floors = grounds, Floors(state, grounds.rank, holder)
        self.next_of_age = inf
        """When the first of those that were too young to be reclaimed no longer is."""
        self._minds_backoffs = disruption_budgets is None
        self._budgets = disruption_budgets or budgets(state)
        self._counted: dict[str, Members] = {}
        self._peers: dict[tuple[str, int], Peers] = {}
        self._draws: dict[tuple[str, bool], Draws] = {}
        self._unreadable: dict[str, bool] = {}
        self._floor_draws: dict[Peers, dict[str, Draws]] = {}
        self._spared_parts: dict[tuple[Peers, str], tuple[Pod, ...]] = {}
        self._has_sub_groups = False
        self._began: dict[Peers, int] = {}
        self._wholes: dict[Peers, tuple[Pod, ...]] = {}

    def on(self, node: str, in_the_way: InTheWay | None = None) -> list[Pod]:
        """The most expendable first."""
        present = self._state.room.pods_on(node).values()
        pods = list(filter(in_the_way, present))
        self._state.meter.spend(len(present) // 2 + _STEPS_A_CANDIDATE * len(pods))
        return sorted(filter(self.may_choose, pods), key=self.expendability)

    def may_choose(self, pod: Pod) -> bool:
        return self.grounds.aims_at(pod) and self._may_go(pod)

    def expendability(self, pod: Pod) -> tuple[int, int, int, str]:
        return self.grounds.weight(pod), *expendability(pod)

    def weight(self, pods: Iterable[Pod]) -> int:
        return sum(map(self.grounds.weight, pods))

    def draws(self, pod: Pod, alone: bool) -> Draws:
        """Of evicting the pod alone, or with its gang."""
        if (pod.uid, alone) not in self._draws:
            draws = {} if pod.is_stand_in else self._budgets.draws(pod)
            if draws:
                self._state.meter.spend(_STEPS_A_BUDGET)
            for peers in self.peers_of(pod) if alone else ():
                draws.update(draws_on(peers, pod))
            if is_guarded := self.floors.guard(pod):
                draws.update(self._on_floors(pod, () if alone else self.peers_of(pod)))
            if alone and (pod.is_stand_in or (is_guarded and not self.floors.are_borrowed([pod]))):
                draws[Allowance("pod", pod.uid)] = _NONE
            self._draws[pod.uid, alone] = draws
        return self._draws[pod.uid, alone]

    def groups_with(self, pod: Pod) -> list[tuple[Pod, ...]]:
        """The pods that it can go together with, stand-ins included."""
        if not (pod.memberships or pod.native_gang or pod.is_stand_in):
            return []
        users = self._state.cluster.users_behind(pod) if pod.is_stand_in else [pod]
        runs = dict.fromkeys(
            each for user in sorted(users, key=expendability) for each in self.peers_of(user)
        )
        if runs or not pod.is_stand_in:
            parts = (self._sub_group_with(pod, each) for each in runs if each.minimum)
            return [*filter(None, parts), *map(self.whole, runs)]
        return [self.together(sorted(users, key=expendability))]

    def split_no_gang(self, pods: Sequence[Pod], beside: Set[str] = frozenset()) -> bool:
        """Each sub-group or member that a gang can spare may be one too many with the others."""
        if not self._has_sub_groups:
            return True
        runs = {each for pod in pods for each in self.peers_of(pod) if each.minimum}
        gone = {pod.uid for pod in pods} | beside if runs else ()
        return not any(each.is_split_without(gone) for each in runs)

    def _sub_group_with(self, pod: Pod, peers: Peers) -> tuple[Pod, ...]:
        if (found := peers.sub_groups.get(pod.uid)) is None or len(found.present) == len(
            peers.pods
        ):
            return ()
        if (key := (peers, found.name)) not in self._spared_parts:
            is_spare = not peers.is_split_without({each.uid for each in found.present})
            self._spared_parts[key] = self.together(found.present) if is_spare else ()
        return self._spared_parts[key]

    def peers_of(self, pod: Pod) -> list[Peers]:
        if pod.native_gang and pod.rare.native_group:
            if (name := (native_key(pod), 0)) not in self._peers:
                pods = sorted(
                    (p for p in self._state.cluster.native_gang_of(pod) if p.placed), key=in_order
                )
                self._peers[name] = Peers(
                    "", pods, {Allowance("gang", pods[0].uid): _NONE} if pods else {}
                )
            return [self._peers[name]]
        found = []
        for key in gang_keys(pod):
            run = self._members(key).run_of(pod)
            if (name := (key, id(run))) not in self._peers:
                self._peers[name] = peers_among(self._members(key), run.placed)
                self._has_sub_groups |= self._peers[name].minimum is not None
            found.append(self._peers[name])
        return found

    def can_weigh(self, pod: Pod) -> bool:
        """Whether it is known what evicting the pod would do to its gang."""
        return not (pod.memberships and any(map(self._is_unreadable, gang_keys(pod))))

    def runs_split_by(self, victims: Iterable[Pod]) -> list[Peers]:
        """Those that cannot spare their members among the victims."""
        draws: dict[Peers, list[Draws]] = {}
        for pod in victims:
            for peers in self.peers_of(pod) if pod.placed else ():
                draws.setdefault(peers, []).append(draws_on(peers, pod))
        return [peers for peers, each in draws.items() if overdraws(each)]

    def _may_go(self, pod: Pod) -> bool:
        state = self._state
        if not self.grounds.includes(pod) or pod.uid in self._spared:
            return False
        backoffs = state.evictions.backoffs and self._minds_backoffs
        if backoffs and state.evictions.is_backing_off(pod, state.now):
            return False
        for key in gang_keys(pod):
            if key == self._own_gang or self._is_unreadable(key):
                return False
        return not isinstance(self.grounds, Reclaim) or self._is_of_age(pod)

    def _on_floors(self, pod: Pod, runs: Sequence[Peers]) -> Draws:
        if runs and runs[0] not in self._floor_draws:
            pods = runs[0].pods
            self._floor_draws[runs[0]] = dict(
                zip((p.uid for p in pods), self.floors.draws_of(pods), strict=True)
            )
        known = self._floor_draws[runs[0]].get(pod.uid) if runs else None
        return self.floors.draws_of([pod])[0] if known is None else known

    def _is_of_age(self, pod: Pod) -> bool:
        """`minRuntime` runs from the start of its gang, or each new member would renew it."""
        state = self._state
        seconds = state.books.tree.of(pod).min_runtime
        if not (seconds and self.floors.guard(pod)):
            return True
        if pod.is_stand_in:
            return all(map(self._is_of_age, state.cluster.users_behind(pod)))
        runs = self.peers_of(pod)
        if runs and runs[0] not in self._began:
            self._began[runs[0]] = min(
                state.cluster.latest(p).bound_at for p in (pod, *runs[0].pods)
            )
        # Times in the API are cut to whole seconds.
        of_age = (self._began[runs[0]] if runs else pod.bound_at) + seconds + 1
        if state.now < of_age:
            self.next_of_age = min(self.next_of_age, of_age)
        return state.now >= of_age

    def respect_guarantees(self, pods: Sequence[Pod]) -> bool:
        """Whether all of these may go together."""
        if not (self._state.books.are_kept and any(map(self.floors.guard, pods))):
            return True
        return self.floors.are_borrowed(pods) and not overdraws(self.floors.draws_of(pods))

    def whole(self, peers: Peers) -> tuple[Pod, ...]:
        """All of them if they can be evicted, else none."""
        if peers not in self._wholes:
            self._wholes[peers] = self.together(peers.pods)
        return self._wholes[peers]

    def within_budgets(self, pods: Sequence[Pod]) -> bool:
        guarded = set(filter(self._state.cluster.budgets, {pod.namespace for pod in pods}))
        return not guarded or self._budgets.allow(pod for pod in pods if not pod.is_stand_in)

    def _members(self, key: str) -> Members:
        if key not in self._counted:
            self._state.members.pin(key)
            members = self._counted[key] = self._state.members(key)
            self._state.meter.spend(_STEPS_A_GANG + _STEPS_A_MEMBER * len(members.pods))
        return self._counted[key]

    def _is_unreadable(self, key: str) -> bool:
        if key not in self._unreadable:
            self._unreadable[key] = is_unreadable(self._state, key)
        return self._unreadable[key]

    def together(self, pods: Sequence[Pod]) -> tuple[Pod, ...]:
        if not (all(map(self._may_go, pods)) and self.within_budgets(pods)):
            return ()
        together = self._with_stand_ins(pods) if any(pod.uses for pod in pods) else tuple(pods)
        return together if self.respect_guarantees(together) else ()

    def _with_stand_ins(self, pods: Sequence[Pod]) -> tuple[Pod, ...]:
        cluster, uids = self._state.cluster, {pod.uid for pod in pods}
        stand_ins = filter(self._may_go, cluster.stand_ins_of(pods))
        return (
            *pods,
            *(s for s in stand_ins if all(p.uid in uids for p in cluster.users_behind(s))),
        )


class Tally:
    """How much of each allowance a set of victims has drawn."""

    def __init__(self, candidates: Candidates, drawn: Counter[Allowance] | None = None) -> None:
        self._candidates = candidates
        self.drawn = Counter(drawn)

    def copy(self) -> "Tally":
        return Tally(self._candidates, self.drawn)

    def weight(self, pods: Iterable[Pod]) -> int:
        return self._candidates.weight(pods)

    def allows(self, pods: Iterable[Pod], alone: bool = True) -> bool:
        draws = [each for pod in pods if (each := self._candidates.draws(pod, alone))]
        return not (draws and overdraws(draws, self.drawn))

    def draw(self, pods: Iterable[Pod], alone: bool = True) -> None:
        for pod in pods:
            for each, draw in self._candidates.draws(pod, alone).items():
                self.drawn[each] += draw.amount


def expendability(pod: Pod) -> tuple[int, int, str]:
    """Lowest priority first, then the youngest, which has the least work to lose."""
    return (pod.priority, -pod.created, pod.uid)
