"""The preempt verb: steering kube-scheduler's own preemption, which sees one pod and one node.

It may never evict for a member that waits for its gang. For any other pod it is sent to the nodes
where no gang would break or, failing that, to the one that costs the fewest pods.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from extender.core.api.events import Candidate
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Pod
from extender.core.holds.ordinary import Bounds
from extender.core.plans import barrier
from extender.core.preemption import cascade as sentences
from extender.core.preemption.candidates import Prey, Tally
from extender.core.preemption.eviction import overdrawn
from extender.core.preemption.node_victims import clear_node
from extender.core.state.memory import Gang
from extender.core.state.state import State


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
    victims: Sequence[Pod]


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
        uids = (uid for _, each in sorted(candidates.items()) for uid in each.victims)
        _make_way(state, pod, [parked[uid] for uid in uids if uid in parked][:1])
        return {}
    best = min(options)
    chosen = [best] if best.harm.in_broken_gangs else [o for o in options if o.harm == best.harm]
    key = gang_key(pod.namespace, pod.name)
    victims = (victim for option in chosen for victim in option.victims)
    sentences.pass_on(state, victims, key, f"pod {key}", pod.priority)
    return {option.node: option.candidate for option in chosen}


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
    broken = [key for key in broken if not _is_doomed(state, prey, key)]
    members = [pod for key in broken for pod in state.census(key).placed]
    strands = not (all(map(prey.whole, broken)) and Tally(prey).allows(members, alone=False))
    harm = _Harm(candidate.budget_violations, strands, len(members))
    return _Option(harm, len(candidate.victims), node, candidate, victims)


def _broken_by(prey: Prey, victims: Sequence[Pod]) -> list[str]:
    by_gang: dict[str, list[Pod]] = {}
    for pod in victims:
        for key in gang_keys(pod) if pod.placed else ():
            by_gang.setdefault(key, []).append(pod)
    return [
        key
        for key, pods in by_gang.items()
        if overdrawn(prey.gang_quotas(key, pod) for pod in pods)
    ]


def _is_doomed(state: State, prey: Prey, key: str) -> bool:
    """An earlier preemptor is about to break it, so its other members come free anyway."""
    sentence = sentences.of(state, key)
    named = [pod for pod in state.census(key).placed if sentence and pod.uid in sentence.victims]
    return len({pod.node for pod in named}) == 1 and bool(_broken_by(prey, named))


def _singles_instead(
    bounds: Bounds, prey: Prey, row: int, victims: Sequence[Pod]
) -> list[Pod] | None:
    """Other victims on the same node, if room is all that the pod needs the first ones gone for."""
    pod = bounds.pod
    if pod.shape.unjudged or any("pod anti-affinity" in each.shape.unjudged for each in victims):
        return None
    tenants = prey.on(bounds.state.nodes.names[row])
    return clear_node(pod.shape, 1, bounds.view(), row, tenants, Tally(prey))
