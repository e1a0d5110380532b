"""Pods that need no plan: those in no gang, and members of a gang that has started.

kube-scheduler has judged their fit. We keep them only from what it cannot see: reservations and
the gang's required topology.
"""

from collections.abc import Sequence

import numpy as np

from extender.core.api.effects import Filtered, Wake
from extender.core.api.naming import gang_keys
from extender.core.api.records import Amounts, Pod, Ref
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import needs
from extender.core.gangs import refusals
from extender.core.gangs.refusals import Refusal
from extender.core.placement.place import PACK, fill
from extender.core.plans.offers import is_complete
from extender.core.reservations.precedence import Asker, Purpose
from extender.core.reservations.reservations import Reservation
from extender.core.state.memory import KeptOut
from extender.core.state.state import State

TIMER = ""
"""The key of this module's reminder; no gang has it."""

_RECALL_AFTER = 0.25
_MAX_NOMINATIONS = 8


class Bounds:
    """Where one such pod must not go."""

    def __init__(self, state: State, pod: Pod) -> None:
        self.state, self.pod = state, pod
        self.key = next(iter(gang_keys(pod)), "")
        debt = state.reservations.get(self.key, Purpose.OWED)
        owed = dict(debt.owed) if debt else {}
        self.beyond_debt: Amounts = tuple(
            (resource, amount - owed.get(resource, 0))
            for resource, amount in needs(pod.shape)
            if amount > owed.get(resource, 0)
        )
        is_executor = bool(self.key) and pod.owner is not None and pod.owner.kind == "Pod"
        underway = is_executor or self.beyond_debt != needs(pod.shape)
        ends = state.now + pod.lifetime if pod.lifetime else None
        self.asker = Asker(pod.uid, pod.priority, pod.created, underway=underway, ends=ends)
        self.topology = state.gangs[self.key].topology.required if self.key else ""

    def __bool__(self) -> bool:
        return bool(self.state.reservations or self.topology)

    def view(self) -> Free:
        reservations, asker = self.state.reservations, self.asker
        return reservations.free(lambda tier: tier.keeps_out(asker), self.lifted())

    def lifted(self) -> list[Reservation]:
        """Its own nomination and, if it has waited long, the plans of gangs that came after it.

        Gangs are planned the moment room comes free, so a stream of them would starve it.
        """
        state, pod = self.state, self.pod
        lifted, after = state.reservations.of(pod.uid), state.settings.reserve_after
        if pod.refusal is not None and after is not None and state.now >= pod.created + after:
            plans = state.reservations.made_for(Purpose.PLAN)
            lifted += [p for p in plans if p.tier.priority == pod.priority and p.age > pod.created]
        return lifted

    def barred(self, free: Free) -> Mask:
        barred = self.state.reservations.nodes(lambda tier: tier.keeps_out(self.asker))
        if barred.any():
            barred &= free.space(self.pod.shape) == 0
        for nodes, limit in free.allowances(self.beyond_debt):
            if not limit:
                barred |= nodes
        return barred | self._outside_domain() if self.topology else barred

    def passing(self, offered: Sequence[str]) -> Sequence[str]:
        if not self:
            return offered
        barred = self.barred(self.view())
        if not barred.any():
            return offered
        names = set(self.state.nodes.names_at(np.flatnonzero(barred)))
        return [node for node in offered if node not in names]

    def refusal(self, offered: Sequence[str]) -> Refusal:
        nodes = self.state.nodes.named(offered)
        if self.topology:
            nodes &= ~self._outside_domain()
            if not nodes.any():
                return refusals.outside_domain(self.key, self.topology)
        return refusals.reserved(self.state.reservations.holders(self.asker, nodes))

    def _outside_domain(self) -> Mask:
        nodes = self.state.nodes
        if anchors := self.state.cluster.nodes_of(self.key):
            return ~nodes.in_domains_of(self.topology, anchors)
        return nodes.by_label(self.topology).among([None])


def filter_nodes(state: State, pod: Pod, offered: Sequence[str]) -> Filtered:
    bounds = Bounds(state, pod)
    passing = bounds.passing(offered)
    before = state.memory.kept_out.pop(pod.uid, None)
    if passing or not offered:
        return Filtered(passing)
    kept = KeptOut(Ref.to(pod), nominated=before.nominated if before else ())
    if is_complete(pod, offered):
        kept.nodes = tuple(offered)
    else:
        kept.was_sampled = True
        state.timers.remind(TIMER, state.now + _RECALL_AFTER)
    state.memory.kept_out[pod.uid] = kept
    return bounds.refusal(offered).reply()


def recall_kept_out(state: State, pod: Pod) -> None:
    """After a restart, the pod's own condition tells that we had refused it."""
    if pod.uid in state.memory.kept_out or not refusals.refused_for_reservation(pod):
        return
    if pod.pending and state.is_ours(pod):
        state.memory.kept_out[pod.uid] = KeptOut(Ref.to(pod))
        state.agenda.kept_out = True


def wake_kept_out(state: State) -> None:
    """Wake each refused pod that would now pass on a node with room for it."""
    for uid, kept in state.memory.kept_out.items():
        pod = state.cluster.find(kept.pod.namespace, kept.pod.name, uid)
        if kept.woken or pod is None or _waits_for_gang(state, pod):
            continue
        usable = _usable(Bounds(state, pod))
        if not usable.any():
            continue
        if kept.was_sampled:
            _nominate(state, kept, pod, usable)
        elif kept.nodes is None or usable[state.nodes.rows(kept.nodes)].any():
            kept.woken = True
            state.effects.append(Wake(kept.pod))


def _waits_for_gang(state: State, pod: Pod) -> bool:
    return any(not state.has_started_for(key, pod) for key in gang_keys(pod))


def _usable(bounds: Bounds) -> Mask:
    state, asker = bounds.state, bounds.asker

    def work_out() -> Mask:
        free = bounds.view()
        return (free.capacity(bounds.pod.shape) > 0) & ~bounds.barred(free)

    if bounds.topology or bounds.lifted():
        return work_out()
    tiers = state.reservations.tiers(lambda tier: tier.keeps_out(asker))
    return state.worked_out((bounds.pod.shape, bounds.beyond_debt, tiers), work_out)


def _nominate(state: State, kept: KeptOut, pod: Pod, usable: Mask) -> None:
    """The next sample might miss the usable nodes as the last one did."""
    if len(kept.nominated) < _MAX_NOMINATIONS:
        untried = usable & ~state.nodes.named(kept.nominated)
        capacity = (untried if untried.any() else usable).astype(np.int64)
        (node,) = state.nodes.names_at(fill(pod.shape, 1, state.room.free(), capacity, PACK))
        kept.nominated, kept.woken = (*kept.nominated, node), True
        state.effects.append(Wake(kept.pod, node))
