"""A pod that waits for its queue's limit is marked, so that Cluster Autoscaler buys it no node.

That is one which would pass a limit together with all that is ahead of it in its lane.
"""

from collections.abc import Sequence

from extender.core.api.effects import DelayScaleUp
from extender.core.api.records import Pod, Ref
from extender.core.fit.caps import Caps
from extender.core.placement.node_set import NodeSet
from extender.core.placement.totals import least_taken
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import PROMISES, Purpose
from extender.core.state.state import Seeker, State
from extender.core.tenancy.tree import Branch

_ANY_AMOUNT = 2**63
_GRANTED = (*PROMISES, Purpose.MIN_RESOURCES, Purpose.TURN)


def review(state: State, lane: Branch) -> None:
    """Those for whom it has changed are then told."""
    entries = state.queue.lane(lane.path) if lane.limited else ()
    if not entries:
        return
    resources = sorted({name for _, account in lane.limited for name in account.limit})
    wanted = tuple((name, _ANY_AMOUNT) for name in resources)
    caps = state.charges.limits(lane.path, wanted, lambda class_: class_.purpose in _GRANTED)
    assert caps is not None
    caps.give_back_terminating()
    state.meter.spend(2 * len(entries))
    beyond: set[object] = set()
    for entry in entries:
        is_beyond = entry.demand in beyond or not _admit(state, caps, entry)
        if is_beyond:
            beyond.add(entry.demand)
        # Its victims will make up for it.
        is_beyond = is_beyond and not state.reservations.get(entry.key, Purpose.PREEMPTION)
        if state.seeker(entry.key).search.see_beyond_limit(is_beyond):
            state.work.tell(entry.key)


def keep_true(state: State, seeker: Seeker, pods: Sequence[Pod]) -> None:
    if not (state.books.are_kept and state.books.tree.of(pods[0]).limited):
        seeker.search.see_beyond_limit(False)
    is_wanted = seeker.search.is_beyond_limit
    for pod in pods if state.activity.is_active else ():
        if is_wanted is not None and state.queue_notes.take_delay(pod, is_wanted):
            state.emit(DelayScaleUp(Ref.to(pod), is_wanted))


def _admit(state: State, caps: Caps, entry: Entry) -> bool:
    wanted = least_taken(entry.demand)
    on = NodeSet(entry.demand.constraints).nodes(state.room.empty()) if caps.has_pools else None
    state.meter.spend(5 if on is None else 30)
    if any(caps.passed_by(wanted, on)):
        return False
    caps.charge_within(wanted, on)
    return True
