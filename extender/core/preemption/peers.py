"""The placed members of one run, and how many of them it can spare."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from extender.core.api.records import Pod, SubGroupPolicy
from extender.core.gangs.allowances import Allowance, Draw, Draws
from extender.core.gangs.members import Members
from extender.core.gangs.runs import Minimum
from extender.core.gangs.sub_groups import SubGroup, divide


@dataclass(frozen=True, eq=False)
class Peers:
    """Of a gang of ours, or of one of Kubernetes' own API."""

    gang: str
    """Nothing for the latter."""
    pods: Sequence[Pod]
    spare: Draws
    """How many can go without the rest."""
    minimum: Minimum | None = None
    """If it has sub-groups."""

    @cached_property
    def sub_groups(self) -> Mapping[str, SubGroup]:
        """By the UID of each member."""
        found = divide(self.minimum.sub_groups, self.pods, ()) if self.minimum else ()
        return {pod.uid: each for each in found for pod in each.present}

    def is_split_without(self, gone: Collection[str]) -> bool:
        """Of one that has sub-groups. This costs no more for a large one."""
        minimum, (roles, whole) = self.minimum, self._counts
        assert minimum is not None
        lost = [self._by_uid[uid] for uid in gone if uid in self._by_uid]
        if len(lost) == len(self.pods):
            return False
        parts = [each for pod in lost if (each := self.sub_groups.get(pod.uid))]
        losses, whole = Counter(each.name for each in parts), whole.copy()
        for each in {each.name: each for each in parts}.values():
            left = len(each.present) - losses[each.name]
            if 0 < left < each.policy.size:
                return True
            whole[each.policy] -= not (left or each.missing)
        roles = roles - Counter(pod.role for pod in lost)
        return (
            len(self.pods) - len(lost) < minimum.size
            or any(roles[role] < count for role, count in minimum.roles)
            or any(whole[policy] < policy.minimum for policy in minimum.sub_groups)
        )

    def lost_with(self, victims: Iterable[Pod]) -> Sequence[Pod]:
        """If it cannot spare these alone: their sub-groups, if it can spare those, or else all."""
        if self.minimum is None:
            return self.pods
        own = (pod for pod in victims if pod.uid in self._by_uid)
        parts = (each.present if (each := self.sub_groups.get(p.uid)) else [p] for p in own)
        lost = {pod.uid: pod for part in parts for pod in part}
        return self.pods if self.is_split_without(lost) else list(lost.values())

    @cached_property
    def _by_uid(self) -> Mapping[str, Pod]:
        return {pod.uid: pod for pod in self.pods}

    @cached_property
    def _counts(self) -> tuple[Counter[str], Counter[SubGroupPolicy]]:
        """Its members by role, and its whole sub-groups by policy."""
        parts = {each.name: each for each in self.sub_groups.values()}.values()
        whole = Counter(each.policy for each in parts if not each.missing)
        return Counter(pod.role for pod in self.pods), whole


def draws_on(peers: Peers, pod: Pod) -> Draws:
    if len(peers.spare) == 1:  # That of the gang as a whole.
        return peers.spare
    run = peers.pods[0].uid if peers.pods else ""
    parts = (
        Allowance("gang", run),
        Allowance("role", f"{run}/{pod.role}"),
        Allowance("role", f"{run} {part.name if (part := peers.sub_groups.get(pod.uid)) else ''}"),
        Allowance("pod", pod.uid),
    )
    return {each: peers.spare[each] for each in parts if each in peers.spare}


def peers_among(members: Members, placed: Sequence[Pod]) -> Peers:
    sizes, minimum = _sizes(members, placed), members.terms_of_minimum
    for each in divide(minimum.sub_groups, placed, ()):
        sizes[Allowance("role", f"{placed[0].uid} {each.name}")] = (
            len(each.present) - each.policy.size
        )
    spare = {each: Draw(size) for each, size in sizes.items()}
    return Peers(members.key, placed, spare, minimum if minimum.sub_groups else None)


def _sizes(members: Members, placed: Sequence[Pod]) -> dict[Allowance, int]:
    """A run's allowances go by the UID of its first member."""
    run, is_whole = placed[0].uid if placed else "", members.minimum and not members.missing(placed)
    spare = {Allowance("gang", run): len(placed) - members.minimum if is_whole else 0}
    roles = Counter(pod.role for pod in placed if members.roles)
    spare.update((Allowance("role", f"{run}/{role}"), roles[role] - n) for role, n in members.roles)
    if spare[Allowance("gang", run)] <= 0:
        return spare
    # The rest cannot run without the member that owns them, as a Spark driver does, or that is
    # the one odd shape among many, as a Ray head or an MPI launcher is.
    vital = {pod.owner.uid for pod in placed if pod.owner}
    shapes = Counter(pod.shape.as_written for pod in placed)
    odd = [pod.uid for pod in placed if shapes[pod.shape.as_written] == 1]
    vital.update(odd if len(odd) == 1 else ())
    return spare | {Allowance("pod", uid): 0 for uid in vital}
