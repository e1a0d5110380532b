"""A pod that waits for its queue's limit is marked, so that Cluster Autoscaler buys it no node.

That is one which would pass a limit together with all that is ahead of it in its lane.
"""

from collections.abc import Sequence

from extender.core.api.effects import DelayScaleUp
from extender.core.api.records import Amounts, Constraints, Pod, Ref
from extender.core.fit.caps import Caps
from extender.core.fit.rules import takes
from extender.core.placement.node_set import NodeSet
from extender.core.placement.totals import least_taken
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
    caps = _left_for(state, lane)
    state.meter.spend(2 * len(entries))
    beyond: set[object] = set()
    for entry in entries:
        demand = entry.demand
        is_beyond = demand in beyond or not _admit(
            state, caps, least_taken(demand), demand.constraints
        )
        if is_beyond:
            beyond.add(demand)
        # Its victims will make up for it.
        is_beyond = is_beyond and not state.reservations.get(entry.key, Purpose.PREEMPTION)
        if state.seeker(entry.key).search.see_beyond_limit(is_beyond):
            state.work.tell(entry.key)


def keep_true(state: State, seeker: Seeker, pods: Sequence[Pod], needed: int = 1) -> None:
    """Those beyond the first `needed` would start one by one, and may meet the limit sooner."""
    lane = state.books.tree.of(pods[0]) if state.books.are_kept else None
    if not (lane and lane.limited):
        seeker.search.see_beyond_limit(False)
    is_beyond = seeker.search.is_beyond_limit
    if is_beyond is None or not state.activity.is_active:
        return
    has_spare = not is_beyond and len(pods) > needed
    spare = _spare_beyond(state, lane, pods, needed) if has_spare and lane and lane.limited else ()
    for pod in pods:
        is_wanted = is_beyond or pod.uid in spare
        if state.queue_notes.take_delay(pod, is_wanted):
            state.emit(DelayScaleUp(Ref.to(pod), is_wanted))


def _left_for(state: State, lane: Branch) -> Caps:
    resources = sorted({name for _, account in lane.limited for name in account.limit})
    wanted = tuple((name, _ANY_AMOUNT) for name in resources)
    caps = state.charges.limits(lane.path, wanted, lambda class_: class_.purpose in _GRANTED)
    assert caps is not None
    caps.give_back_terminating()
    return caps


def _spare_beyond(state: State, lane: Branch, pods: Sequence[Pod], needed: int) -> set[str]:
    caps = _left_for(state, lane)
    admitted = [_admit(state, caps, takes(pod.shape), (pod.shape.constraints,)) for pod in pods]
    return {pod.uid for pod, fits in zip(pods[needed:], admitted[needed:], strict=True) if not fits}


def _admit(state: State, caps: Caps, wanted: Amounts, where: tuple[Constraints, ...]) -> bool:
    on = NodeSet(where).nodes(state.room.empty()) if caps.has_pools else None
    state.meter.spend(5 if on is None else 30)
    if any(caps.passed_by(wanted, on)):
        return False
    caps.charge_within(wanted, on)
    return True
