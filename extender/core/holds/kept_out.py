"""A pod that needs no plan, and that we have kept out, is woken once it would pass."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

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
_FEW_PODS, _SECONDS_A_POD, _STEPS_A_POD = 50, 0.0004, 25


def note_refused(state: State, pod: Pod, offered: Sequence[str]) -> None:
    before = state.kept_out.take(pod.uid)
    nominated = before.nominated if before else ()
    if is_complete(pod, offered):
        state.kept_out.add(Refused(Ref.to(pod), tuple(offered), nominated=nominated))
    else:
        state.kept_out.add(Refused(Ref.to(pod), was_sampled=True, nominated=nominated))
        state.timers.remind(TIMER, state.now + _RECALL_AFTER)


def note_held_back(state: State, pod: Pod) -> None:
    """By its queue, whatever nodes were on offer."""
    state.kept_out.add(Refused(Ref.to(pod)))


def wake_for_its_turn(state: State, pod: Pod) -> None:
    """If it is not we that refused it, kube-scheduler has seen the room come free."""
    refused = state.kept_out.pods.get(pod.uid)
    if refused is not None and not refused.woken:
        _wake_if_it_passes(state, replace(refused, nodes=None), pod)


def recall(state: State, pod: Pod) -> None:
    """After a restart, the pod's own condition tells that we had refused it."""
    if pod.uid in state.kept_out or not condition.is_kept_out(pod):
        return
    if pod.pending:
        state.kept_out.add(Refused(Ref.to(pod)))
        state.work.recheck_kept_out()


def wake_those_that_pass(state: State) -> None:
    kept_out = state.kept_out
    if not kept_out.due and state.work.take_kept_out():
        if not state.has_come(TIMER, kept_out.rests_until):
            return
        # Room comes free all the time, and a round must not take all of ours.
        rest = max(len(kept_out.pods) - _FEW_PODS, 0) * _SECONDS_A_POD
        kept_out.begin_round(state.now + rest)
    for refused in kept_out.take_due():
        state.meter.spend(_STEPS_A_POD)
        if pod := state.cluster.find(refused.pod):
            with Contained(state, pod):
                _wake_if_it_passes(state, refused, pod)
        if state.meter.is_spent and kept_out.due:
            state.work.put_off()
            break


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
