"""A pod that needs no plan and was kept out of reserved room is woken once it would pass."""

from collections.abc import Sequence

import numpy as np

from extender.core.api.effects import Wake
from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod, Ref
from extender.core.fit.ledger import Mask
from extender.core.gangs import condition
from extender.core.holds.ordinary import Bounds
from extender.core.placement.strategy import PACK
from extender.core.plans.offers import is_complete
from extender.core.state.faults import Contained
from extender.core.state.kept_out import Refused
from extender.core.state.state import State

TIMER = ""
"""The key of this module's reminder; no gang has it."""

_RECALL_AFTER = 0.25
_MAX_NOMINATIONS = 8


def note_refused(state: State, pod: Pod, offered: Sequence[str]) -> None:
    before = state.kept_out.take(pod.uid)
    nominated = before.nominated if before else ()
    if is_complete(pod, offered):
        state.kept_out.add(Refused(Ref.to(pod), tuple(offered), nominated=nominated))
    else:
        state.kept_out.add(Refused(Ref.to(pod), was_sampled=True, nominated=nominated))
        state.timers.remind(TIMER, state.now + _RECALL_AFTER)


def recall(state: State, pod: Pod) -> None:
    """After a restart, the pod's own condition tells that we had refused it."""
    if pod.uid in state.kept_out or not condition.is_refused_for_reservation(pod):
        return
    if pod.pending and state.is_ours(pod):
        state.kept_out.add(Refused(Ref.to(pod)))
        state.work.recheck_kept_out()


def wake_those_that_pass(state: State) -> None:
    for refused in state.kept_out.asleep():
        if pod := state.cluster.find(refused.pod):
            with Contained(state, pod):
                _wake_if_it_passes(state, refused, pod)


def _wake_if_it_passes(state: State, refused: Refused, pod: Pod) -> None:
    if not all(state.has_started_for(key, pod) for key in gang_keys(pod)):
        return
    usable = Bounds(state, pod).usable()
    if not usable.any():
        return
    if refused.was_sampled:
        _nominate(state, refused, pod, usable)
    elif refused.nodes is None or usable[state.nodes.rows(refused.nodes)].any():
        state.kept_out.note_woken(refused)
        state.emit(Wake(refused.pod))


def _nominate(state: State, refused: Refused, pod: Pod, usable: Mask) -> None:
    """The next sample might miss the usable nodes as the last one did."""
    if len(refused.nominated) < _MAX_NOMINATIONS:
        untried = usable & ~state.nodes.named(refused.nominated)
        capacity = (untried if untried.any() else usable).astype(np.int64)
        (node,) = state.nodes.names_at(PACK.fill(pod.shape, 1, state.room.free(), capacity))
        state.kept_out.note_woken(refused, node)
        state.emit(Wake(refused.pod, node))
