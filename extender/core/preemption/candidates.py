"""The pods that one preemptor may evict, and in which combinations.

A pod in no gang, or a member beyond its gang's minimum, can go alone. Any other member goes only
with its whole run, and the devices of a shared claim only with all of its pods.
"""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.cache.membership import native_key
from extender.core.fit.shortage import InTheWay
from extender.core.gangs.members import Members
from extender.core.gangs.runs import in_order
from extender.core.preemption.allowances import Allowance, Draws, overdraws
from extender.core.preemption.eviction import budgets
from extender.core.reservations.displacement import Displaceable, Rank, Ranked
from extender.core.state.faults import is_unreadable
from extender.core.state.state import State


@dataclass(frozen=True, eq=False)
class Peers:
    """The placed members of one run, or of a gang of Kubernetes' own API."""

    gang: str
    """Nothing for the latter."""
    pods: Sequence[Pod]
    spare: Draws
    """How many can go without the rest."""


class Candidates:
    def __init__(
        self, state: State, preemptor: Ranked, own_gang: str = "", spared: Container[str] = ()
    ) -> None:
        self._state, self._own_gang, self._spared = state, own_gang, spared
        self._displaceable = Displaceable(Rank.of(preemptor))
        self._budgets = budgets(state)
        self._members = cache(state.members)
        self._peers: dict[tuple[str, int], Peers] = {}
        self._draws: dict[tuple[str, bool], Draws] = {}
        self._is_unreadable = cache(partial(is_unreadable, state))
        self.whole = cache(self._whole)

    def on(self, node: str, in_the_way: InTheWay | None = None) -> list[Pod]:
        """The most expendable first."""
        pods = filter(in_the_way, self._state.room.pods_on(node).values())
        return sorted(filter(self._may_go, pods), key=expendability)

    def draws(self, pod: Pod, alone: bool) -> Draws:
        """Of evicting the pod alone, or with its gang."""
        if (pod.uid, alone) not in self._draws:
            if pod.is_stand_in:
                return {Allowance("pod", pod.uid): 0} if alone else {}
            draws = self._draws[pod.uid, alone] = self._budgets.draws(pod)
            for peers in self.peers_of(pod) if alone else ():
                draws.update(_draws_on(peers, pod))
        return self._draws[pod.uid, alone]

    def groups_with(self, pod: Pod) -> list[tuple[Pod, ...]]:
        """The pods that it can go together with, stand-ins included."""
        users = self._state.cluster.users_behind(pod) if pod.is_stand_in else [pod]
        runs = dict.fromkeys(
            each for user in sorted(users, key=expendability) for each in self.peers_of(user)
        )
        if runs or not pod.is_stand_in:
            return list(map(self.whole, runs))
        return [self._together(sorted(users, key=expendability))]

    def peers_of(self, pod: Pod) -> list[Peers]:
        if pod.native_gang and pod.rare.native_group:
            if (name := (native_key(pod), 0)) not in self._peers:
                pods = sorted(
                    (p for p in self._state.cluster.native_gang_of(pod) if p.placed), key=in_order
                )
                self._peers[name] = Peers(
                    "", pods, {Allowance("gang", pods[0].uid): 0} if pods else {}
                )
            return [self._peers[name]]
        found = []
        for key in gang_keys(pod):
            run = self._members(key).run_of(pod)
            if (name := (key, id(run))) not in self._peers:
                self._peers[name] = Peers(key, run.placed, _spare(self._members(key), run.placed))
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
                draws.setdefault(peers, []).append(_draws_on(peers, pod))
        return [peers for peers, each in draws.items() if overdraws(each)]

    def _may_go(self, pod: Pod) -> bool:
        return (
            self._displaceable.includes(pod)
            and not self._state.evictions.is_backing_off(pod, self._state.now)
            and pod.uid not in self._spared
            and self._own_gang not in gang_keys(pod)
            and self.can_weigh(pod)
        )

    def _whole(self, peers: Peers) -> tuple[Pod, ...]:
        """All of them if they can be evicted, else none."""
        return self._together(peers.pods)

    def _together(self, pods: Sequence[Pod]) -> tuple[Pod, ...]:
        if not (all(map(self._may_go, pods)) and Tally(self).allows(pods, alone=False)):
            return ()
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
        self._drawn = Counter(drawn)

    def copy(self) -> "Tally":
        return Tally(self._candidates, self._drawn)

    def allows(self, pods: Iterable[Pod], alone: bool = True) -> bool:
        draws = [each for pod in pods if (each := self._candidates.draws(pod, alone))]
        return not (draws and overdraws(draws, self._drawn))

    def draw(self, pods: Iterable[Pod], alone: bool = True) -> None:
        for pod in pods:
            self._drawn.update(self._candidates.draws(pod, alone).keys())


def expendability(pod: Pod) -> tuple[int, int, str]:
    """Lowest priority first, then the youngest, which has the least work to lose."""
    return (pod.priority, -pod.created, pod.uid)


def _draws_on(peers: Peers, pod: Pod) -> Draws:
    run = peers.pods[0].uid if peers.pods else ""
    parts = (
        Allowance("gang", run),
        Allowance("role", f"{run}/{pod.role}"),
        Allowance("pod", pod.uid),
    )
    return {each: peers.spare[each] for each in parts if each in peers.spare}


def _spare(members: Members, placed: Sequence[Pod]) -> dict[Allowance, int]:
    """A run's allowances go by the UID of its first member."""
    run, is_whole = placed[0].uid if placed else "", members.minimum and not members.missing(placed)
    spare = {Allowance("gang", run): len(placed) - members.minimum if is_whole else 0}
    roles = Counter(pod.role for pod in placed)
    spare.update((Allowance("role", f"{run}/{role}"), roles[role] - n) for role, n in members.roles)
    # The rest cannot run without the member that owns them, as a Spark driver does, or that is
    # the one odd shape among many, as a Ray head or an MPI launcher is.
    vital = {pod.owner.uid for pod in placed if pod.owner}
    shapes = Counter(pod.shape.as_written for pod in placed)
    odd = [pod.uid for pod in placed if shapes[pod.shape.as_written] == 1]
    vital.update(odd if len(odd) == 1 else ())
    return spare | {Allowance("pod", uid): 0 for uid in vital}
