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
from extender.core.holds import kept_out, limits, unseen
from extender.core.holds.ordinary import Bounds
from extender.core.plans import giving_up, offers
from extender.core.plans.assignment import Passed, Turn, Unusable
from extender.core.plans.wakes import wake_due
from extender.core.reconcile import waiting, waiting_pods
from extender.core.reconcile.member_changes import LEISURE
from extender.core.reconcile.modes import NOT_ACTING
from extender.core.state.state import State
from extender.core.verbs import screening

_BEHIND = "the extender has not yet seen the victims of this pod go; it will be tried again"


def filter_nodes(state: State, call: FilterCall) -> Filtered:
    pod = state.cluster.find(call.pod)
    state.activity.see_call(state.now)
    if screening.is_bystander(state, call.pod):
        passing = unseen.passing(state, pod or call.pod, call.nodes)
        return Filtered(passing) if passing or not call.nodes else Filtered(error=unseen.TAKEN)
    if not state.activity.is_acting:
        return Filtered(error=NOT_ACTING[state.activity.mode])
    if state.settings.direct_bind and pod and pod.node and _is_offered_its_node(pod, call):
        return Filtered([pod.node])  # It was bound in mid-cycle, and its bind call will agree.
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


def _is_offered_its_node(pod: Pod, call: FilterCall) -> bool:
    return bool(pod.memberships) and pod.node in call.nodes


def _awaits_our_watch(state: State, pod: Pod, offered: Sequence[str]) -> bool:
    """kube-scheduler has seen its victims go, and we have not."""
    node = pod.nominated
    return bool(node) and node in offered and not state.room.may_take(pod.shape, node)


def _filter_ordinary(state: State, pod: Pod, offered: Sequence[str]) -> Filtered:
    for key in gang_keys(pod):
        state.gangs[key].told.admit(pod)
    roomy = unseen.passing(state, pod, offered)
    if offered and not roomy:  # One of the two caches is behind, and a moment will mend that.
        return Filtered(error=unseen.TAKEN)
    bounds = Bounds(state, pod)
    passing = bounds.passing(roomy)
    if passing and state.waiting_pods and waiting_pods.is_early(state, pod, passing):
        passing = []
    if passing or not offered:
        state.kept_out.take(pod.uid)
        if pod.native_gang or pod.uses:
            limits.keep_quota(state, pod)
        return Filtered(passing)
    if _awaits_our_watch(state, pod, offered):
        return Filtered(error=_BEHIND)  # A refusal would have it preempt a second time.
    refusal = bounds.refusal(offered)
    if refusal.points[0] == refusals.FOR_A_POD:
        kept_out.note_held_back(state, pod)
    else:
        kept_out.note_refused(state, pod, offered)
    if state.is_ours(pod) and state.books.path_of(pod):
        state.see_waiting(pod)
    return refusal.reply()


def _filter_member(state: State, gang: Gang, pod: Pod, offered: Sequence[str]) -> Passed | Refusal:
    state.kept_out.take(pod.uid)
    if gang.phase is GangPhase.SET_ASIDE:
        return waiting.refusal(state, gang)
    offers.note_offered(state, gang, pod, offered)
    if gang.plan is None:
        giving_up.note_latecomer(state, gang, pod)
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
