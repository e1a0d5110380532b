"""Split gangs: reporting them, and evicting the rest."""

from itertools import takewhile

import numpy as np

from extender.core.api.effects import Step
from extender.core.api.records import Node
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Nodes
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.refusals import listed
from extender.core.gangs.workload import is_torn_down_in_steps
from extender.core.placement.place import place
from extender.core.preemption import cascade
from extender.core.preemption.eviction import evict
from extender.core.queues.queue import Entry
from extender.core.state.state import State

# A gang that is being deleted is split for a moment too.
_REPORT_AFTER = 1.0
_TORN_DOWN_WITHIN = 15.0
_UNREACHABLE = "node.kubernetes.io/unreachable"


def tend(state: State, gang: Gang, members: Members) -> None:
    if gang.summary.is_ours:
        _report_unreachable(state, gang, members)
    if not (members.split_by and gang.summary.is_ours):
        gang.losses.see_whole()
        return
    since = gang.losses.see_split(state.now)
    if not gang.losses.is_reported and _is_worth_a_report(state, gang, members, since):
        gang.losses.note_reported()
        placed = f"{len(members.split_runs[0].placed)} of {members.minimum} members"
        state.report(gang.key, Step.SPLIT, f"gang {gang.key}: only {placed} are placed")
    after = state.settings.evict_broken_after
    if after is not None and state.has_come(gang.key, since + after):
        _evict_rest(state, gang, members, after)


def report_deadlock(state: State, gang: Gang, entry: Entry) -> None:
    """Name the other gangs if it is their bound members that keep this one from completing."""
    underway = takewhile(lambda other: other.underway, state.queue)
    rivals = {e.key: state.members(e.key).placed for e in underway if e.key != gang.key}
    free = state.reservations.free_for(state.requester(entry))
    without_them = free.without(pod for placed in rivals.values() for pod in placed)
    layout = place(entry.demand, without_them) if rivals else None
    nodes = {node for rows in layout or () for node in state.nodes.names_at(rows)}
    blockers = tuple(key for key, placed in rivals.items() if any(p.node in nodes for p in placed))
    if blockers and blockers != gang.losses.blocked_by:
        message = (
            f"gang {gang.key} is split and needs room that split gang {listed(blockers)} holds; "
            "delete the pods of one of them"
        )
        state.report(gang.key, Step.DEADLOCKED, message)
    gang.losses.see_blockers(blockers)


def _is_worth_a_report(state: State, gang: Gang, members: Members, since: float) -> bool:
    if not any(map(is_torn_down_in_steps, members.split_runs[0].workloads)):
        return state.has_come(gang.key, since + _REPORT_AFTER)
    # The rest go once these have gone, and their controller has seen that.
    grace = max((pod.rare.grace for pod in members.terminating), default=0)
    until = gang.losses.be_patient_until(since + grace + _TORN_DOWN_WITHIN)
    return state.has_come(gang.key, until)


def _report_unreachable(state: State, gang: Gang, members: Members) -> None:
    lost = state.nodes.kept(_unreachable, None)
    pods = members.placed + members.terminating if lost.any() else []
    names = set(state.nodes.names_at(np.flatnonzero(lost))) if pods else set()
    there = sorted((pod.node, pod.name) for pod in pods if pod.takes_room and pod.node in names)
    if gang.losses.see_unreachable(tuple(dict.fromkeys(node for node, _ in there))):
        which = listed([f"{name} on {node}" for node, name in there])
        state.report(gang.key, Step.UNREACHABLE, f"gang {gang.key}: node is unreachable: {which}")


def _unreachable(_: None, nodes: Nodes) -> Mask:
    return np.array([is_unreachable(each) for each in nodes.records], bool)


def is_unreachable(node: Node | None) -> bool:
    return node is not None and any(each.key == _UNREACHABLE for each in node.taints)


def _evict_rest(state: State, gang: Gang, members: Members, after: float) -> None:
    """So that its controller can start it again."""
    rest = [pod for run in members.split_runs for pod in run.placed]
    if state.may_evict and not gang.plan and cascade.may_evict_rest(state, gang, rest):
        entry = state.queue.get(gang.key)
        if not (entry and place(entry.demand, state.reservations.free_for(state.requester(entry)))):
            why = f"gang {gang.key} has been below its minimum for {after:g} s"
            evict(state, gang.key, rest, f"Evicted because {why}")
