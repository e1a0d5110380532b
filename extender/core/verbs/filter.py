"""Filter: a member passes to its planned node, and any other pod wherever nothing is reserved."""

from collections.abc import Sequence

from extender.core.api.effects import Filtered
from extender.core.api.events import FilterCall
from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod, Unjudged
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.refusal import Refusal
from extender.core.holds import kept_out
from extender.core.holds.ordinary import Bounds
from extender.core.plans import giving_up, offers
from extender.core.plans.assignment import Passed, Turn, Unusable
from extender.core.plans.wakes import wake_due
from extender.core.reconcile import waiting
from extender.core.reconcile.member_changes import LEISURE
from extender.core.reconcile.modes import NOT_ACTING
from extender.core.state.state import State
from extender.core.verbs import screening


def filter_nodes(state: State, call: FilterCall) -> Filtered:
    if screening.is_bystander(state, call.pod):
        return Filtered(call.nodes)
    if not state.activity.is_acting:
        return Filtered(error=NOT_ACTING[state.activity.mode])
    pod = state.cluster.find(call.pod)
    if pod is None or not pod.pending:
        return Filtered(error=screening.why_not_pending(call.pod, pod))
    if refusal := screening.refusal_on_sight(state, pod):
        return refusal.reply()
    gang = screening.awaited_gang(state, pod)
    if gang is None:
        return _filter_ordinary(state, pod, call.nodes)
    answer = _filter_member(state, gang, pod, call.nodes)
    if isinstance(answer, Refusal):
        gang.told.refuse(pod, answer)
        if pod.shape.resolved and pod.shape.resolved.reaches and state.cluster.stand_ins_of([pod]):
            state.timers.remind(gang.key, state.now + LEISURE)  # To give its devices back.
        return answer.reply()
    gang.told.admit(pod)
    if gang.plan is not None and state.members(gang.key).order_keys:
        wake_due(state, gang, gang.plan)
    return Filtered(answer.nodes)


def _filter_ordinary(state: State, pod: Pod, offered: Sequence[str]) -> Filtered:
    for key in gang_keys(pod):
        state.gangs[key].told.admit(pod)
    bounds = Bounds(state, pod)
    passing = bounds.passing(offered)
    if passing or not offered:
        state.kept_out.take(pod.uid)
        return Filtered(passing)
    kept_out.note_refused(state, pod, offered)
    return bounds.refusal(offered).reply()


def _filter_member(state: State, gang: Gang, pod: Pod, offered: Sequence[str]) -> Passed | Refusal:
    state.kept_out.take(pod.uid)
    if gang.phase is GangPhase.SET_ASIDE:
        return waiting.refusal(state, gang)
    offers.note_offered(state, gang, pod, offered)
    if gang.plan is None:
        offers.note_shown(state, gang, pod, offered)
        if gang.backoff.failures or Unjudged.VOLUMES in pod.shape.all_unjudged:
            offers.note_not_offered(state, gang, pod, offered)
        return waiting.refusal(state, gang)
    if pod.uid in gang.plan.parked:
        return giving_up.start_over(state, gang)
    answer = Turn(state, gang, gang.plan, pod).answer(offered)
    if isinstance(answer, Unusable):
        reason = f"kube-scheduler offers {pod.name} no node that the plan can use"
        giving_up.fail(state, gang, reason)
        return refusals.backing_off(gang.key, reason)
    return answer
