"""The preempt verb: steering kube-scheduler's own preemption, which sees one pod and one node.

It may never evict for a member that waits for its gang. For any other pod it is sent to the nodes
where no gang would break or, failing that, to the one that costs the fewest pods.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from extender.core import barrier
from extender.core.clearing import clear_node
from extender.core.events import Candidate
from extender.core.membership import gang_key, gang_keys
from extender.core.memory import Gang, Sentence
from extender.core.ordinary import Bounds
from extender.core.prey import Prey, Tally
from extender.core.records import Pod
from extender.core.state import State

_SENTENCE_LASTS = 30.0


class _Harm(NamedTuple):
    """Less is better, field by field."""

    budget_violations: int
    strands_members: bool
    """A gang would break, and the rest of it cannot be evicted."""
    in_broken_gangs: int


class _Option(NamedTuple):
    harm: _Harm
    size: int
    node: str
    candidate: Candidate
    broken: Sequence[str]


def steer(state: State, pod: Pod, candidates: Mapping[str, Candidate]) -> dict[str, Candidate]:
    parked = {uid: state.gangs[key] for key, uid in state.memory.parked.values()}
    prey, bounds = Prey(state, pod.priority), Bounds(state, pod)
    options = []
    for node, candidate in sorted(candidates.items()):
        gangs = [parked[uid] for uid in candidate.victims if uid in parked]
        if gangs and all(uid in parked for uid in candidate.victims):
            _make_way(state, pod, gangs)
            return {}
        if not gangs and (option := _weigh(state, bounds, prey, node, candidate)):
            options.append(option)
    if not options:
        victims = (uid for _, each in sorted(candidates.items()) for uid in each.victims)
        _make_way(state, pod, [parked[uid] for uid in victims if uid in parked][:1])
        return {}
    best = min(options)
    if not best.broken:
        return {each.node: each.candidate for each in options if each.harm == best.harm}
    for key in best.broken:
        members = {member.uid for member in state.census(key).placed}
        victims_in_gang = tuple(uid for uid in best.candidate.victims if uid in members)
        preemptor, until = gang_key(pod.namespace, pod.name), state.now + _SENTENCE_LASTS
        state.gangs[key].sentence = Sentence(preemptor, pod.priority, victims_in_gang, until)
    return {best.node: best.candidate}


def _make_way(state: State, pod: Pod, gangs: Sequence[Gang]) -> None:
    """A parked member's room is had by failing its bind; nobody need be deleted."""
    for gang in gangs:
        if gang.plan is not None:
            reason = f"pod {gang_key(pod.namespace, pod.name)} of higher priority needs its room"
            barrier.give_up(state, gang, reason, back_off=True)


def _weigh(
    state: State, bounds: Bounds, prey: Prey, node: str, candidate: Candidate
) -> _Option | None:
    """None if the pod would be kept off the node anyway."""
    tenants, row = state.room.tenants(node), state.nodes.row(node)
    victims = [tenants[uid] for uid in candidate.victims if uid in tenants]
    broken = _broken_by(prey, victims)
    if broken and row is not None and (others := _singles_instead(bounds, prey, row, victims)):
        victims, broken, candidate = others, [], Candidate(tuple(pod.uid for pod in others))
    if bounds and row is not None and bounds.barred(bounds.view().without(victims))[row]:
        return None
    wholes = [prey.whole(key) for key in broken]
    strands = not all(wholes) or not prey.budgets.allow(pod for unit in wholes for pod in unit)
    in_broken = sum(len(state.census(key).placed) for key in broken)
    harm = _Harm(candidate.budget_violations, strands, in_broken)
    return _Option(harm, len(candidate.victims), node, candidate, broken)


def _broken_by(prey: Prey, victims: Sequence[Pod]) -> list[str]:
    drawn: Counter[Hashable] = Counter()
    broken: dict[str, None] = {}
    for pod in victims:
        for quota, size in prey.gang_quotas(pod).items() if pod.placed else ():
            drawn[quota] += 1
            if drawn[quota] > size:
                broken.update(dict.fromkeys(gang_keys(pod)))
    return list(broken)


def _singles_instead(
    bounds: Bounds, prey: Prey, row: int, victims: Sequence[Pod]
) -> list[Pod] | None:
    """Other victims on the same node, if room is all that the pod needs the first ones gone for."""
    pod = bounds.pod
    if pod.shape.unjudged or any("pod anti-affinity" in each.shape.unjudged for each in victims):
        return None
    tenants = prey.on(bounds.state.nodes.names[row])
    return clear_node(pod.shape, 1, bounds.view(), row, tenants, Tally(prey))
