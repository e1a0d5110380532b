"""A gang's present run, from its first bound member to its last."""

from msgspec import Struct

from extender.core.api.records import Pod
from extender.core.gangs.members import Members


class Run(Struct, omit_defaults=True):
    ran_as: str | None = None
    """The UID of the PodGroup under which a member was last seen bound."""
    succeeded: set[str] = set()
    """Members of this run that Succeeded, even if they have been deleted since."""
    succeeded_unseen: int = 0
    """More of those, which only the PodGroup's status tells of."""
    whole_with: int | None = None
    """Its minimum when it last had that."""
    lowest_priority: int | None = None

    @property
    def finished(self) -> int:
        return len(self.succeeded) + self.succeeded_unseen

    def split_by(self, members: Members) -> int:
        """By how many members the gang is split: 0 if it is not.

        A gang is split if it has members placed, but fewer than its minimum. A member that
        Succeeded is not missed.
        """
        return max(members.missing(members.placed) - self.finished, 0) if members.placed else 0

    def had_minimum_raised(self, members: Members) -> bool:
        has = len(members.placed) + self.finished
        return self.whole_with is not None and self.whole_with <= has < members.minimum

    def recall(self, members: Members) -> None:
        """After a restart, the PodGroup's status tells of Succeeded members that are deleted."""
        if members.group and members.group.status.phase in ("Scheduling", "Running"):
            deleted = members.group.status.succeeded - len(members.succeeded)
            self.succeeded_unseen = max(min(deleted, members.minimum), 0)

    def follow(self, members: Members) -> None:
        if members.placed:
            self.succeeded.update(pod.uid for pod in members.succeeded_in_this_run())
            if self.finished > len(members.pods) + members.minimum:  # A Job of endless completions.
                self._forget_deleted(members)
        elif members.pending or not members.pods:
            self.succeeded, self.succeeded_unseen = set(), 0
            self.whole_with = self.lowest_priority = None
        if group := members.group:
            was_bound = any(pod.node and pod.created >= group.created for pod in members.pods)
            if was_bound or group.status.started:
                self.begin_under(group.uid)

    def begin_under(self, group: str) -> None:
        self.ran_as = group

    def see_succeed(self, pod: Pod) -> None:
        self.succeeded.add(pod.uid)

    def see_whole(self, members: Members) -> None:
        self.whole_with = members.minimum if members.placed else None

    def lowest_priority_with(self, pod: Pod) -> int:
        """The lowest that any member has had so far."""
        if self.lowest_priority is None or pod.priority < self.lowest_priority:
            self.lowest_priority = pod.priority
        return self.lowest_priority

    def _forget_deleted(self, members: Members) -> None:
        """More than the minimum of them make no difference."""
        deleted = sorted(self.succeeded.difference(pod.uid for pod in members.pods))
        self.succeeded.difference_update(deleted[members.minimum :])
        self.succeeded_unseen = min(self.succeeded_unseen, max(members.minimum - len(deleted), 0))
