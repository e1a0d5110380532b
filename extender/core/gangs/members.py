"""Who is in a gang, what its minimum is, and how far it is from that. Derived from the cache."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from operator import attrgetter

from msgspec.structs import replace

from extender.core.api.records import (
    MAX_AMOUNT,
    Amounts,
    Group,
    Phase,
    Pod,
    Relations,
    Shape,
)
from extender.core.fit.neighbours import Neighbours
from extender.core.fit.rules import ties
from extender.core.fit.situations import Situations
from extender.core.fit.terms import Labelled
from extender.core.gangs import declaration, refusals, runs
from extender.core.gangs.declaration import JobOf
from extender.core.gangs.joining import SubGroups
from extender.core.gangs.plan import Terms
from extender.core.gangs.refusal import Refusal
from extender.core.gangs.runs import Minimum, Past, Progress, Roles, RunMembers
from extender.core.gangs.sub_groups import SubGroup
from extender.core.gangs.workload import NO_OWNER, is_job, workload_of
from extender.core.placement.level import Levels

DEFAULT_TIMEOUT = 60
_RUN_BEGINS_WITHIN = 60
_uid, _shape, _relations, _obstacle = map(attrgetter, ("uid", "shape", "relations", "obstacle"))


class Standing(StrEnum):
    PLACED = "placed"
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    """In the run of a pending member: they are of one workload."""
    FINISHED = "finished"
    """Succeeded, with no pending member of its run."""
    FAILED = "failed"
    TERMINATING = "terminating"
    GATED = "gated"
    FOREIGN = "other scheduler"

    @property
    def counts(self) -> bool:
        """Towards the minimum."""
        return self in (Standing.PLACED, Standing.PENDING, Standing.SUCCEEDED)


# Before Python 3.12, an enum is slow to give up a member.
_PLACED, _PENDING, _SUCCEEDED, _FINISHED, _FAILED, _TERMINATING, _GATED, _FOREIGN = Standing


def standings(pods: Collection[Pod], scheduler_names: Collection[str]) -> dict[str, Standing]:
    """The standing of each of a gang's pods, by UID."""
    found = {pod.uid: _standing(pod, scheduler_names) for pod in pods}
    waiting = {workload_of(pod) for pod in pods if found[pod.uid] is _PENDING} - {NO_OWNER}
    for pod in pods:
        if found[pod.uid] is _FINISHED and workload_of(pod) in waiting:
            found[pod.uid] = _SUCCEEDED
    return found


def _standing(pod: Pod, scheduler_names: Collection[str]) -> Standing:
    if pod.terminating:
        return _TERMINATING
    if pod.ended:
        return _FAILED if pod.phase is Phase.FAILED else _FINISHED
    if pod.node:
        return _PLACED
    if pod.scheduler not in scheduler_names:
        return _FOREIGN
    return _GATED if pod.gated else _PENDING


def _order_keys(shapes: Collection[Shape]) -> list[str]:
    return sorted({tie.key for each in shapes for tie in ties(each) if tie.has_order})


class Members:
    """Its pods may be out of date only in `nominated`, `refusal`, `waited` and `version`."""

    def __init__(
        self,
        key: str,
        pods: Collection[Pod],
        groups: Sequence[Group],
        ours: Collection[str],
        past: Past,
        job_of: JobOf,
        levels: Levels,
    ) -> None:
        self.levels = levels
        self.key, self._ours, self._past = key, ours, past
        self.pods = sorted(pods, key=runs.in_order)
        self.groups = groups
        """Every PodGroup of this name, whether or not a member speaks its dialect."""
        by_standing: defaultdict[Standing, list[Pod]] = defaultdict(list)
        for pod in self.pods:
            by_standing[_standing(pod, ours)].append(pod)
        self.placed, self.pending = by_standing[_PLACED], by_standing[_PENDING]
        self.gated, self.foreign = by_standing[_GATED], by_standing[_FOREIGN]
        self.succeeded, self.failed = by_standing[_FINISHED], by_standing[_FAILED]
        self.terminating = by_standing[_TERMINATING]

        live = [*self.placed, *self.pending, *self.gated, *self.foreign]
        declared = declaration.read(key, self.pods, live, groups, job_of, levels, past.asked)
        self.group, self.problem, job = declared.group, declared.problem, declared.job
        self.minimum, self.topology = declared.minimum, declared.topology
        self.roles: Roles = self.group.roles if self.group else ()
        self.policies = self.group.sub_groups if self.group else ()
        self.is_divided, self.asked = declared.is_divided, declared.asked
        self.states_timeout = bool(self.group and self.group.timeout)
        self.timeout = (self.group and self.group.timeout) or DEFAULT_TIMEOUT
        self.is_ours = bool(self.pending) or any(pod.scheduler in ours for pod in self.pods)
        is_lone = len(live) == 1 == len(self.pending) and self.minimum > 1 and not self.group
        self.lone_leader = live[0] if is_lone and live[0].rare.leads > 1 else None
        """A LeaderWorkerSet's leader under Kueue, whose workers may come only once it runs."""

        self._minimum = Minimum(self.minimum, self.roles, self.policies)
        self.runs = runs.divide(
            self.placed, self.pending, self.succeeded, self._minimum, past, job_of
        )
        self.progress: list[Progress] = []
        self.started_runs: list[RunMembers] = []
        self.split_runs: list[RunMembers] = []
        self.split_by = 0
        """How many members its runs have lost and need. One that Succeeded is not missed."""
        self.started = bool(self.placed)
        """Every run has its minimum."""
        self._held_back: list[RunMembers] = []
        self.ready_runs: list[RunMembers] = []
        """Those that wait only for room, in the order in which they would get it."""
        for run in self.runs:
            self._count(run, runs.progress(run, self._minimum, past, job))
        self.run = self._whose_turn() if len(self.runs) > 1 else self.runs[0]
        """The one whose turn it is."""
        self._next = self._progress_of(self.run)
        self.waiting: list[Pod] = self.run.pending if self._held_back else []
        """Its pending members, which have to go through the barrier."""
        self._sub_groups = self._follow_sub_groups() if self.policies and self.minimum else None
        self.waiting_by_uid = dict(zip(map(_uid, self.waiting), self.waiting, strict=True))
        self.shapes: set[Shape] = set(map(_shape, self.waiting))
        """Of the waiting members."""
        self.relations: set[Relations] = set(filter(None, map(_relations, self.shapes)))
        self.order_keys = _order_keys(self.shapes) if any(map(ties, self.shapes)) else []
        """The node labels in whose domains it may matter which member comes first."""

    def _count(self, run: RunMembers, far: Progress) -> None:
        if not self.minimum:
            far = replace(far, needed=1, is_whole=False)
        elif self.lone_leader and self._past.leader_goes_alone:
            far = replace(far, needed=1)
        self.progress.append(far)
        self.started &= far.is_whole
        if far.has_started:
            self.started_runs.append(run)
        if far.split_by:
            self.split_runs.append(run)
            self.split_by += far.split_by
        if far.needed and run.pending:
            self._held_back.append(run)
            if far.needed <= len(run.pending):
                self.ready_runs.append(run)

    def _follow_sub_groups(self) -> SubGroups:
        """Only whole sub-groups wait. Once a run has started, the others join it by turns."""
        found, turn = SubGroups(self.policies, self.runs), set(self._past.sub_group_turn)
        if self._held_back:
            chosen, roles = found.for_minimum(self.run, self._next, turn), self._next.roles
            needed = len(chosen) if found.shortage is None else self._next.needed
        elif joining := found.next_to_join(turn):
            (self.run, parts), roles = joining, ()
            chosen = [pod for each in parts for pod in each.pending[: each.missing]]
            needed = len(chosen) if parts[0].may_join else parts[0].missing
        else:
            return found
        self._next = replace(self._progress_of(self.run), needed=needed, roles=roles)
        self.waiting = sorted(chosen, key=runs.in_order)
        return found

    @property
    def is_joining(self) -> bool:
        """The waiting members are sub-groups beyond the minimum."""
        return bool(self.waiting) and not self._held_back

    @property
    def lacks_sub_groups(self) -> bool:
        found = self._sub_groups
        return bool(found and (found.shortage is not None or len(self.waiting) < self.needed))

    @property
    def ready_sub_groups(self) -> list[SubGroup]:
        """Those that wait only for room."""
        run = self.run if self._held_back else None
        return self._sub_groups.ready(run) if self._sub_groups else []

    @property
    def broken(self) -> list[Pod]:
        """The placed members of each sub-group that has lost others."""
        parts = self._sub_groups.broken() if self._sub_groups else ()
        return [pod for each in parts for pod in each.present if pod.placed]

    @property
    def lost(self) -> int:
        """How many members its runs and their sub-groups have lost and need."""
        parts = self._sub_groups.broken() if self._sub_groups else ()
        return max(self.split_by, sum(each.missing for each in parts))

    @property
    def terms_of_minimum(self) -> Minimum:
        return self._minimum

    def _whose_turn(self) -> RunMembers:
        ready = self.ready_runs
        ready.sort(key=lambda run: (not self._progress_of(run).split_by, -run.pending[-1].priority))
        chosen = (run for run in ready if self._past.turn in run.workloads)
        return next(chosen, (ready or self._held_back or self.runs)[0])

    def _progress_of(self, run: RunMembers) -> Progress:
        return self.progress[self.runs.index(run)]

    @property
    def unready(self) -> list[Pod]:
        """Waiting members that a claim keeps off every node."""
        is_any = any(map(_obstacle, self.shapes))
        return [pod for pod in self.waiting if pod.shape.obstacle] if is_any else []

    def situations(self, neighbours: Neighbours, pods: Collection[Labelled] = ()) -> Situations:
        """Of the waiting members, or of some of them."""
        return Situations(neighbours, self.relations, neighbours.terms.near(pods or self.waiting))

    @property
    def needed(self) -> int:
        """How many members must be bound together."""
        return self._next.needed

    @property
    def roles_needed(self) -> Roles:
        return self._next.roles

    @property
    def present(self) -> int:
        """Members that count towards the minimum and need no room."""
        visible = len(self.run.placed) + len(self.run.succeeded)
        if self._next.has_started or self.lone_leader or self.roles or self.policies:
            return visible
        return max(self.minimum - self.needed, 0)

    @property
    def is_underway(self) -> bool:
        """The waiting members are for work that has begun, and are not growth."""
        return bool(self._next.split_by or self.run.leader_alone or (self.policies and self.broken))

    @property
    def resources(self) -> Amounts:
        """`minResources`. A leader that goes first into a domain keeps room there for its like."""
        if self.group:
            return self.group.resources
        leader = self.lone_leader or self.runs[0].leader_alone
        if not (leader and leader.rare.is_exclusive):
            return ()
        return tuple((name, min(n * self.minimum, MAX_AMOUNT)) for name, n in leader.shape.requests)

    def missing(self, pods: Sequence[Pod]) -> int:
        return self._minimum.missing(pods)

    def is_outdated_by(self, past: Past) -> bool:
        """Whether counting again, with this in place of what was known, could differ."""
        if self.started and past.finished >= self._past.finished:
            return False
        if not (self.placed or past.finished or self._past.finished):
            return past.leader_goes_alone != self._past.leader_goes_alone
        was = self._past
        return (
            replace(past, turn=was.turn, sub_group_turn=was.sub_group_turn, asked=was.asked) != was
        )

    def is_of_ours(self, pod: Pod) -> bool:
        return pod.scheduler in self._ours

    def run_of(self, pod: Pod) -> RunMembers:
        name = workload_of(pod) if len(self.runs) > 1 else None
        return next((each for each in self.runs if name in each.workloads), self.runs[0])

    def succeeded_in_first_run(self) -> list[Pod]:
        """Also those of workloads that have ended, unless they were of an earlier run."""
        if not self.succeeded:
            return []
        run = self.runs[0]
        names = {(pod.owner.kind, pod.owner.name) for pod in run.placed if pod.owner}
        began = min(pod.created for pod in run.placed) - _RUN_BEGINS_WITHIN
        live = {name for each in self.runs for name in each.workloads} - {NO_OWNER}
        shapes = {pod.shape.as_written for pod in run.placed}

        def is_earlier(pod: Pod) -> bool:
            is_namesake = pod.owner is not None and (pod.owner.kind, pod.owner.name) in names
            is_repeated = is_job(workload_of(pod)) and pod.shape.as_written in shapes
            return pod.created < began or is_namesake or is_repeated

        others = (pod for pod in self.succeeded if workload_of(pod) not in live)
        return [*run.succeeded, *(pod for pod in others if not is_earlier(pod))]

    def has_started_for(self, pod: Pod) -> bool:
        """If so, the pending pod is scheduled like an ordinary one."""
        if self._sub_groups and self._sub_groups.holds_back(pod):
            return False
        if len(self.runs) == 1:
            return not self._held_back
        run = self.run_of(pod)
        return not any(each is run for each in self._held_back)

    def terms(self) -> Terms:
        group = self.group.uid if self.group else ""
        return Terms(group, self.needed, self.roles_needed, self.topology, self.resources)

    def refusal(self) -> Refusal | None:
        """What the waiting members are told before room is even considered."""
        if self.problem:
            return self.problem
        if self._sub_groups and self.lacks_sub_groups:
            return refusals.sub_groups_missing(self.key, self._sub_groups.shortage or [])
        has_quorum = self.waiting and len(self.waiting) >= self.needed
        if not has_quorum and self.present + len(self.waiting) < self.minimum:
            have = self.present + len(self.waiting)
            return refusals.too_few(self.key, have, self.minimum, self.gated, self.foreign)
        needed = Minimum(self.needed, self.roles_needed)
        if needed.roles and (missing := needed.roles_missing(self.waiting)):
            return refusals.roles_missing(self.key, missing)
        if self.unready and needed.missing([pod for pod in self.waiting if not pod.shape.obstacle]):
            # Claims tend to get ready in order, so the last stays the same for longest.
            return refusals.claim_not_ready(self.key, self.unready[-1])
        return None
