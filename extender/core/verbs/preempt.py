"""Preempt: kube-scheduler's own preemption, which sees one pod and one node, asks where it may.

It may never evict for a member that waits for its gang. For any other pod it is sent to the nodes
where no gang would be split or, failing that, to the one that costs the fewest pods.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from extender.core.api.effects import Steered
from extender.core.api.events import Candidate, PreemptCall
from extender.core.api.naming import gang_key
from extender.core.api.records import Pod, Unjudged
from extender.core.fit.rules import ties
from extender.core.fit.shortage import Lack
from extender.core.gangs.gang import Gang
from extender.core.holds import nominations
from extender.core.holds.ordinary import Bounds
from extender.core.plans.giving_up import give_up
from extender.core.plans.offers import note_shown
from extender.core.preemption import cascade
from extender.core.preemption.candidates import Candidates, Peers, Tally
from extender.core.preemption.node_victims import victims_on_node
from extender.core.state.state import State
from extender.core.verbs import screening


class _Harm(NamedTuple):
    """Less is better, field by field."""

    budget_violations: int
    strands_members: bool
    """A gang would be split, and the rest of it cannot be evicted."""
    in_split_gangs: int


class _Option(NamedTuple):
    harm: _Harm
    size: int
    node: str
    proposal: Candidate
    victims: Sequence[Pod]


def preempt(state: State, call: PreemptCall) -> Steered:
    if screening.is_bystander(state, call.pod):
        return Steered(call.candidates)
    pod = state.cluster.find(call.pod)
    if not (state.activity.is_acting and state.is_ours(call.pod) and pod and pod.pending):
        return Steered()
    if screening.refusal_on_sight(state, pod):
        return Steered()
    if gang := screening.awaited_gang(state, pod):
        note_shown(state, gang, pod, call.candidates)
        return Steered(nominations.leaving(state, gang, pod))
    chosen = _Choice(state, pod).among(call.candidates)
    key = gang_key(pod.namespace, pod.name)
    cascade.threaten(
        state, (v for option in chosen for v in option.victims), key, f"pod {key}", pod
    )
    return Steered({option.node: option.proposal for option in chosen})


class _Choice:
    def __init__(self, state: State, pod: Pod) -> None:
        self._state, self._pod = state, pod
        self._candidates, self._bounds = Candidates(state, pod), Bounds(state, pod)

    def among(self, proposals: Mapping[str, Candidate]) -> list[_Option]:
        state = self._state
        parked = {each.uid: state.gangs[each.gang] for each in state.bind_calls.parked.values()}
        options = []
        for node, proposal in sorted(proposals.items()):
            gangs = [parked[uid] for uid in proposal.victims if uid in parked]
            if gangs and len(gangs) == len(proposal.victims):
                self._make_way(gangs)
                return []
            if not gangs and (option := self._weigh(node, proposal)):
                options.append(option)
        if not options:
            uids = (uid for _, each in sorted(proposals.items()) for uid in each.victims)
            self._make_way([parked[uid] for uid in uids if uid in parked][:1])
            return []
        # One without victims is there for an extender to add some, and we add none.
        options = [each for each in options if each.size] or options
        best = min(options)
        return [best] if best.harm.in_split_gangs else [o for o in options if o.harm == best.harm]

    def _make_way(self, gangs: Sequence[Gang]) -> None:
        """A parked member's room is had by failing its bind; nobody need be deleted."""
        name = gang_key(self._pod.namespace, self._pod.name)
        for gang in gangs:
            if gang.plan is not None:
                reason = f"pod {name} of higher priority needs its room"
                give_up(self._state, gang, reason, back_off=True)

    def _weigh(self, node: str, proposal: Candidate) -> _Option | None:
        """None if the pod would be kept off the node anyway."""
        state, candidates, bounds = self._state, self._candidates, self._bounds
        pods, row = state.room.pods_on(node), state.nodes.row(node)
        victims = [pods[uid] for uid in proposal.victims if uid in pods]
        if not all(map(candidates.can_weigh, victims)):
            return None
        split = candidates.runs_split_by(victims)
        if split and row is not None and (others := self._singles_instead(row, victims)):
            victims, split, proposal = others, [], Candidate(tuple(pod.uid for pod in others))
        if bounds and row is not None and bounds.barred(bounds.view().without(victims))[row]:
            return None
        split = [each for each in split if not self._is_doomed(each)]
        members = [pod for each in split for pod in each.pods]
        # Only a gang of ours is followed up once kube-scheduler has evicted.
        can_go = all(each.gang and candidates.whole(each) for each in split)
        can_go = can_go and Tally(candidates).allows(members, alone=False)
        harm = _Harm(proposal.budget_violations, not can_go, len(members))
        return _Option(harm, len(proposal.victims), node, proposal, victims)

    def _is_doomed(self, peers: Peers) -> bool:
        """An earlier preemptor is about to split it, so its other members come free anyway."""
        gang = self._state.gangs.get(peers.gang)
        threat = gang.cascade.standing(self._state.now) if gang else None
        named = [pod for pod in peers.pods if threat and pod.uid in threat.victims]
        is_certain = len({pod.node for pod in named}) == 1
        return is_certain and bool(self._candidates.runs_split_by(named))

    def _singles_instead(self, row: int, victims: Sequence[Pod]) -> list[Pod] | None:
        """Other victims on the node, if room is all that the pod needs the first ones gone for."""
        shape, view = self._bounds.shape, self._bounds.view()
        may_repel = any(Unjudged.POD_ANTI_AFFINITY in each.shape.unjudged for each in victims)
        if shape.all_unjudged or ties(shape) or view.shared_pools(shape) or may_repel:
            return None
        lack = Lack.for_more(shape, 1, view, row)
        on_node = self._candidates.on(self._state.nodes.names[row])
        return victims_on_node(lack, on_node, Tally(self._candidates))
