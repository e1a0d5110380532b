"""Split gangs: reporting them, and evicting the rest."""

from functools import partial
from itertools import takewhile

from extender.core.api.effects import Step
from extender.core.api.naming import gang_keys
from extender.core.api.records import Node, Pod
from extender.core.fit.ledger import Ledger
from extender.core.fit.nodes import Nodes
from extender.core.fit.presence import Removed
from extender.core.fit.rules.taints import UNREACHABLE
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


def tend(state: State, gang: Gang, members: Members) -> None:
    if gang.summary.is_ours:
        _report_unreachable(state, gang, members)
    # A sub-group is also short of a member that has done its work and been deleted.
    is_broken = members.policies and members.lost and (gang.losses.lost or gang.losses.split_since)
    if not ((members.split_by or is_broken) and gang.summary.is_ours):
        gang.losses.see_whole()
        return
    since = gang.losses.see_split(state.now)
    if not gang.losses.is_reported and _is_worth_a_report(state, gang, members, since):
        gang.losses.note_reported()
        what = "a sub-group has lost members"
        if members.split_runs:
            what = (
                f"only {len(members.split_runs[0].placed)} of {members.minimum} members are placed"
            )
        state.report(gang.key, Step.SPLIT, f"gang {gang.key}: {what}")
    after = state.settings.evict_broken_after
    if after is not None and state.has_come(gang.key, since + after):
        _evict_rest(state, gang, members, after)


def report_deadlock(state: State, gang: Gang, entry: Entry) -> None:
    """Name the other gangs if it is their bound members that keep this one from completing."""
    pods, taken = state.worked_out(("split", state.queue.version), partial(_of_split_gangs, state))
    own = state.members(gang.key).placed
    free = state.free_for(entry)
    without_them = free.without_all(Removed(pods, 1), taken.column)
    without_them.put_back(own)
    layout = place(entry.demand, without_them) if len(pods) > len(own) else None
    nodes = {node for rows in layout or () for node in state.nodes.names_at(rows)}
    there = (pod for node in nodes for pod in state.room.pods_on(node).values() if pod.placed)
    rivals = filter(None, map(state.queue.get, {key for pod in there for key in gang_keys(pod)}))
    in_order = sorted(rivals, key=state.queue.position)
    blockers = tuple(each.key for each in in_order if each.underway and each.key != gang.key)
    if blockers and blockers != gang.losses.blocked_by:
        message = (
            f"gang {gang.key} is split and needs room that split gang {listed(blockers)} holds; "
            "delete the pods of one of them"
        )
        state.report(gang.key, Step.DEADLOCKED, message)
    gang.losses.see_blockers(blockers)


def _of_split_gangs(state: State) -> tuple[list[Pod], Ledger]:
    """The placed members of all that are in the queue, and what they take."""
    underway = takewhile(lambda entry: entry.underway, state.queue)
    pods = [pod for entry in underway for pod in state.members(entry.key).placed]
    state.meter.spend(len(pods))
    return pods, state.room.taken_by(pods)


def _is_worth_a_report(state: State, gang: Gang, members: Members, since: float) -> bool:
    if not any(map(is_torn_down_in_steps, (members.split_runs or members.runs)[0].workloads)):
        return state.has_come(gang.key, since + _REPORT_AFTER)
    # The rest go once these have gone, and their controller has seen that.
    grace = max((pod.rare.grace for pod in members.terminating), default=0)
    until = gang.losses.be_patient_until(since + grace + _TORN_DOWN_WITHIN)
    return state.has_come(gang.key, until)


def _report_unreachable(state: State, gang: Gang, members: Members) -> None:
    names = state.nodes.kept(_unreachable, None)
    if not (names or gang.losses.unreachable):
        return
    pods = members.placed + members.terminating
    there = sorted((pod.node, pod.name) for pod in pods if pod.takes_room and pod.node in names)
    if gang.losses.see_unreachable(tuple(dict.fromkeys(node for node, _ in there))):
        which = listed([f"{name} on {node}" for node, name in there])
        state.report(gang.key, Step.UNREACHABLE, f"gang {gang.key}: node is unreachable: {which}")


def _unreachable(_: None, nodes: Nodes) -> frozenset[str]:
    return frozenset(each.name for each in nodes.records if is_unreachable(each))


def is_unreachable(node: Node | None) -> bool:
    return node is not None and any(each.key == UNREACHABLE for each in node.taints)


def _evict_rest(state: State, gang: Gang, members: Members, after: float) -> None:
    """So that its controller can start it again."""
    rest = [pod for run in members.split_runs for pod in run.placed] or members.broken
    if state.may_evict and not gang.plan and cascade.may_evict_rest(state, gang, rest):
        entry = state.queue.get(gang.key)
        if not (entry and place(entry.demand, state.free_for(entry))):
            whose = f"gang {gang.key}" if members.split_by else f"its sub-group of gang {gang.key}"
            why = f"{whose} has been below its minimum for {after:g} s"
            evict(state, gang.key, rest, f"Evicted because {why}")
