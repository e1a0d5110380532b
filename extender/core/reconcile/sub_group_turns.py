"""A gang has one place in the queue. If several sub-groups wait, it goes to some that can start."""

from collections import Counter

from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.sub_groups import SubGroup
from extender.core.reconcile.entry import hindrance
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State

_MOST_COMPARED = 8
_ROOM_LASTS = 1.0


def choose(state: State, gang: Gang, members: Members) -> Members:
    """The first kind that fits now, or else the first that the empty cluster would hold."""
    kinds, is_joining = _kinds(members), members.is_joining
    gang.run.see_rivals(len(kinds) > 1)
    state.rivalries.note(gang.key, gang.run.has_rivals)
    if not kinds or state.reservations.get(gang.key, Purpose.PREEMPTION):
        return members

    def with_turn(parts: list[SubGroup]) -> Members:
        if (names := tuple(each.name for each in parts)) != gang.run.sub_group_turn:
            gang.run.give_sub_group_turn(names)
            state.members.recount(gang.key)
        return state.members(gang.key)

    def hindered(parts: list[SubGroup]) -> int:
        return hindrance(state, gang, with_turn(parts))

    chosen = kinds[0]
    if len(kinds) > 1:
        chosen = min(kinds, key=lambda parts: hindered(parts[:1] if is_joining else parts))
    if not is_joining:
        return with_turn(chosen)
    # Each plan takes kube-scheduler a round, so as many join at once as there is room for.
    count = min(len(chosen), max(state.settings.max_parked // chosen[0].policy.size, 1))
    count = 1 if count > 1 and (gang.backoff.failures or hindered(chosen[:1])) else count
    while count > 1 and hindered(chosen[:count]):
        count //= 2
    if count > 1:  # A gang that is ahead may take the room.
        state.timers.remind(gang.key, state.now + _ROOM_LASTS)
    return with_turn(chosen[:count])


def _kinds(members: Members) -> list[list[SubGroup]]:
    """Those that ask for the same, together. For the minimum, only where it has a choice."""
    alike: dict[object, list[SubGroup]] = {}
    for each in members.ready_sub_groups:
        asks = frozenset((pod.shape, pod.priority) for pod in each.pending)
        alike.setdefault(each.name if each.present else (each.policy, asks), []).append(each)
    kinds = list(alike.values())
    if not members.is_joining:
        of_policy = Counter(each[0].policy for each in kinds)
        kinds = [each for each in kinds if of_policy[each[0].policy] > 1]
    return kinds[:_MOST_COMPARED]
