"""A gang's entry in the queue: its demand, its priority and its age."""

from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.workload import workload_of
from extender.core.placement.place import place
from extender.core.plans import roster
from extender.core.queues.queue import Entry
from extender.core.reservations.displacement import NO_QUEUE, Share
from extender.core.state.state import State

_TAKEN_OVER_WITHIN = 10.0
"""With many gangs, that takes many events."""


def entry_for(state: State, gang: Gang, members: Members, quorum_at: float) -> Entry:
    situations = members.situations(state.room.neighbours)
    lifetimes = [pod.run_time for pod in members.waiting] if members.waiting[0].run_time else [0]
    return Entry(
        gang.key,
        roster.of_minimum(state, gang, members, situations).demand,
        priority=_priority(state, members),
        age=_age(gang, members),
        quorum_at=quorum_at,
        underway=members.is_underway,
        preempts=all(pod.preempts for pod in members.waiting),
        lifetime=max(lifetimes) if all(lifetimes) else 0,
        share=Share(path) if (path := state.books.path_of(members.waiting[0])) else NO_QUEUE,
        tenant=members.waiting[0].tenant,
    )


def is_dated(state: State, gang: Gang, entry: Entry) -> bool:
    """Which of unlike members are exempt from the gang's topology changes with the nodes."""
    topology = gang.summary.topology
    if not (topology.required or topology.preferred) or len(state.members(gang.key).shapes) < 2:
        return False
    members = state.members(gang.key)
    state.meter.spend(2 * len(members.waiting))
    return entry_for(state, gang, members, entry.quorum_at).demand.root != entry.demand.root


def hindrance(state: State, gang: Gang, members: Members) -> int:
    """0 if the waiting members fit now, 1 if in the empty cluster, and more if not even there."""
    if members.refusal():
        return 3
    entry = entry_for(state, gang, members, state.now)
    if place(entry.demand, state.free_for(entry)):
        return 0
    return 1 if place(entry.demand, state.room.empty()) else 2


def _priority(state: State, members: Members) -> int:
    """That of the lowest member. The PodGroup's class may raise it, but not above any member's."""
    lowest, highest = members.waiting[-1].priority, members.waiting[0].priority
    stated = state.cluster.priority_class(members.group.priority_class) if members.group else None
    return max(lowest, min(stated.value, highest)) if stated else lowest


def _age(gang: Gang, members: Members) -> int:
    """A PodGroup that is used again must not let each new run jump the queue."""
    failed = [pod for pod in members.failed if workload_of(pod) in members.run.workloads]
    # Its room is kept only for a while, but a Job retries with ever longer delays.
    if failed and not members.placed and (gang.losses.crashed_at or members.run.jobs):
        return gang.run.age or min(pod.created for pod in failed)
    if members.group is not None and gang.run.ran_as != members.group.uid:
        return members.group.created
    return min(pod.created for pod in members.waiting)


def quorum_time(members: Members, now: float, active_since: float) -> float:
    """Now or, for a gang that was complete when we came, when its last part was created."""
    if now > active_since + _TAKEN_OVER_WITHIN:
        return now
    last_member = sorted(pod.created for pod in members.waiting)[members.needed - 1]
    created = max(last_member, members.group.created if members.group else 0)
    was_complete = now == active_since or created + 1 < active_since
    return min(float(created), now) if created and was_complete else now
