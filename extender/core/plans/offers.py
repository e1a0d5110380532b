"""What kube-scheduler's offers teach about constraints that the model cannot see.

An offer of fewer nodes than a sample is complete: a node with room that is not in it is ruled out
for that member. The knowledge expires, and a later offer of the node undoes it.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from extender.core.api.records import Pod
from extender.core.gangs.members import Census
from extender.core.plans.wakes import SAMPLE
from extender.core.state.memory import Gang, RuledOut
from extender.core.state.state import State

_KEPT_FOR = 60.0


def is_complete(pod: Pod, offered: Sequence[str]) -> bool:
    """Neither a sample, nor the nominated node on its own."""
    return len(offered) < SAMPLE and list(offered) != [pod.nominated]


def ruled_out(gang: Gang, uid: str) -> tuple[str, ...]:
    learnt = gang.ruled_out.get(uid)
    return learnt.nodes if learnt else ()


def note_offered(state: State, gang: Gang, pod: Pod, offered: Collection[str]) -> None:
    learnt = gang.ruled_out.get(pod.uid)
    if learnt is not None:
        _keep(state, gang, pod, set(learnt.nodes).difference(offered), learnt.until)


def note_not_offered(
    state: State, gang: Gang, pod: Pod, offered: Sequence[str], missing: Iterable[str] = ()
) -> None:
    nodes = {*ruled_out(gang, pod.uid), *missing}
    if is_complete(pod, offered):
        # Room that is reserved may be parked on, and is then rightly missing from the offer.
        free = state.reservations.free(lambda _: True)
        nodes.update(state.nodes.names_at(np.flatnonzero(free.capacity(pod.shape))))
    until = max(state.now, gang.rests_until) + _KEPT_FOR
    _keep(state, gang, pod, nodes.difference(offered), until)


def forget_expired(state: State, gang: Gang, census: Census) -> None:
    gang.ruled_out = {
        uid: learnt
        for uid, learnt in gang.ruled_out.items()
        if learnt.until > state.now and uid in census.waiting_by_uid
    }
    if gang.ruled_out:
        state.timers.remind(gang.key, min(learnt.until for learnt in gang.ruled_out.values()))


def _keep(state: State, gang: Gang, pod: Pod, nodes: Collection[str], until: float) -> None:
    names = tuple(sorted(nodes))
    if names != ruled_out(gang, pod.uid) and gang.plan is None:
        state.agenda.reviews.add(gang.key)
    if names:
        # Like members learn the same, and it can be thousands of names.
        same = (learnt.nodes for learnt in gang.ruled_out.values() if learnt.nodes == names)
        gang.ruled_out[pod.uid] = RuledOut(next(same, names), until)
    else:
        gang.ruled_out.pop(pod.uid, None)
