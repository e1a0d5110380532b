"""Volcano's sub-groups: each starts whole, and a gang needs so many of each policy's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from extender.core.api.records import Pod, SubGroupPolicy
from extender.core.fit.selectors import selects


class SubGroup(NamedTuple):
    policy: SubGroupPolicy
    name: str
    present: list[Pod]
    """Those that count and need no room."""
    pending: list[Pod]

    @property
    def missing(self) -> int:
        return max(self.policy.size - len(self.present), 0)

    @property
    def is_ready(self) -> bool:
        return self.missing <= len(self.pending)

    @property
    def may_join(self) -> bool:
        """One that has begun never waits for a quorum again: a member may have done its work."""
        return self.is_ready or bool(self.present and self.pending)


def sub_group_of(policies: Sequence[SubGroupPolicy], pod: Pod) -> tuple[SubGroupPolicy, str] | None:
    for policy in policies:
        if selects(policy.selector, pod.labels) and all(key in pod.labels for key in policy.keys):
            return policy, "/".join((policy.name, *(pod.labels[key] for key in policy.keys)))
    return None


def divide(
    policies: Sequence[SubGroupPolicy], present: Iterable[Pod], pending: Iterable[Pod]
) -> list[SubGroup]:
    """Those that are nearest to being whole first, and then in the order of their members."""
    found: dict[str, SubGroup] = {}
    for pods, are_present in ((present, True), (pending, False)) if policies else ():
        for pod in pods:
            if known := sub_group_of(policies, pod):
                each = found.get(known[1]) or found.setdefault(known[1], SubGroup(*known, [], []))
                (each.present if are_present else each.pending).append(pod)
    return sorted(found.values(), key=lambda each: (not each.is_ready, each.missing))


def needed(
    policies: Sequence[SubGroupPolicy], sub_groups: Sequence[SubGroup]
) -> Iterator[SubGroup]:
    """As many as there are of those that the gang cannot do without."""
    for policy in policies:
        yield from [each for each in sub_groups if each.policy is policy][: policy.minimum]


def missing(policies: Sequence[SubGroupPolicy], pods: Iterable[Pod]) -> int:
    """How many members these are short of them."""
    have = (
        min(len(e.present), e.policy.size) for e in needed(policies, divide(policies, pods, ()))
    )
    return sum(each.size * each.minimum for each in policies) - sum(have)


def unready(
    policies: Sequence[SubGroupPolicy], sub_groups: Sequence[SubGroup]
) -> list[tuple[SubGroupPolicy, int]]:
    """Each policy that has too few complete sub-groups, and how many it has."""
    counts = ((p, sum(e.is_ready for e in sub_groups if e.policy is p)) for p in policies)
    return [(policy, count) for policy, count in counts if count < policy.minimum]


def choose(
    policies: Sequence[SubGroupPolicy],
    sub_groups: Sequence[SubGroup],
    pending: Sequence[Pod],
    count: int,
    roles: Iterable[tuple[str, int]],
) -> list[Pod] | None:
    """At least so many pods, in whole sub-groups, with those that the gang and its roles need."""
    taken = {each.name: each for each in needed(policies, sub_groups) if each.is_ready}
    taken |= {each.name: each for each in sub_groups if not each.missing}
    others = {each.name: each for each in sub_groups if each.is_ready and each.name not in taken}
    in_some = {pod.uid for each in sub_groups for pod in each.pending}
    spare = [pod for pod in pending if pod.uid not in in_some]
    chosen: list[Pod] = []

    def take(each: SubGroup) -> None:
        chosen.extend(each.pending[: each.missing])
        spare.extend(each.pending[each.missing :])

    for each in taken.values():
        take(each)
    for role, least in roles:
        for _ in range(least - sum(pod.role == role for pod in chosen)):
            bringing = (e for e in others.values() if any(p.role == role for p in e.pending))
            if pod := next((pod for pod in spare if pod.role == role), None):
                spare.remove(pod)
                chosen.append(pod)
            elif (another := next(bringing, None)) is not None:
                take(others.pop(another.name))
            if not (pod or another) or sum(pod.role == role for pod in chosen) >= least:
                break
    rest = iter(others.values())
    while len(chosen) + len(spare) < count:
        if (another := next(rest, None)) is None:
            return None
        take(another)
    return chosen + spare[: max(count - len(chosen), 0)]
