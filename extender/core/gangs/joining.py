"""Which of a gang's sub-groups are to start next."""

from collections.abc import Collection, Sequence

from extender.core.api.records import Pod, SubGroupPolicy
from extender.core.gangs import sub_groups
from extender.core.gangs.runs import Progress, RunMembers
from extender.core.gangs.sub_groups import SubGroup


class SubGroups:
    def __init__(self, policies: Sequence[SubGroupPolicy], runs: Sequence[RunMembers]) -> None:
        self._policies = policies
        self._by_run = {
            run: sub_groups.divide(policies, run.placed + run.succeeded, run.pending)
            for run in runs
        }
        self._unstarted = [(r, e) for r, found in self._by_run.items() for e in found if e.missing]
        self._held_back = {pod.uid for _, each in self._unstarted for pod in each.pending}
        self.shortage: list[tuple[SubGroupPolicy, int]] | None = None
        """If the minimum cannot be made up: the policies that have too few sub-groups."""

    def holds_back(self, pod: Pod) -> bool:
        return pod.uid in self._held_back

    def for_minimum(self, run: RunMembers, far: Progress, turn: Collection[str]) -> list[Pod]:
        """All that are pending, if they cannot make it up."""
        found = sorted(self._by_run[run], key=lambda e: bool(e.missing) and e.name not in turn)
        chosen = sub_groups.choose(self._policies, found, run.pending, far.needed, far.roles)
        has_started = far.has_started
        if has_started:  # It never waits for a quorum again, but for that of a new sub-group.
            begun = (pod for each in found if each.present for pod in each.pending[: each.missing])
            chosen = chosen or list(begun) or None
        short = [] if has_started else sub_groups.unready(self._policies, found)
        if short or chosen is None:
            self.shortage = short
        return run.pending if short or chosen is None else chosen

    def ready(self, run: RunMembers | None = None) -> list[SubGroup]:
        """Of one run, or of all."""
        return [each for its, each in self._unstarted if each.may_join and run in (None, its)]

    def next_to_join(self, turn: Collection[str]) -> tuple[RunMembers, list[SubGroup]] | None:
        waiting = [(run, each) for run, each in self._unstarted if each.pending]
        chosen = [(run, each) for run, each in waiting if each.may_join and each.name in turn]
        chosen = chosen or sorted(waiting, key=lambda pair: not pair[1].may_join)[:1]
        return (chosen[0][0], [e for run, e in chosen if run is chosen[0][0]]) if chosen else None

    def broken(self) -> list[SubGroup]:
        return [each for _, each in self._unstarted if any(pod.placed for pod in each.present)]
