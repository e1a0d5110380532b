"""Prioritize: the planned node, then nodes near the gang's members, then the fuller node."""

from collections.abc import Sequence

import numpy as np

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.api.settings import Placement
from extender.core.fit.free import FULL
from extender.core.fit.ledger import Column
from extender.core.plans.planning import planned
from extender.core.reservations.precedence import PROMISES
from extender.core.state.state import State

_PLANNED = 10
_WITH_MEMBERS = 7
_IN_DOMAIN = 6
_FULLEST = 5


def score(state: State, pod: Pod, offered: Sequence[str]) -> dict[str, int]:
    if state.settings.placement is Placement.SCHEDULER and not pod.memberships:
        return {}
    scores = np.concatenate((_by_row(state, pod), [0]))  # Row -1 is any node that is not known.
    found = scores[state.nodes.rows_or_missing(offered)].tolist()
    return {node: points for node, points in zip(offered, found, strict=True) if points}


def _by_row(state: State, pod: Pod) -> Column:
    nodes, placement = state.nodes, state.settings.placement
    free = state.room.free()
    scores = np.zeros(len(nodes), np.int64)
    if placement is not Placement.SCHEDULER:
        fullness = free.fullness(pod.shape)
        merit = FULL - fullness if placement is Placement.SPREAD else fullness
        scores = -(-merit * _FULLEST // FULL)  # Rounded up: any use sets a node above an idle one.

    seat = None
    for key in gang_keys(pod):
        gang, anchors = state.gangs.get(key), state.cluster.nodes_of(key)
        if gang and gang.plan:
            seats = planned(state, gang.plan).seats
            seat = seats.get(pod.uid)
            anchors += [seats[uid].node for uid in gang.plan.parked]
        holds_members, preferred = nodes.named(anchors), gang and gang.topology.preferred
        in_domain = nodes.in_domains_of(preferred, anchors) if preferred else None
        if placement is Placement.PACK:
            near = _WITH_MEMBERS + scores * (_PLANNED - 1 - _WITH_MEMBERS) // _FULLEST
            scores = np.where(holds_members, near, scores)
        elif placement is Placement.SPREAD:
            scores = np.where(holds_members, 0, scores)
        if in_domain is not None:
            scores = np.where(in_domain, np.maximum(scores, _IN_DOMAIN), scores)

    if seat is None and state.reservations.seats(*PROMISES):
        # A pod that outranks a plan should still undo it only if it must.
        beside_plans = state.reservations.free(lambda tier: tier.purpose in PROMISES)
        scores[(beside_plans.space(pod.shape) == 0) & (free.space(pod.shape) > 0)] = 0
    if seat is not None and placement is not Placement.SCHEDULER:
        scores[nodes.rows([seat.node])] = _PLANNED
    return scores
