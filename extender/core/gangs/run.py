"""What is remembered of a gang's runs. Most of it is about the first, which is usually the only."""

from math import inf

from msgspec import Struct

from extender.core.api.records import Dialect, Pod
from extender.core.gangs.declaration import Asked
from extender.core.gangs.members import Members
from extender.core.gangs.runs import Past, RunMembers
from extender.core.gangs.workload import NO_OWNER, workload_of

_WORKERS_COME_WITHIN = 5.0


class Run(Struct, omit_defaults=True, gc=False):
    ran_as: str | None = None
    """The UID of the PodGroup under which a member was last seen bound."""
    succeeded: set[str] = set()
    """Members of this run that Succeeded, even if they have been deleted since."""
    succeeded_unseen: int = 0
    """More of those, which only the PodGroup's status tells of."""
    whole_with: int | None = None
    """Its minimum when it last had that. Being short of a higher one is growth, and no split."""
    lowest_priority: int | None = None
    started: set[str] = set()
    """The workloads of every run that has started and has a member placed."""
    first: set[str] = set()
    age: int | None = None
    """Its place in the queue when it started."""
    leader_goes_at: float | None = None
    """While a leader has no workers: when it will stop waiting for them."""
    leader_goes_alone: bool = False
    turn: str | None = None
    """Where several runs wait: a workload of the one that the queue is to see."""
    has_rivals: bool = False
    was_direct: bool | None = None
    """How members were last released, if that was since the extender started."""
    sub_group_turn: tuple[str, ...] = ()
    """Where several wait to join a run that has started."""
    asked: Asked | None = None
    """By a member's annotation. It holds for the rest even when that member has gone."""

    @property
    def finished(self) -> int:
        return len(self.succeeded) + self.succeeded_unseen

    @property
    def past(self) -> Past:
        workloads = frozenset(self.started), frozenset(self.first)
        counts, turns = (self.finished, self.whole_with), (self.turn, self.sub_group_turn)
        return Past(*workloads, *counts, self.leader_goes_alone, *turns, self.asked)

    def recall(self, members: Members) -> None:
        """After a restart. A member that we have bound belongs to a run that we have started."""
        self.started = {workload_of(pod) for pod in members.placed if members.is_of_ours(pod)}
        group = members.group
        if group and group.status.phase in ("Scheduling", "Running") and members.placed:
            # The status tells of Succeeded members that are deleted, and that it was whole.
            deleted = group.status.succeeded - len(members.succeeded)
            self.succeeded_unseen = max(min(deleted, members.minimum), 0)
            had = max(len(members.placed), group.status.running) + group.status.succeeded
            self.whole_with = min(had, members.minimum) if group.is_edited else None
        elif not (group or members.failed or members.terminating) and members.pending:
            # Nothing shows a loss, and members that are younger than all others may be growth.
            last = max((pod.created for pod in members.placed), default=inf)
            is_growth = all(pod.created > last for pod in members.pending)
            self.whole_with = len(members.runs[0].placed) if is_growth else None

    def follow(self, members: Members, now: float) -> None:
        run, self.asked = members.runs[0], members.asked
        is_over = not run.placed and (not members.pods or NO_OWNER in run.workloads)
        if is_over or (self.first and run.workloads and self.first.isdisjoint(run.workloads)):
            self.succeeded, self.succeeded_unseen = set(), 0
            self.lowest_priority = None
            self.age = self.age if NO_OWNER in self.first & run.workloads else None
        self.first = set(run.workloads or self.first) if members.pods else set()
        self.started = set()
        for each in members.started_runs:
            self.started |= each.workloads
        if run.placed:
            for pod in members.succeeded_in_first_run():
                self.succeeded.add(pod.uid)
            if self.finished > len(members.pods) + members.minimum:  # A Job of endless completions.
                self._forget_deleted(members)
            self._follow_minimum(members)
        else:
            self.whole_with = self.lowest_priority = None
        if members.lone_leader or self.leader_goes_at is not None:
            self._follow_leader(members, now)
        if (group := members.group) and self.ran_as != group.uid:
            bound = (pod for pod in members.pods if pod.node and pod.created >= group.created)
            if group.status.started or any(bound):
                self.ran_as = group.uid

    def begin(self, members: Members, group: str, age: int, is_direct: bool) -> None:
        """The waiting members are released."""
        self.ran_as, self.was_direct = group, is_direct
        self.started |= members.run.workloads
        if members.run is members.runs[0] and not members.run.placed:
            self.age = age

    def see_succeed(self, pod: Pod) -> None:
        if not self.first or workload_of(pod) in self.first:
            self.succeeded.add(pod.uid)
        if self.whole_with and pod.memberships[0].dialect is Dialect.JOB:
            self.whole_with -= 1  # The Job's next pod replaces nobody who was lost.

    def see_rivals(self, are_there_any: bool) -> None:
        self.has_rivals = are_there_any

    def give_turn(self, run: RunMembers | None) -> None:
        self.turn = min(run.workloads) if run else None

    def give_sub_group_turn(self, names: tuple[str, ...]) -> None:
        self.sub_group_turn = names

    def lowest_priority_with(self, pod: Pod) -> int:
        """The lowest that any member has had so far."""
        if self.lowest_priority is None or pod.priority < self.lowest_priority:
            self.lowest_priority = pod.priority
        return self.lowest_priority

    def _follow_minimum(self, members: Members) -> None:
        pairs = zip(members.runs, members.progress, strict=True)
        if members.started or all(far.is_whole for each, far in pairs if each.placed):
            # Two runs that are each short of a raised minimum look like one that is whole.
            is_in_doubt = len(members.runs[0].workloads) > 1 and self.whole_with is not None
            self.whole_with = (
                min(members.minimum, self.whole_with or 0) if is_in_doubt else members.minimum
            )

    def _follow_leader(self, members: Members, now: float) -> None:
        if members.lone_leader is None:
            self.leader_goes_at = None
        elif self.leader_goes_at is None:
            self.leader_goes_at = now + _WORKERS_COME_WITHIN
        self.leader_goes_alone = self.leader_goes_at is not None and now >= self.leader_goes_at

    def _forget_deleted(self, members: Members) -> None:
        """More than the minimum of them make no difference."""
        deleted = sorted(self.succeeded.difference(pod.uid for pod in members.pods))
        self.succeeded.difference_update(deleted[members.minimum :])
        self.succeeded_unseen = min(self.succeeded_unseen, max(members.minimum - len(deleted), 0))
