"""Who is in a gang, what its minimum is, and how far it is from that. Derived from the cache."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from functools import cached_property

from extender.core.api.naming import split_key
from extender.core.api.records import (
    GROUP_DIALECTS,
    Amounts,
    Group,
    Phase,
    Pod,
    Relations,
    Shape,
    Topology,
)
from extender.core.fit.neighbours import Neighbours
from extender.core.fit.rules import ties
from extender.core.fit.situations import Situations
from extender.core.fit.terms import Labelled
from extender.core.gangs import refusals
from extender.core.gangs.plan import Terms
from extender.core.gangs.refusal import Refusal

DEFAULT_TIMEOUT = 60
_RUN_BEGINS_WITHIN = 60


class Standing(StrEnum):
    PLACED = "placed"
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    """In the run of a pending member: they have the same controller."""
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
    runs = {pod.owner.uid for pod in pods if pod.owner and found[pod.uid] is Standing.PENDING}
    for pod in pods:
        if found[pod.uid] is Standing.FINISHED and pod.owner and pod.owner.uid in runs:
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
        self, key: str, pods: Collection[Pod], groups: Sequence[Group], ours: Collection[str]
    ) -> None:
        self.key = key
        self.pods = sorted(pods, key=lambda pod: (-pod.priority, pod.created, pod.name))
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

        self.minimum = 0
        """0 if it is not known."""
        self.group: Group | None = None
        self.topology = Topology()
        self.problem = self._read_terms([*self.placed, *self.pending, *self.gated, *self.foreign])
        self.roles: tuple[tuple[str, int], ...] = self.group.roles if self.group else ()
        self.resources: Amounts = self.group.resources if self.group else ()
        self.states_timeout = bool(self.group and self.group.timeout)
        self.timeout = (self.group and self.group.timeout) or DEFAULT_TIMEOUT

        self.is_ours = any(pod.scheduler in ours for pod in self.pods)
        self._started_runs: set[str] = set()
        self.started = bool(self.minimum) and not self.missing(self.placed)
        self.present = self.placed
        """Members that count and need no room."""
        self.waiting: list[Pod] = [] if self.started else self.pending
        """Pending members that have to go through the barrier."""
        if self.minimum and self.waiting and self.succeeded:
            self._credit_runs()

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
        return self.missing(self.present)

    @property
    def roles_needed(self) -> tuple[tuple[str, int], ...]:
        return self._roles_missing(self.present)

    def missing(self, pods: Sequence[Pod]) -> int:
        """How many members these are short of the minimum and of each role's."""
        return max(self.minimum - len(pods), sum(count for _, count in self._roles_missing(pods)))

    def succeeded_in_this_run(self) -> list[Pod]:
        """All but those of a controller that has been replaced, or that began well before."""
        owners = {pod.owner for pod in self.placed}
        names = {(owner.kind, owner.name) for owner in owners if owner}
        began = min(pod.created for pod in self.placed) - _RUN_BEGINS_WITHIN
        return [
            pod
            for pod in self.succeeded
            if (pod.owner and pod.owner in owners)
            or not (
                pod.created < began or (pod.owner and (pod.owner.kind, pod.owner.name) in names)
            )
        ]

    def has_started_for(self, pod: Pod) -> bool:
        """If so, the pod is scheduled like an ordinary one."""
        return self.started or (pod.owner is not None and pod.owner.uid in self._started_runs)

    def terms(self) -> Terms:
        group = self.group.uid if self.group else ""
        return Terms(group, self.needed, self.roles_needed, self.topology, self.resources)

    def refusal(self) -> Refusal | None:
        """What the waiting members are told before room is even considered."""
        if self.problem:
            return self.problem
        have = len(self.present) + len(self.waiting)
        if have < self.minimum:
            return refusals.too_few(self.key, have, self.minimum, self.gated, self.foreign)
        missing = self._roles_missing([*self.present, *self.waiting])
        if missing:
            return refusals.roles_missing(self.key, missing)
        if self.unready and self.missing(
            self.present + [p for p in self.waiting if not p.shape.obstacle]
        ):
            # Claims tend to get ready in order, so the last stays the same for longest.
            return refusals.claim_not_ready(self.key, self.unready[-1])
        return None

    def _roles_missing(self, pods: Iterable[Pod]) -> tuple[tuple[str, int], ...]:
        if not self.roles:
            return ()
        missing = Counter(dict(self.roles)) - Counter(pod.role for pod in pods)
        return tuple(missing.items())

    def _credit_runs(self) -> None:
        """Count Succeeded members, but only for pending ones with the same controller."""
        done, pending = _by_run(self.succeeded), _by_run(self.pending)
        runs = [run for run in pending if run in done]
        self._started_runs = {run for run in runs if not self.missing(self.placed + done[run])}
        self.waiting = [pod for pod in self.pending if not self.has_started_for(pod)]
        unfinished = [run for run in runs if run not in self._started_runs]
        for run in unfinished:
            alone = len(pending[run]) == len(self.waiting)
            if alone or not self.missing(self.placed + done[run] + pending[run]):
                self.present, self.waiting = self.placed + done[run], pending[run]
                return

    def _read_terms(self, live: Sequence[Pod]) -> Refusal | None:
        """Set the minimum, PodGroup and topology, as far as the members agree on them."""
        name = split_key(self.key)[1]
        named = {each for pod in live or self.pods for each in pod.memberships if each.name == name}
        spoken = {each.dialect for each in named}
        groups = [group for group in self.groups if group.dialect in spoken or not spoken]
        self.group = groups[0] if groups else None
        for group in groups:
            if group.problem:
                return refusals.bad_group(self.key, group.problem)
        if not groups and (missing := [each for each in GROUP_DIALECTS if each in spoken]):
            return refusals.no_pod_group(self.key, missing[0])

        minimums = sorted(
            {each.minimum for each in groups} | {m.minimum for m in named if m.minimum}
        )
        if len(minimums) > 1:
            return refusals.disagreement(self.key, "minimum", map(str, minimums))
        self.minimum = minimums[0] if minimums else 0

        topologies = {pod.topology for pod in live} | {group.topology for group in groups}
        required = sorted({each.required for each in topologies} - {""})
        preferred = sorted({each.preferred for each in topologies} - {""})
        self.topology = Topology(*(keys[0] if keys else "" for keys in (required, preferred)))
        for pod in live:
            if pod.problem:
                return refusals.bad_member(self.key, pod)
        for what, keys in (("required", required), ("preferred", preferred)):
            if len(keys) > 1:
                return refusals.disagreement(self.key, f"{what} topology", keys)
        return None


def _by_run(pods: Iterable[Pod]) -> dict[str, list[Pod]]:
    runs: dict[str, list[Pod]] = {}
    for pod in pods:
        if pod.owner:
            runs.setdefault(pod.owner.uid, []).append(pod)
    return runs
