"""A gang's entry in the queue: its demand, its priority and its age."""

from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.workload import workload_of
from extender.core.plans import roster
from extender.core.queues.queue import Entry
from extender.core.state.state import State


def entry_for(state: State, gang: Gang, members: Members, quorum_at: float) -> Entry:
    situations = members.situations(state.room.neighbours)
    lifetimes = [pod.lifetime for pod in members.waiting]
    return Entry(
        gang.key,
        roster.of_minimum(members, situations, gang.lessons).demand,
        priority=_priority(state, members),
        age=_age(gang, members),
        quorum_at=quorum_at,
        underway=members.is_underway,
        preempts=all(pod.preempts for pod in members.waiting),
        lifetime=max(lifetimes) if all(lifetimes) else 0,
    )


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
    if now > active_since:
        return now
    last_member = sorted(pod.created for pod in members.waiting)[members.needed - 1]
    created = max(last_member, members.group.created if members.group else 0)
    return min(float(created), now) if created else now
