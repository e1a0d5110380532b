"""Preempt: kube-scheduler's own preemption, which sees one pod and one node, asks where it may.

It may never evict for a member that waits for its gang. For any other pod it is sent to the nodes
where no gang would be split or, failing that, to the one that costs the fewest pods. It is sent
to none where it would reach into another team's queue, or pass its own limit.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from extender.core.api.effects import Steered
from extender.core.api.events import Candidate, PreemptCall
from extender.core.api.naming import gang_key
from extender.core.api.records import Pod, Unjudged
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import ties
from extender.core.fit.shortage import Lack
from extender.core.gangs.allowances import overdraws
from extender.core.gangs.gang import Gang
from extender.core.holds import nominations
from extender.core.holds.ordinary import Bounds
from extender.core.holds.unseen import Unseen
from extender.core.plans import extra_slices
from extender.core.plans.giving_up import give_up
from extender.core.plans.offers import note_shown
from extender.core.preemption import cascade
from extender.core.preemption.candidates import Candidates, Tally
from extender.core.preemption.grounds import Priority
from extender.core.preemption.node_victims import victims_on_node
from extender.core.preemption.peers import Peers
from extender.core.preemption.victims import pods_in
from extender.core.reservations.displacement import may_displace
from extender.core.reservations.precedence import Purpose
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
    steered = _steer(state, call)
    if state.settings.direct_bind and steered.candidates.keys() - {call.pod.nominated}:
        state.activity.see_preemptor(call.pod.uid, state.now)
    return steered


def _steer(state: State, call: PreemptCall) -> Steered:
    pod = state.cluster.find(call.pod)
    if not (call.pod.memberships or state.is_ours(call.pod)):
        return _for_another_scheduler(state, pod or call.pod, call.candidates)
    if not (state.activity.is_acting and state.is_ours(call.pod) and pod and pod.pending):
        return Steered()
    if screening.refusal_on_sight(state, pod):
        return Steered()
    if gang := screening.awaited_gang(state, pod):
        note_shown(state, gang, pod, call.candidates)
        return Steered(nominations.leaving(state, gang, pod))
    if extra_slices.follows_another(state, pod):
        return Steered()
    if any(state.reservations.get(pod.uid, each) for each in (Purpose.PREEMPTION, Purpose.TURN)):
        return Steered()  # Room is on its way to it already.
    chosen = _Choice(state, pod).among(call.candidates)
    key, victims = gang_key(pod.namespace, pod.name), [v for each in chosen for v in each.victims]
    cascade.threaten(state, victims, key, f"pod {key}", Priority(state, state.rank_of(pod)).covers)
    if victims and state.books.path_of(pod):  # So that we do not evict for it as well.
        state.see_waiting(pod).right_to_preempt.use(state.now, is_certain=True)
    return Steered({option.node: option.proposal for option in chosen})


def _for_another_scheduler(state: State, pod: Pod, proposals: Mapping[str, Candidate]) -> Steered:
    if not (state.books.are_kept or state.settings.direct_bind):
        return Steered(proposals)
    return Steered(_Choice(state, pod).permitted(proposals))


class _Choice:
    def __init__(self, state: State, pod: Pod) -> None:
        self._state, self._pod = state, pod
        self._candidates = Candidates(Priority(state, state.rank_of(pod)), pod.uid)
        self._bounds = Bounds(state, pod)
        self._unseen = Unseen(state, pod) if state.settings.direct_bind else None
        self._harms: dict[tuple[Peers, ...], tuple[bool, int]] = {}
        self._doomed: dict[Peers, bool] = {}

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
        # What it takes from a queue's borrowed work must be known, for the next preemptor.
        is_single = best.harm.in_split_gangs or any(self._guarded(o.victims) for o in options)
        self._propose(best.victims)
        return [best] if is_single else [each for each in options if each.harm == best.harm]

    def permitted(self, proposals: Mapping[str, Candidate]) -> dict[str, Candidate]:
        """Those that keep to the queues and overbook nothing. We have no say beyond that."""
        permitted = {}
        for node, proposal in sorted(proposals.items()):
            pods, row = self._state.room.pods_on(node), self._state.nodes.row(node)
            victims = [pods[uid] for uid in proposal.victims if uid in pods]
            may_use = row is None or self._may_use(node, row, victims)
            if may_use and self._keeps_to_the_queues(victims):
                if self._guarded(victims):
                    self._propose(victims)
                    return {node: proposal}
                permitted[node] = proposal
        return permitted

    def _guarded(self, victims: Sequence[Pod]) -> list[Pod]:
        return list(filter(self._candidates.floors.guard, victims))

    def _with_their_gangs(self, victims: Sequence[Pod]) -> list[Sequence[Pod]]:
        units = [each.lost_with(victims) for each in self._candidates.runs_split_by(victims)]
        in_them = {pod.uid for each in units for pod in each}
        return [*units, *([pod] for pod in victims if pod.uid not in in_them)]

    def _propose(self, victims: Sequence[Pod]) -> None:
        for pod in pods_in(self._with_their_gangs(self._guarded(victims))):
            self._state.evictions.propose(pod, self._pod, self._state.now)

    def _keeps_to_the_queues(self, victims: Sequence[Pod]) -> bool:
        candidates, guarded = self._candidates, self._guarded([p for p in victims if p.placed])
        if not all(
            candidates.grounds.includes(pod) and candidates.can_weigh(pod) for pod in guarded
        ):
            return False
        units = self._with_their_gangs(guarded)
        draws = (each for unit in units for each in candidates.floors.draws_of(unit))
        return all(map(candidates.floors.are_borrowed, units)) and not overdraws(draws)

    def _make_way(self, gangs: Sequence[Gang]) -> None:
        """A parked member's room is had by failing its bind; nobody need be deleted."""
        name = gang_key(self._pod.namespace, self._pod.name)
        for gang in gangs:
            rank = gang.plan.requester if gang.plan else None
            if rank and (not rank.share.path or may_displace(self._bounds.requester, rank)):
                reason = f"pod {name} of higher priority needs its room"
                give_up(self._state, gang, reason, back_off=True)

    def _weigh(self, node: str, proposal: Candidate) -> _Option | None:
        """None if the pod would be kept off the node anyway."""
        state, candidates = self._state, self._candidates
        pods, row = state.room.pods_on(node), state.nodes.row(node)
        victims = [pods[uid] for uid in proposal.victims if uid in pods]
        if not all(map(candidates.can_weigh, victims)):
            return None
        split = candidates.runs_split_by(victims)
        is_barred = not self._keeps_to_the_queues(victims)
        if (
            (split or is_barred)
            and row is not None
            and (others := self._singles_instead(row, victims))
        ):
            victims, split, proposal = others, [], Candidate(tuple(pod.uid for pod in others))
        elif is_barred:
            return None
        if row is not None and not self._may_use(node, row, victims):
            return None
        runs = tuple(each for each in split if not self._is_doomed(each))
        has_parts = any(each.minimum for each in runs)
        if runs not in self._harms or has_parts:
            self._harms[runs] = self._harm_to(runs, victims)
        harm = _Harm(proposal.budget_violations, *self._harms[runs])
        return _Option(harm, len(proposal.victims), node, proposal, victims)

    def _harm_to(self, runs: Sequence[Peers], victims: Sequence[Pod]) -> tuple[bool, int]:
        candidates, units = self._candidates, [each.lost_with(victims) for each in runs]
        members = [pod for each in units for pod in each]
        # Only a gang of ours is followed up once kube-scheduler has evicted.
        can_go = all(
            run.gang and (candidates.whole(run) if unit is run.pods else candidates.together(unit))
            for run, unit in zip(runs, units, strict=True)
        )
        return not (can_go and (len(runs) < 2 or candidates.within_budgets(members))), len(members)

    @cached_property
    def _view(self) -> Free:
        return self._bounds.view()

    @cached_property
    def _barred(self) -> Mask:
        return self._bounds.barred(self._view)

    def _may_use(self, node: str, row: int, victims: Sequence[Pod]) -> bool:
        bounds = self._bounds
        if bounds and self._barred[row] and bounds.barred(self._view.without(victims))[row]:
            return False
        return self._unseen is None or self._unseen.allows(node, victims)

    def _is_doomed(self, peers: Peers) -> bool:
        """An earlier preemptor is about to split it, so its other members come free anyway."""
        if peers not in self._doomed:
            gang = self._state.gangs.get(peers.gang)
            threat = gang.cascade.standing(self._state.now) if gang else None
            named = [pod for pod in peers.pods if pod.uid in threat.victims] if threat else []
            is_certain = len({p.node for p in named}) == 1 and peers.lost_with(named) is peers.pods
            self._doomed[peers] = is_certain and bool(self._candidates.runs_split_by(named))
        return self._doomed[peers]

    def _singles_instead(self, row: int, victims: Sequence[Pod]) -> list[Pod] | None:
        """Other victims on the node, if room is all that the pod needs the first ones gone for."""
        shape, view = self._bounds.shape, self._view
        may_repel = any(Unjudged.POD_ANTI_AFFINITY in each.shape.unjudged for each in victims)
        if shape.all_unjudged or ties(shape) or view.shared_pools(shape) or may_repel:
            return None
        lack = Lack.for_more(shape, 1, view, row)
        on_node = self._candidates.on(self._state.nodes.names[row], lack.is_eased_by)
        return victims_on_node(lack, on_node, Tally(self._candidates))
