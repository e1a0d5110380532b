"""A gang's members, divided into runs. A run is one execution of a workload.

A workload that could make the minimum by itself is a run of its own. Any other is part of the
first run, as a launcher is that has a Job to itself.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct, field

from extender.core.api.records import Job, Owner, Pod, SubGroupPolicy, Value
from extender.core.gangs import sub_groups, workload
from extender.core.gangs.declaration import Asked, JobOf

Roles: TypeAlias = tuple[tuple[str, int], ...]


class Past(Value, frozen=True):
    """What counting the members needs to know, and they no longer show."""

    started: frozenset[str] = frozenset()
    """Workloads."""
    first: frozenset[str] = frozenset()
    """The workloads of the run that `finished` is about."""
    finished: int = 0
    whole_with: int | None = None
    leader_goes_alone: bool = False
    turn: str | None = None
    sub_group_turn: tuple[str, ...] = ()
    asked: Asked | None = None


class Minimum(Value, frozen=True):
    size: int
    roles: Roles = ()
    sub_groups: tuple[SubGroupPolicy, ...] = ()

    def missing(self, pods: Sequence[Pod]) -> int:
        """How many members these are short of it, and of each role's or sub-group's."""
        of_roles = sum(count for _, count in self.roles_missing(pods)) if self.roles else 0
        of_parts = sub_groups.missing(self.sub_groups, pods) if self.sub_groups else 0
        return max(self.size - len(pods), of_roles, of_parts)

    def roles_missing(self, pods: Iterable[Pod]) -> Roles:
        if not self.roles:
            return ()
        return tuple((Counter(dict(self.roles)) - Counter(pod.role for pod in pods)).items())


class RunMembers(Struct, eq=False):
    """Each list is in the gang's order."""

    workloads: set[str] = field(default_factory=set)
    placed: list[Pod] = field(default_factory=list)
    pending: list[Pod] = field(default_factory=list)
    succeeded: list[Pod] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)

    @property
    def leader_alone(self) -> Pod | None:
        """A LeaderWorkerSet's leader, if it is placed and none of its workers is."""
        return self.placed[0] if len(self.placed) == 1 and self.placed[0].rare.leads > 1 else None


class Progress(Value, frozen=True):
    """How far a run is from its minimum."""

    needed: int
    """How many of its pending members must be bound together; 0 if each may go by itself."""
    roles: Roles
    split_by: int
    has_started: bool
    is_whole: bool


def divide(
    placed: Sequence[Pod],
    pending: Sequence[Pod],
    succeeded: Sequence[Pod],
    minimum: Minimum,
    past: Past,
    job_of: JobOf,
) -> list[RunMembers]:
    """Those with members placed first, and then by age. There is always one."""
    parts: dict[str, RunMembers] = {}
    by_owner: dict[Owner | None, RunMembers] = {}

    def part_of(pod: Pod) -> RunMembers:
        name = workload.workload_of(pod)
        part = by_owner[pod.owner] = parts.setdefault(name, RunMembers({name}))
        if job := job_of(pod):
            part.jobs.append(job)
        return part

    for pod in placed:
        (by_owner.get(pod.owner) or part_of(pod)).placed.append(pod)
    for pod in pending:
        (by_owner.get(pod.owner) or part_of(pod)).pending.append(pod)
    for pod in succeeded:
        # Without an owner, it may be of any earlier run.
        if workload.NO_OWNER not in (part := by_owner.get(pod.owner) or part_of(pod)).workloads:
            part.succeeded.append(pod)
    live = [each for each in parts.values() if each.placed or each.pending]
    if len(live) < 2:
        return live or [RunMembers()]
    live.sort(key=_seniority)
    may_repeat = _sharing_sub_groups(live, minimum) if minimum.sub_groups else live
    own = [each for each in may_repeat if _stands_alone(each, live, minimum, past)]
    joined = [each for each in live if not any(each is other for other in own)]
    # Parts that have started together are a run already, to which no other run belongs.
    are_a_run = any(each.placed and each.workloads & past.started for each in joined)
    if own and (own[0].placed or not (are_a_run or own[0].succeeded)):
        joined, own = own[:1] + joined, own[1:]
    return sorted([_merged(joined), *own] if joined else own, key=_seniority)


def progress(run: RunMembers, minimum: Minimum, past: Past, counted_by: Job | None) -> Progress:
    """`counted_by` is the Job, if the minimum is only what is left of it."""
    finished = len(run.succeeded)
    if run.jobs:
        finished = max(finished, sum(each.succeeded for each in run.jobs))
    if past.finished > finished and not past.first.isdisjoint(run.workloads):
        is_remembered = run.placed or all(map(workload.never_repeats_a_success, run.workloads))
        finished = past.finished if is_remembered else finished
    if counted_by:  # It may not have counted the latest successes yet.
        uncounted = finished - counted_by.succeeded
        left = (
            minimum.size - finished
            if counted_by.remaining is None
            else counted_by.remaining - uncounted
        )
        size, finished = max(min(minimum.size, left), 1), 0
    else:
        size = minimum.size
    if minimum.roles or minimum.sub_groups:
        short = minimum.missing(run.placed + run.succeeded) - (finished - len(run.succeeded))
    else:
        short = size - len(run.placed) - finished
    grown_by = 0 if past.whole_with is None else max(size - past.whole_with, 0)
    split_by = max(short - grown_by, 0) if run.placed and not run.leader_alone else 0
    if short <= 0:
        return Progress(0, (), 0, has_started=bool(run.placed), is_whole=bool(run.placed))

    roles = minimum.roles_missing(run.placed + run.succeeded) if minimum.roles else ()
    has_started = bool(run.placed) and not run.leader_alone and bool(run.workloads & past.started)
    if has_started:  # What it has lost goes first, and what it has grown by afterwards.
        if roles:
            roles = tuple((Counter(dict(roles)) & Counter(pod.role for pod in run.pending)).items())
        short = min(split_by or short, len(run.pending))
    needed = max(short, sum(count for _, count in roles)) if roles else short
    return Progress(needed, roles, split_by, has_started, is_whole=False)


def _seniority(run: RunMembers) -> tuple[bool, int]:
    return not run.placed, min(pod.created for pod in run.placed or run.pending)


def _stands_alone(
    part: RunMembers, live: Sequence[RunMembers], minimum: Minimum, past: Past
) -> bool:
    (name,) = part.workloads
    if minimum.size < 2 or workload.is_part_of_another(name):
        return False
    if not minimum.missing(part.placed + part.pending + part.succeeded):
        return True
    if part.jobs and workload.is_job(name):
        return part.jobs[0].size + part.jobs[0].succeeded >= minimum.size
    # It may not have all its pods yet. It is another run if it repeats one that has started.
    started = (each for each in live if each.placed and each.workloads & past.started)
    return name not in past.started and any(_repeats(part, each, minimum) for each in started)


def _sharing_sub_groups(live: Sequence[RunMembers], minimum: Minimum) -> list[RunMembers]:
    """Any other workload only brings the gang more of them."""
    found = (sub_groups.divide(minimum.sub_groups, each.placed, each.pending) for each in live)
    names = [[part.name for part in parts] for parts in found]
    times = Counter(name for each in names for name in each)
    return [each for each, own in zip(live, names, strict=True) if any(times[n] > 1 for n in own)]


def _repeats(part: RunMembers, other: RunMembers, minimum: Minimum) -> bool:
    (name,), (other_name,) = part.workloads, other.workloads
    pod, owners = (part.pending or part.placed)[0], {each.owner for each in other.placed}
    if not name or name.partition("/")[0] != other_name.partition("/")[0]:
        return False
    is_namesake = any(each and pod.owner and each.name == pod.owner.name for each in owners)
    if is_namesake or workload.is_restart_of(name, other_name):
        return True
    is_alike = any(each.shape.as_written == pod.shape.as_written for each in other.placed)
    return is_alike and not minimum.missing(other.placed + other.pending + other.succeeded)


def _merged(parts: Sequence[RunMembers]) -> RunMembers:
    def of(name: str) -> list[Pod]:
        return sorted((pod for each in parts for pod in getattr(each, name)), key=in_order)

    workloads = {name for each in parts for name in each.workloads}
    jobs = [job for each in parts for job in each.jobs]
    return RunMembers(workloads, of("placed"), of("pending"), of("succeeded"), jobs)


def in_order(pod: Pod) -> tuple[int, int, str]:
    return -pod.priority, pod.created, pod.name
