"""Volcano's `subGroupPolicy`."""

from collections import Counter
from collections.abc import Sequence

from extender.core.api.records import SubGroupPolicy
from extender.objects.decoding import Int32, Schema
from extender.objects.problems import Problems, shown
from extender.objects.selectors import LabelSelector, read_label_selector
from extender.objects.tiers import NetworkTopology, read_network
from extender.objects.topology import within_bounds

_MOST_POLICIES = 128
"""Each member is matched against each."""


class Policy(Schema):
    name: str = ""
    label_selector: LabelSelector | None = None
    match_label_keys: list[str] = []
    sub_group_size: Int32 = 1
    min_sub_groups: Int32 = 0
    network_topology: NetworkTopology | None = None


def read_policies(policies: Sequence[Policy], problems: Problems) -> tuple[SubGroupPolicy, ...]:
    if len(policies) > _MOST_POLICIES:
        problems.append(f"subGroupPolicy has {len(policies)} entries; at most {_MOST_POLICIES} fit")
        return ()
    for name, times in Counter(each.name for each in policies).items():
        if times > 1:
            problems.append(f"subGroupPolicy has {times} entries named {shown(name)}")
    return tuple(_policy(each, problems) for each in policies)


def _policy(policy: Policy, problems: Problems) -> SubGroupPolicy:
    what = f"subGroupPolicy {shown(policy.name)}:"
    size, minimum = policy.sub_group_size, policy.min_sub_groups
    if size < 1:
        problems.append(f"{what} subGroupSize {size} is not a positive number")
    if minimum < 0:
        problems.append(f"{what} minSubGroups {minimum} is negative")
    topology = read_network(policy.network_topology, f"{what} networkTopology", problems)
    return SubGroupPolicy(
        policy.name,
        read_label_selector(policy.label_selector, f"{what} labelSelector", problems) or (),
        tuple(dict.fromkeys(policy.match_label_keys)),
        max(size, 1),
        max(minimum, 0),
        within_bounds(topology, problems),
    )
