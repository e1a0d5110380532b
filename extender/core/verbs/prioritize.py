"""Prioritize: the planned node, then nodes near the gang's members, then the fuller node."""

from itertools import compress

import numpy as np

from extender.core.api.effects import Scored
from extender.core.api.events import PrioritizeCall
from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.api.settings import Placement
from extender.core.fit.free import FULL
from extender.core.fit.ledger import Column
from extender.core.placement.level import Level
from extender.core.reservations.precedence import PROMISES
from extender.core.state.state import State

_PLANNED = 10
_WITH_MEMBERS = 7
_IN_DOMAIN = 6
_FULLEST = 5


def prioritize(state: State, call: PrioritizeCall) -> Scored:
    if not (state.activity.is_acting and state.is_ours(call.pod)):
        return Scored()
    pod = state.cluster.latest(call.pod)
    if state.settings.placement is Placement.SCHEDULER and not pod.memberships:
        return Scored()
    scores = _by_row(state, pod)
    if not scores.any():
        return Scored()
    rows = state.nodes.rows_or_missing(call.nodes)
    found = (scores[rows] * (rows >= 0)).tolist()
    return Scored(dict(compress(zip(call.nodes, found, strict=True), found)))


def _by_row(state: State, pod: Pod) -> Column:
    nodes, placement = state.nodes, state.settings.placement
    free = state.room.free()
    scores = np.zeros(len(nodes), np.int64)
    if placement is not Placement.SCHEDULER:
        fullness = free.fullness(pod.shape)
        merit = FULL - fullness if placement is Placement.SPREAD else fullness
        scores = -(-merit * _FULLEST // FULL)  # Rounded up: any use sets a node above an idle one.

    assignment = None
    for key in gang_keys(pod):
        gang, anchors = state.gangs.get(key), state.cluster.nodes_of(key)
        if gang and gang.plan:
            assignments = state.planned(gang.plan).assignments
            assignment = assignments.get(pod.uid)
            anchors += [assignments[uid].node for uid in gang.plan.parked]
        if placement is Placement.PACK:
            near = _WITH_MEMBERS + scores * (_PLANNED - 1 - _WITH_MEMBERS) // _FULLEST
            scores = np.where(nodes.named(anchors), near, scores)
        elif placement is Placement.SPREAD:
            scores = np.where(nodes.named(anchors), 0, scores)
        if gang and (level := Level.of(gang.summary.topology, anchors)):
            scores = np.where(level.favoured(nodes), np.maximum(scores, _IN_DOMAIN), scores)

    if assignment is None and state.reservations and state.reservations.pods(*PROMISES):
        # A pod that may displace a plan should still undo it only if it must.
        beside_plans = state.reservations.free(lambda class_: class_.purpose in PROMISES)
        scores[(beside_plans.space(pod.shape) == 0) & (free.space(pod.shape) > 0)] = 0
    if assignment is not None and placement is not Placement.SCHEDULER:
        scores[nodes.rows([assignment.node])] = _PLANNED
    return scores
