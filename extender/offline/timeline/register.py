"""Keeps each run's roll in step with the engine's cache, and its state in step with its roll."""

from collections.abc import Iterable, Iterator, Sequence

from extender.core.api.effects import Bind, Effect
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Group, Pod, Ref
from extender.core.engine import Engine
from extender.core.explain.view import View
from extender.offline.timeline.runs import Runs
from extender.offline.timeline.story import Chapter, Run

MAX_OTHERS = 10_000


class Register:
    view: View
    _engine: Engine

    def __init__(self, runs: Runs, only: str | None = None) -> None:
        self.runs, self._only = runs, only
        self.others: set[str] = set()
        """Some names of the gangs that are not followed."""
        self.now = 0.0
        self.just_bound: set[str] = set()
        """By this event. The cache has them placed, but they wait until their `Bind` is told."""
        self._runs_of: dict[str, list[Run]] = {}  # By the UID of a pod or PodGroup.
        self._binding: dict[str, str] = {}  # The node, by UID.
        self._touched: dict[Run, None] = {}
        self._grown: dict[Run, None] = {}

    def turn_to(self, engine: Engine, now: float, effects: Sequence[Effect]) -> None:
        """First of all, for each event."""
        self._engine, self.view, self.now = engine, engine.view, now
        self.just_bound = {each.pod.uid for each in effects if type(each) is Bind}

    def having(self, uid: str) -> Sequence[Run]:
        return self._runs_of.get(uid, ())

    def by_run(self, uids: Iterable[str]) -> dict[Run, list[str]]:
        found: dict[Run, list[str]] = {}
        for uid in uids:
            for run in self.having(uid):
                found.setdefault(run, []).append(uid)
        return found

    def pods(self, run: Run, uids: Iterable[str]) -> Iterator[Pod]:
        return filter(None, (self.view.find(run.roll.refs[uid]) for uid in uids))

    def cached(self, pod: Pod) -> Pod | None:
        """The cache is ahead of the watch, and only it knows that a pod is in its Job's gang."""
        may_matter = pod.memberships or self._engine.settings.gang_jobs or self.having(pod.uid)
        return self.view.find(Ref.to(pod)) if may_matter else None

    def meet(self, record: Pod | Group, listed: bool = False) -> None:
        """What was `listed` was there before we looked, and is dated by its own creation time."""
        gangs = [gang for gang in _named_by(record) if self._follows(gang)]
        if gangs == [run.gang for run in self.having(record.uid)]:
            return
        self.lose(record.uid)  # Its labels may have changed.
        at = min(record.created, self.now) if listed and record.created > 0 else self.now
        for gang in gangs:
            if isinstance(record, Group):
                run = self.runs.current(gang)
                run.tell(
                    Chapter(at, "Created", f"its PodGroup, with a minimum of {record.minimum}")
                )
            else:
                self._enrol(run := self.runs.joined_by(record, gang, self.view), record, at)
                if not listed and len(run.roll.owners) > 1:
                    self._grown[run] = None
            self._runs_of.setdefault(record.uid, []).append(run)

    def lose(self, uid: str) -> None:
        self._binding.pop(uid, None)
        for run in self._runs_of.pop(uid, ()):
            self.touch(run)
            if uid in run.roll.refs:
                run.tell_of_pod(self.now, "Left", run.roll.remove(uid).name)
            elif runs := self.runs.of(run.gang):  # Later runs may have used the PodGroup too.
                runs[-1].tell(Chapter(self.now, "Deleted", "its PodGroup"))

    def see(self, run: Run, pod: Pod, unseen_since: float | None = None) -> None:
        self.touch(run)
        if pod.scheduler not in self._engine.settings.scheduler_names:
            return
        if pod.uid in self.just_bound:
            run.roll.pending.add(pod.uid)
            return
        if pod.node and pod.uid in run.roll.pending:  # Out of sight, or by another extender.
            at = self.now if unseen_since is None else self.within(pod.bound_at, unseen_since)
            run.tell_of_pod(at, "Bound", f"{pod.name} on {pod.node}")
        run.roll.see(pod)

    def see_again(self, run: Run, uids: Iterable[str]) -> None:
        self.touch(run)
        for uid in list(uids):
            if pod := self.view.find(run.roll.refs[uid]):
                self.see(run, pod)
            else:
                run.roll.discount(uid)

    def see_all_again(self, unseen_since: float, is_break: bool) -> None:
        """After a break, no binding that was under way will be heard of."""
        groups = {each.uid for each in self.view.records(Group)}
        for uid, runs in list(self._runs_of.items()):
            ref = runs[0].roll.refs.get(uid)
            if pod := ref and self.view.find(ref):
                is_unconfirmed = is_break and self._binding.pop(uid, "")
                for run in runs:
                    if is_unconfirmed:
                        run.roll.pending.add(uid)
                    self.see(run, pod, unseen_since)
            elif uid not in groups:
                self.lose(uid)

    def begin_binding(self, uid: str, node: str) -> None:
        self.just_bound.discard(uid)
        for run in self.having(uid):
            self._binding[uid], run.verdict = node, "running"
            run.roll.discount(uid)
            self.see_again(run, [uid])

    def end_binding(self, uid: str, error: str) -> None:
        node = self._binding.pop(uid, "")
        for run in self.having(uid):
            self.see_again(run, [uid])
            if node and not error:
                run.tell_of_pod(self.now, "Bound", f"{run.roll.refs[uid].name} on {node}")

    def divide_grown(self) -> None:
        """Part the runs whose new members have turned out to be another run."""
        for run in self._grown:
            for strays in self.runs.strays(run, self.view):
                self._set_apart(run, strays)
        self._grown.clear()

    def touch(self, run: Run) -> None:
        self._touched[run] = None

    def update(self) -> None:
        """Give each run that was touched the state that is now due."""
        for run in self._touched:
            roll = run.roll
            run.members = max(run.members, len(roll.pending) + len(roll.placed) + len(roll.gated))
            if not roll.pending:
                run.verdict = "running"
            self.runs.move(run, run.due_state(), self.now)
            if not roll.refs:
                self.runs.forget_if_unlisted(run)
        self._touched.clear()

    def within(self, at: float, unseen_since: float) -> float:
        """A pod's own time, which is in whole seconds, fitted into the time that was not seen."""
        return min(max(at, unseen_since), self.now) if at else self.now

    def _enrol(self, run: Run, pod: Pod, at: float) -> None:
        run.roll.add(pod, at)
        run.tell_of_pod(at, "Joined", pod.name)
        self.see(run, pod)

    def _set_apart(self, former: Run, pods: Sequence[Pod]) -> None:
        """They have waited as a run of their own since the first of them came."""
        joined = {pod.uid: former.roll.joined[pod.uid] for pod in pods}
        former.disown(pods)
        self.touch(former)
        run = self.runs.begin(former.gang)
        for pod in sorted(pods, key=lambda pod: joined[pod.uid]):
            self._enrol(run, pod, joined[pod.uid])
            self._runs_of[pod.uid] = [run if e is former else e for e in self._runs_of[pod.uid]]
        self.runs.move(run, "waiting", min(joined.values()))

    def _follows(self, gang: str) -> bool:
        if self._only in (None, gang):
            return True
        if len(self.others) < MAX_OTHERS:
            self.others.add(gang)
        return False


def _named_by(record: Pod | Group) -> Sequence[str]:
    if isinstance(record, Pod):
        return gang_keys(record)
    return [gang_key(record.namespace, record.name)]
