"""Every gang's runs, and which of them a pod, a PodGroup or a step of the engine belongs to."""

from collections.abc import Collection, Iterator, Sequence

from extender.core.api.records import Pod
from extender.core.explain.view import Members, View
from extender.offline.timeline.story import Run, State

MAX_RUNS = 5_000


class Runs:
    def __init__(self, in_full: str | None = None) -> None:
        """No limit applies to the gang `in_full`."""
        self.listed: list[Run] = []
        self.begun = 0
        """How many have waited or run, listed or not."""
        self.waiting = 0
        """How many wait now, listed or not."""
        self._in_full = in_full
        self._by_gang: dict[str, list[Run]] = {}
        self._forgotten_waits: list[float] = []

    def __iter__(self) -> Iterator[Run]:
        return (run for runs in self._by_gang.values() for run in runs)

    def of(self, gang: str) -> Sequence[Run]:
        return self._by_gang.get(gang, ())

    def waits(self) -> list[float]:
        known = [run.waited for run in self if run.has_begun and run.waited is not None]
        return known + self._forgotten_waits

    def current(self, gang: str) -> Run:
        """The latest that is not over, or else a new one."""
        runs = reversed(self.of(gang))
        return next((run for run in runs if not run.is_over), None) or self.begin(gang)

    def joined_by(self, pod: Pod, gang: str, view: View) -> Run:
        """Runs overlap where the engine takes the pod's workload for a run of its own."""
        runs = self.of(gang)
        if runs and (pod.ended or pod.terminating):
            return next((run for run in runs[::-1] if pod.owner in run.roll.owners), runs[-1])
        live = [run for run in runs if run.roll.is_live]
        if known := next((run for run in live if pod.owner in run.roll.owners), None):
            return known
        if not live or (mates := _mates(view, gang, pod)) is None:
            return self.current(gang)
        return _sharing(live, mates) or self.begin(gang)

    def strays(self, run: Run, view: View) -> list[list[Pod]]:
        """Its members that the engine now takes for other runs, which have not started.

        A workload's first pods may be anyone's launcher. Only with its minimum is it a run.
        """
        members, joined = _overlapping(view, run.gang), run.roll.joined
        parts = [each.placed + each.pending for each in members.runs] if members else []
        shared = [own for part in parts if (own := [pod for pod in part if pod.uid in joined])]
        shared.sort(key=lambda pods: min(joined[pod.uid] for pod in pods))
        return [pods for pods in shared[1:] if not any(pod.placed for pod in pods)]

    def concerned(self, gang: str, view: View, bound: Collection[str] = ()) -> Run:
        """The engine names only the gang. It speaks of the run whose turn it is."""
        runs = self.of(gang)
        held = [run for run in runs if run.state in ("waiting", "reserved")]
        if len(held) > 1:
            return _sharing(held, bound) or _sharing(held, _mates(view, gang) or ()) or held[0]
        return max(held or reversed(runs), key=lambda run: (run.roll.is_live, run.since))

    def has_turn(self, run: Run, view: View) -> bool:
        mates = _mates(view, run.gang) if len(self.of(run.gang)) > 1 else None
        return mates is None or _sharing([run], mates) is run

    def move(self, run: Run, state: State | None, at: float) -> None:
        if state != run.state:
            self.begun += not run.has_begun
            self.waiting += (state == "waiting") - (run.state == "waiting")
            run.enter(state, at)

    def forget_if_unlisted(self, run: Run) -> None:
        """Of a run whose members have all gone."""
        runs = self._by_gang.get(run.gang, [])
        if not run.is_listed and run in runs:
            runs.remove(run)
            if not runs:
                del self._by_gang[run.gang]
            if run.has_begun and run.waited is not None:
                self._forgotten_waits.append(run.waited)

    def begin(self, gang: str) -> Run:
        runs, is_limited = self._by_gang.setdefault(gang, []), gang != self._in_full
        is_listed = not is_limited or len(self.listed) < MAX_RUNS
        runs.append(run := Run(gang, len(runs) + 1, is_limited, is_listed))
        if is_listed:
            self.listed.append(run)
        return run


def _sharing(runs: Sequence[Run], uids: Collection[str]) -> Run | None:
    return next((run for run in runs if any(uid in run.roll.refs for uid in uids)), None)


def _mates(view: View, gang: str, pod: Pod | None = None) -> list[str] | None:
    """The members of the pod's run, or of the one whose turn it is. None if there is one run."""
    members = _overlapping(view, gang)
    if members is None:
        return None
    run = members.run_of(pod) if pod else members.run
    return [each.uid for each in run.placed + run.pending]


def _overlapping(view: View, gang: str) -> Members | None:
    """The gang's members, if they are of several runs."""
    try:
        members = view.members(gang)
    except Exception:  # The engine sets such a gang aside, and says so.
        return None
    return members if len(members.runs) > 1 else None
