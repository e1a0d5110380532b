"""What its team's queue means for a pod that needs no plan.

kube-scheduler filters all of a native gang before it binds any. So such a gang is checked whole,
and its quota is kept from the first filter call until it is bound. So is that of a pod with
claims, which gets its devices before its bind call.
"""

from functools import cached_property

from extender.core.api.naming import gang_keys
from extender.core.api.records import Amounts, Pod
from extender.core.cache.membership import native_key
from extender.core.fit.caps import Caps, at_most
from extender.core.fit.rules import takes
from extender.core.fit.shortage import remainder, total_taken
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.displacement import NO_QUEUE, Rank, Share
from extender.core.reservations.precedence import Purpose, Requester, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State

PASSED = "passed "
"""In front, in the holder of such a reservation and in the key of its timer."""
_BOUND_WITHIN = 10.0


class Limits:
    def __init__(self, state: State, pod: Pod, min_resources: Reservation | None) -> None:
        self._state, self._pod, self._branch = state, pod, state.books.tree.of(pod)
        self.objection = objection(state, pod)
        self.apply = bool(self.objection or self._branch.limited)
        may_have = pod.native_gang or pod.uses
        own = state.reservations.get(_holder(pod), Purpose.PASSED) if may_have else None
        self._own = [*state.reservations.of(pod.uid), *filter(None, (min_resources, own))]

    def share(self) -> Share:
        pod, share = self._pod, Share(self._branch.path) if self._branch.path else NO_QUEUE
        if not self._state.reservations:  # The guarantee matters only against them.
            return share
        rank, where = Rank(pod.priority, share), (pod.shape.constraints,)
        return self._state.charges.share(rank, takes(pod.shape), where, self._own)

    def caps(self, requester: Requester) -> Caps | None:
        if not self._branch.limited:
            return None
        charges, together = self._state.charges, self._together
        wanted = together or at_most(self._pod.shape)
        caps = charges.limits(self._branch.path, wanted, requester.is_charged, self._own)
        if caps and together:
            caps.charge_everywhere(remainder(together, [self._pod.shape]))
        return caps

    @cached_property
    def _together(self) -> Amounts:
        """Its minimum is not known, so a gang that could never be whole goes pod by pod."""
        pod = self._pod
        pods = self._state.cluster.native_gang_of(pod) if pod.native_gang else ()
        if not pods or any(each.placed for each in pods):
            return ()
        total = total_taken(each.shape for each in pods if each.pending)
        limits = (account.limit for _, account in self._branch.limited if not account.pool)
        return () if any(n > each.get(name, n) for each in limits for name, n in total) else total


def objection(state: State, pod: Pod) -> str | None:
    """Why it may not start in its queue, in words. A gang goes whole, and so is in one queue."""
    tree, found = state.books.tree, state.books.tree.objection(pod)
    for key in () if found else gang_keys(pod):
        other = next((each for each in state.cluster.pods_of(key) if each.placed), pod)
        if tree.of(other) is not tree.of(pod):
            mine, theirs = (tree.of(each).key or "none" for each in (pod, other))
            return f"its queue is {mine}, and that of the gang's running members is {theirs}"
    return found


def keep_quota(state: State, pod: Pod) -> None:
    """It has passed filter, or is being bound."""
    branch, holder = state.books.tree.of(pod), _holder(pod)
    is_native = pod.native_gang and pod.rare.native_group
    if not (branch.limited and (is_native or (pod.shape.resolved and pod.shape.resolved.devices))):
        state.cancel(holder, Purpose.PASSED)
        return
    pods = state.cluster.native_gang_of(pod) if is_native else [state.cluster.latest(pod)]
    is_kept = state.reservations.get(holder, Purpose.PASSED) or not any(p.placed for p in pods)
    quota = total_taken(each.shape for each in pods if each.pending) if is_kept else ()
    quota = at_most(pod.shape) if quota and not is_native else quota
    state.timers.cancel(holder)
    if not quota:
        state.cancel(holder, Purpose.PASSED)
        return
    class_ = ReservationClass(Purpose.PASSED, pod.priority, share=Share(branch.path))
    on = NodeSet((pod.shape.constraints,))
    age = min(each.created for each in pods)
    state.reserve(Reservation(holder, holder, class_, age, unused_on=on, quota=quota))
    state.timers.remind(holder, state.now + _BOUND_WITHIN)


def _holder(pod: Pod) -> str:
    return PASSED + (native_key(pod) if pod.native_gang else pod.uid)
