"""Evicting pods, and what follows if the API server refuses."""

from collections.abc import Sequence

from extender.core.api.effects import Evict, Report, Step
from extender.core.api.events import EvictionFailed
from extender.core.api.naming import split_key
from extender.core.api.records import Pod, Ref
from extender.core.gangs.cascade import RETRY_AFTER
from extender.core.preemption.disruption_budgets import DisruptionBudgets
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State


def budgets(state: State) -> DisruptionBudgets:
    return DisruptionBudgets(state.cluster, state.evictions, state.now)


def evict(
    state: State, beneficiary: str, victims: Sequence[Pod], message: str, reclaimed_by: str = ""
) -> None:
    for pod in victims:
        budgets(state).count_evicted(pod)
    state.emit(Evict(beneficiary, tuple(map(Ref.to, victims)), message, reclaimed_by))
    for pod in victims:
        state.cluster.assume_evicted(pod)


def note_failure(state: State, failure: EvictionFailed) -> None:
    spared = state.cluster.undo_evictions(failure.spared)
    if spared and failure.spared[0] in spared:
        state.evictions.back_off(failure.spared[0], state.now)
    pod = state.cluster.pods.get(*split_key(failure.gang))
    keys = failure.gang, pod.uid if pod else ""
    for seeker in (state.seeker(k) for k in keys if k in state.gangs or k in state.waiting_pods):
        seeker.right_to_preempt.see_round_stop()
        seeker.search.not_before(state.now + RETRY_AFTER)
        state.cancel(seeker.key, Purpose.PREEMPTION)
        state.work.reconcile(seeker.key)
    message = f"eviction for {failure.gang} stopped: {failure.error}"
    if pod and failure.gang not in state.gangs:
        state.emit(Report(failure.gang, Step.EVICTION_FAILED, message, Ref.to(pod)))
    else:
        state.report(failure.gang, Step.EVICTION_FAILED, message)
