"""Who is in a gang, what its minimum is, and how far it is from that. Derived from the cache."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import cached_property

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
from extender.core.gangs.plan import Terms
from extender.core.gangs.refusal import Refusal
from extender.core.gangs.runs import Minimum, Past, Roles, RunMembers
from extender.core.gangs.workload import NO_OWNER, is_job, workload_of

DEFAULT_TIMEOUT = 60
_RUN_BEGINS_WITHIN = 60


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


def standings(pods: Collection[Pod], scheduler_names: Collection[str]) -> dict[str, Standing]:
    """The standing of each of a gang's pods, by UID."""
    found = {pod.uid: _standing(pod, scheduler_names) for pod in pods}
    waiting = {workload_of(pod) for pod in pods if found[pod.uid] is Standing.PENDING} - {NO_OWNER}
    for pod in pods:
        if found[pod.uid] is Standing.FINISHED and workload_of(pod) in waiting:
            found[pod.uid] = Standing.SUCCEEDED
    return found


def _standing(pod: Pod, scheduler_names: Collection[str]) -> Standing:
    if pod.terminating:
        return Standing.TERMINATING
    if pod.ended:
        return Standing.FAILED if pod.phase is Phase.FAILED else Standing.FINISHED
    if pod.node:
        return Standing.PLACED
    if pod.scheduler not in scheduler_names:
        return Standing.FOREIGN
    return Standing.GATED if pod.gated else Standing.PENDING


class Members:
    """Its pods may be out of date in `nominated`, `refusal` and `version`, but in nothing else."""

    def __init__(
        self,
        key: str,
        pods: Collection[Pod],
        groups: Sequence[Group],
        ours: Collection[str],
        past: Past,
        job_of: JobOf,
    ) -> None:
        self.key, self._ours, self._past = key, ours, past
        self.pods = sorted(pods, key=runs.in_order)
        self.groups = groups
        """Every PodGroup of this name, whether or not a member speaks its dialect."""
        by_standing: defaultdict[Standing, list[Pod]] = defaultdict(list)
        for pod in self.pods:
            by_standing[_standing(pod, ours)].append(pod)
        self.placed = by_standing[Standing.PLACED]
        self.pending = by_standing[Standing.PENDING]
        self.gated = by_standing[Standing.GATED]
        self.foreign = by_standing[Standing.FOREIGN]
        self.succeeded = by_standing[Standing.FINISHED]
        self.failed = by_standing[Standing.FAILED]
        self.terminating = by_standing[Standing.TERMINATING]

        live = [*self.placed, *self.pending, *self.gated, *self.foreign]
        declared = declaration.read(key, self.pods, live, groups, job_of)
        self.group, self.problem, self.minimum, self.topology, job = declared
        self.roles: Roles = self.group.roles if self.group else ()
        self.states_timeout = bool(self.group and self.group.timeout)
        self.timeout = (self.group and self.group.timeout) or DEFAULT_TIMEOUT
        self.is_ours = any(pod.scheduler in ours for pod in self.pods)
        is_lone = len(live) == 1 == len(self.pending) and self.minimum > 1 and not self.group
        self.lone_leader = live[0] if is_lone and live[0].rare.leads > 1 else None
        """A LeaderWorkerSet's leader under Kueue, whose workers may come only once it runs."""

        self._minimum = Minimum(self.minimum, self.roles)
        self.runs = runs.divide(
            self.placed, self.pending, self.succeeded, self._minimum, past, job_of
        )
        self.progress = [runs.progress(each, self._minimum, past, job) for each in self.runs]
        if not self.minimum:
            self.progress = [each._replace(needed=1, is_whole=False) for each in self.progress]
        elif self.lone_leader and past.leader_goes_alone:
            self.progress = [self.progress[0]._replace(needed=1)]
        pairs = list(zip(self.runs, self.progress, strict=True))
        unmet = [(run, far) for run, far in pairs if far.needed and run.pending]
        ready = [(run, far) for run, far in unmet if far.needed <= len(run.pending)]
        ready.sort(key=lambda pair: (not pair[1].split_by, -pair[0].pending[-1].priority))
        self.ready_runs = [run for run, _ in ready]
        """Those that wait only for room, in the order in which they would get it."""
        chosen = (pair for pair in ready if past.turn in pair[0].workloads)
        self.run, self._next = next(chosen, (ready or unmet or pairs)[0])
        """The one whose turn it is."""
        self.waiting: list[Pod] = self.run.pending if unmet else []
        """Its pending members, which have to go through the barrier."""
        self._held_back = [run for run, _ in unmet]
        self.started_runs = [run for run, far in pairs if far.has_started]
        self.started = bool(self.placed) and all(far.is_whole for far in self.progress)
        """Every run has its minimum."""
        self.split_runs = [run for run, far in pairs if far.split_by]
        self.split_by = sum(far.split_by for far in self.progress)
        """How many members its runs have lost and need. One that Succeeded is not missed."""

    @cached_property
    def waiting_by_uid(self) -> dict[str, Pod]:
        return {pod.uid: pod for pod in self.waiting}

    @cached_property
    def shapes(self) -> set[Shape]:
        """Of the waiting members."""
        return {pod.shape for pod in self.waiting}

    @cached_property
    def relations(self) -> set[Relations]:
        return {shape.relations for shape in self.shapes if shape.relations}

    @cached_property
    def order_keys(self) -> list[str]:
        """The node labels in whose domains it may matter which member comes first."""
        return sorted({tie.key for each in self.shapes for tie in ties(each) if tie.has_order})

    @cached_property
    def unready(self) -> list[Pod]:
        """Waiting members that a claim keeps off every node."""
        is_any = any(shape.obstacle for shape in self.shapes)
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

    @cached_property
    def present(self) -> int:
        """Members that count towards the minimum and need no room."""
        visible = len(self.run.placed) + len(self.run.succeeded)
        if self._next.has_started or self.lone_leader or self.roles:
            return visible
        return max(self.minimum - self.needed, 0)

    @property
    def is_underway(self) -> bool:
        """The waiting members are for work that has begun, and are not growth."""
        return bool(self._next.split_by or self.run.leader_alone)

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
        return replace(past, turn=self._past.turn) != self._past

    def is_of_ours(self, pod: Pod) -> bool:
        return pod.scheduler in self._ours

    def run_of(self, pod: Pod) -> RunMembers:
        name = workload_of(pod) if len(self.runs) > 1 else None
        return next((each for each in self.runs if name in each.workloads), self.runs[0])

    def succeeded_in_first_run(self) -> list[Pod]:
        """Also those of workloads that have ended, unless they were of an earlier run."""
        run = self.runs[0]
        names = {(pod.owner.kind, pod.owner.name) for pod in run.placed if pod.owner}
        began = min(pod.created for pod in run.placed) - _RUN_BEGINS_WITHIN
        live = {name for each in self.runs for name in each.workloads} - {NO_OWNER}
        shapes = {pod.shape.as_written for pod in run.placed} if self.succeeded else set()

        def is_earlier(pod: Pod) -> bool:
            is_namesake = pod.owner is not None and (pod.owner.kind, pod.owner.name) in names
            is_repeated = is_job(workload_of(pod)) and pod.shape.as_written in shapes
            return pod.created < began or is_namesake or is_repeated

        others = (pod for pod in self.succeeded if workload_of(pod) not in live)
        return [*run.succeeded, *(pod for pod in others if not is_earlier(pod))]

    def has_started_for(self, pod: Pod) -> bool:
        """If so, the pending pod is scheduled like an ordinary one."""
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
        has_quorum = self.waiting and len(self.waiting) >= self.needed
        if not has_quorum and self.present + len(self.waiting) < self.minimum:
            have = self.present + len(self.waiting)
            return refusals.too_few(self.key, have, self.minimum, self.gated, self.foreign)
        needed = Minimum(self.needed, self.roles_needed)
        if missing := needed.roles_missing(self.waiting):
            return refusals.roles_missing(self.key, missing)
        if self.unready and needed.missing([pod for pod in self.waiting if not pod.shape.obstacle]):
            # Claims tend to get ready in order, so the last stays the same for longest.
            return refusals.claim_not_ready(self.key, self.unready[-1])
        return None
