"""A slice beyond its gang's minimum has no plan, and its first member decides its domain.

So that member alone may evict, and does so for the whole slice.
"""

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.state.state import State


def starting_with(state: State, member: Pod) -> list[Pod]:
    """The members of its slice by rank, if that must be in one domain and has none yet."""
    gang = state.gangs.get(gang_keys(member)[0]) if member.memberships else None
    if gang is None or not gang.summary.is_divided:
        return []
    network = state.members.network(state.members(gang.key), member)
    if network is None or member.uid not in network.ranks:
        return []
    required = [each for each in network.levels_of(member) if each.required]
    return network.pending_beside(member) if required and not required[-1].anchors else []


def follows_another(state: State, member: Pod) -> bool:
    return any(first.uid != member.uid for first in starting_with(state, member)[:1])
