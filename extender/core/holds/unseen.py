"""With direct binding, kube-scheduler may have judged a pod without seeing members that we bound.

Nothing tells when its watch has caught up, so every pod is checked against every member. Where no
member makes the difference, kube-scheduler's word stands.
"""

from collections.abc import Iterable, Iterator, Sequence

from extender.core.api.records import Pod
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import ties
from extender.core.fit.shortage import Lack, part_taken
from extender.core.fit.situations import situated
from extender.core.reservations.precedence import PLANS
from extender.core.state.state import State

TAKEN = "gang members that kube-scheduler may not have seen yet keep it off the nodes it chose"


class Unseen:
    def __init__(self, state: State, pod: Pod) -> None:
        self._state, self._pod = state, pod
        self._free = state.room.free()
        self._shape = situated(state.room.neighbours, pod)

    def passing(self, offered: Sequence[str]) -> Sequence[str]:
        nodes = self._state.nodes
        rows = nodes.rows(offered)
        full = rows[self._free.space(self._pod.shape)[rows] == 0].tolist()
        barred = {nodes.names[row] for row in full if self._members_fill(row, ())}
        if not self._shape.is_plain:
            barred.update(nodes.names_at(rows[self._members_bar(())[rows]]))
        return [node for node in offered if node not in barred] if barred else offered

    def allows(self, node: str, victims: Sequence[Pod] = ()) -> bool:
        """Whether the pod may go there once the victims have gone."""
        row = self._state.nodes.row(node)
        if row is None:
            return True
        is_barred = not self._shape.is_plain and self._members_bar(victims)[row]
        return not (is_barred or self._members_fill(row, victims))

    def _members_fill(self, row: int, victims: Sequence[Pod]) -> bool:
        lack = Lack.for_more(self._shape, 1, self._free, row).without(victims)
        pods = self._state.room.pods_on(self._state.nodes.names[row]).values() if lack else ()
        return any(map(lack.is_eased_by, _members(pods, victims)))

    def _members_bar(self, victims: Sequence[Pod]) -> Mask:
        """From afar: by affinity, spread, or the use of a volume."""
        state, shape, free = self._state, self._shape, self._free.without(victims)
        barred = ~state.nodes.everywhere()
        for resource, amount in part_taken(shape, free.shared_pools(shape)):
            barred |= free.left(resource) < amount
        for tie in ties(shape):
            pods = state.room.neighbours.pods(tie.query)
            found = [pod.node for pod in _members(pods, victims)]
            if found and tie.has_order:
                barred |= ~_with_the_barrier(state).without(victims).open(shape)
            elif found:
                barred |= state.nodes.sharing_a_domain(tie.key, state.nodes.named(found))
        return barred


def _members(pods: Iterable[Pod], but: Sequence[Pod]) -> Iterator[Pod]:
    """By UID, since an index may hold an older version of a victim."""
    gone = {pod.uid for pod in but}
    return (pod for pod in pods if pod.memberships and pod.uid not in gone)


def _with_the_barrier(state: State) -> Free:
    """kube-scheduler counts a planned member as present once that has passed filter."""
    yet_to_come = [
        held.only({uid: each for uid, each in held.assignments.items() if plan.is_open(uid)})
        for held in state.reservations.made_for(*PLANS)
        if (plan := state.gangs[held.holder].plan)
    ]
    return state.reservations.free(lambda each: each.purpose in PLANS, absent=yet_to_come)


def passing(state: State, pod: Pod, offered: Sequence[str]) -> Sequence[str]:
    return Unseen(state, pod).passing(offered) if state.settings.direct_bind else offered


def allows(state: State, pod: Pod, node: str) -> bool:
    return not state.settings.direct_bind or Unseen(state, pod).allows(node)
