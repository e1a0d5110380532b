"""Evicting pods, and what follows if the API server refuses."""

from collections.abc import Sequence

from extender.core.api.effects import Evict, Step
from extender.core.api.events import EvictionFailed
from extender.core.api.records import Pod, Ref
from extender.core.gangs.cascade import RETRY_AFTER
from extender.core.preemption.disruption_budgets import DisruptionBudgets
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State


def budgets(state: State) -> DisruptionBudgets:
    return DisruptionBudgets(state.cluster, state.evictions, state.now)


def evict(state: State, beneficiary: str, victims: Sequence[Pod], message: str) -> None:
    for pod in victims:
        budgets(state).count_evicted(pod)
    state.emit(Evict(beneficiary, tuple(map(Ref.to, victims)), message))
    for pod in victims:
        state.cluster.assume_evicted(pod)


def note_failure(state: State, failure: EvictionFailed) -> None:
    spared = state.cluster.undo_evictions(failure.spared)
    if spared and failure.spared[0] in spared:
        state.evictions.back_off(failure.spared[0], state.now)
    gang = state.gangs.get(failure.gang)
    if gang is not None:
        gang.right_to_preempt.see_round_stop()
        gang.search.not_before(state.now + RETRY_AFTER)
        state.cancel(gang.key, Purpose.PREEMPTION)
        state.work.reconcile(gang.key)
    message = f"eviction for {failure.gang} stopped: {failure.error}"
    state.report(failure.gang, Step.EVICTION_FAILED, message)
