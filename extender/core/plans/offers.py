"""What kube-scheduler's offers teach about constraints that the model cannot see.

An offer of fewer nodes than a sample is complete: a node with room that is not in it is ruled out
for that member. The knowledge expires, and a later offer of the node undoes it.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from extender.core.api.records import Pod
from extender.core.fit.rules import ties
from extender.core.fit.situations import situated
from extender.core.gangs.gang import Gang
from extender.core.state.state import State

SAMPLE = 100
"""kube-scheduler offers every feasible node, unless it has found at least this many."""

_KEPT_FOR = 60.0


def is_complete(pod: Pod, offered: Sequence[str]) -> bool:
    """Neither a sample, nor the nominated node on its own."""
    return len(offered) < SAMPLE and list(offered) != [pod.nominated]


def note_offered(state: State, gang: Gang, pod: Pod, offered: Collection[str]) -> None:
    learnt = gang.lessons.ruled_out.get(pod.uid)
    if learnt is not None:
        _rule_out(state, gang, pod, set(learnt.nodes).difference(offered), learnt.until)


def note_shown(state: State, gang: Gang, pod: Pod, nodes: Iterable[str]) -> None:
    """kube-scheduler has found that the member fits there, if need be after evictions."""
    if pod.shape.all_unjudged and pod.preempts and gang.lessons.show(pod.uid, nodes):
        state.queue.try_again([gang.key])


def note_not_offered(
    state: State, gang: Gang, pod: Pod, offered: Sequence[str], missing: Iterable[str] = ()
) -> None:
    nodes = {*gang.lessons.nodes_ruled_out(pod.uid), *missing}
    # Where the order of members matters, an offer holds only for that moment.
    if is_complete(pod, offered) and not any(tie.has_order for tie in ties(pod.shape)):
        # Room that is reserved may be parked on, and is then rightly missing from the offer.
        free = state.reservations.free(lambda _: True)
        nodes.update(
            state.nodes.names_at(
                np.flatnonzero(free.capacity(situated(state.room.neighbours, pod)))
            )
        )
    until = max(state.now, gang.backoff.until) + _KEPT_FOR
    _rule_out(state, gang, pod, nodes.difference(offered), until)


def _rule_out(state: State, gang: Gang, pod: Pod, nodes: Collection[str], until: float) -> None:
    before = gang.lessons.nodes_ruled_out(pod.uid)
    gang.lessons.rule_out(pod.uid, nodes, until)
    if gang.plan is None and gang.lessons.nodes_ruled_out(pod.uid) != before:
        state.work.reconcile(gang.key)
