"""A gang has one place in the queue. If several of its runs wait, it goes to one that can start."""

from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.runs import RunMembers
from extender.core.reconcile import sub_group_turns
from extender.core.reconcile.entry import hindrance
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State

_MOST_COMPARED = 8
_NO_HOLD_FOR = 1.0


def choose(state: State, gang: Gang, members: Members) -> Members:
    """The first that fits now, or else the first that the empty cluster would hold."""
    parts = members.ready_sub_groups if members.policies else ()
    if parts and (members.is_joining or len(members.ready_runs) < 2):
        return sub_group_turns.choose(state, gang, members)
    if len(members.runs) == 1 and not gang.run.has_rivals:
        gang.run.give_turn(None)
        return members
    unlike: dict[object, RunMembers] = {}
    for run in members.ready_runs if len(members.ready_runs) > 1 else ():
        asks = frozenset((pod.shape, pod.priority) for pod in run.pending)
        unlike.setdefault((asks, len(run.pending), len(run.placed)), run)
    rivals = list(unlike.values())[:_MOST_COMPARED]
    gang.run.see_rivals(len(rivals) > 1)
    state.rivalries.note(gang.key, gang.run.has_rivals)
    if len(rivals) < 2:
        gang.run.give_turn(None)
        is_first = not members.ready_runs or members.run is members.ready_runs[0]
        return members if is_first else _with_turn(state, gang, None)
    if state.reservations.get(gang.key, Purpose.PREEMPTION):  # Its victims are leaving.
        return members
    # One whose plans keep failing must not take every try.
    start, before = gang.backoff.failures % len(rivals), gang.run.turn
    rivals = rivals[start:] + rivals[:start]
    members = _with_turn(
        state,
        gang,
        min(rivals, key=lambda run: hindrance(state, gang, _with_turn(state, gang, run))),
    )
    if gang.run.turn != before and state.reservations.get(gang.key, Purpose.OVERTAKEN):
        # Another gang may take the room that comes free, and the turn go straight back.
        gang.search.not_before(state.now + _NO_HOLD_FOR)
        state.cancel(gang.key, Purpose.OVERTAKEN)
    return members


def _with_turn(state: State, gang: Gang, run: RunMembers | None) -> Members:
    gang.run.give_turn(run)
    state.members.recount(gang.key)
    return state.members(gang.key)
