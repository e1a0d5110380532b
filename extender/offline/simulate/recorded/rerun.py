"""The recorded work, run again: this plays the API server, the kubelets and the controllers.

A pod comes when it came, and runs as long as it ran. What followed from a start still does: a
member that came after its gang had started comes that long after the new start, and a gang's next
run, or a pod of the same name, waits until the one before has stopped.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.effects import Effect
from extender.core.api.events import BindEnded, Mode, ModeChanged, Observed, Verified
from extender.core.api.records import Node, Pod, Ref
from extender.offline.simulate.agenda import Agenda
from extender.offline.simulate.driver import Driver, as_bound
from extender.offline.simulate.recorded.objects import Objects
from extender.offline.simulate.recorded.past import Past, Stay, Work, is_ours, unbound
from extender.offline.simulate.recorded.scheduler import Scheduler
from extender.offline.timeline.history import Timeline

_GIVE_UP_AFTER = 3600.0
"""With nothing left to come or to end. A gang that backs off would be tried for ever."""


@dataclass(eq=False)
class Attempt:
    """One pod in the simulation."""

    stay: Stay
    life: "Life"
    pod: Pod
    number: int = 0
    evicted_at: float | None = None
    """When the attempt before it was cut short."""
    bound: float | None = None
    stopped: float | None = None
    is_lost: bool = False
    """It was evicted, or its node went."""


@dataclass(eq=False)
class Life:
    """What has become of one gang or ordinary pod."""

    work: Work
    left: int
    """Its pods that have yet to stop for good."""
    came: float | None = None
    started: float | None = None
    queue: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    waited_again: dict[Stay, float] = field(default_factory=dict)
    refusal: str = ""
    then: list[Callable[[], None]] = field(default_factory=list)
    """What waits for its end."""

    @property
    def wait(self) -> float | None:
        if self.started is None or self.came is None:
            return None
        return self.started - self.came + max(self.waited_again.values(), default=0.0)


class Rerun:
    def __init__(
        self,
        past: Past,
        timeline: Timeline | None = None,
        on_finish: Callable[[], None] = lambda: None,
        follows_habits: bool = True,
    ) -> None:
        """With `follows_habits`, a pod that has the choice takes the node that it had."""
        self._past, self._on_finish, self._follows_habits = past, on_finish, follows_habits
        self._agenda = Agenda(past.start)
        self.driver = Driver(past.settings, self._agenda, timeline)
        self.lives = {work: Life(work, len(work.stays)) for work in past.work}
        self._scheduler = Scheduler(self.driver, self._agenda)
        self._objects = Objects(past, self._agenda, self._observe)
        self._present: dict[str, Attempt] = {}
        self._names: dict[Hashable, list[Callable[[], None]]] = {}
        """Of the pods that have not stopped, with what waits for each name."""
        self._last_due = past.end
        for life in self.lives.values():
            self._at(life.work.came, self._submit, life)
        self._at(past.start, self.driver.send, ModeChanged(Mode.ACTIVE))

    @property
    def now(self) -> float:
        return self._agenda.now

    def play(self) -> None:
        """Until nothing more can happen."""
        due = self.driver.effects
        while self.now <= self._last_due + _GIVE_UP_AFTER and self._agenda.advance():
            while due or self._scheduler.step():
                if due:
                    self._perform(due.popleft())
            self.driver.rest()
        for life in self.lives.values():
            if life.left and life.started is None:
                life.refusal = self._refusal(life)

    def _at(self, time: float, action: Callable[..., object], *arguments: object) -> None:
        self._last_due = max(self._last_due, time)
        self._agenda.at(time, partial(action, *arguments))

    def _refusal(self, life: Life) -> str:
        if not life.attempts:
            return "it waits for an earlier run of the same name, which never ends"
        pod = life.attempts[0].pod
        if life.work.gang:
            return self.driver.refusal(life.work.gang) or "kube-scheduler does not follow its plan"
        if pod.gated:
            return "it has a scheduling gate"
        cached = self.driver.engine.view.find(Ref.to(pod)) or pod
        return (
            "its queue does not admit it"
            if self.driver.engine.view.offer(cached)
            else "no node fits"
        )

    def _observe(self, event: Observed) -> None:
        self.driver.send(event)
        self._scheduler.see_change()
        for node in (each for each in event.put if isinstance(each, Node)):
            self._scheduler.see_node(node)
        if nodes := {each.name for each in event.gone if isinstance(each, Node)}:
            for attempt in list(self._present.values()):
                recorded = attempt.stay.running.node if attempt.stay.running else ""
                # The recording itself tells what became of those that it had there.
                if attempt.pod.node in nodes and attempt.pod.node != recorded:
                    self._evict(attempt)

    # Coming.

    def _submit(self, life: Life) -> None:
        work = life.work
        if work.follows and (before := self.lives[work.follows]).left:
            before.then.append(partial(self._submit, life))
            return
        started = work.started
        life.came, delay = self.now, self.now - work.came
        for stay in work.stays:
            if stay.came == work.came:
                self._come(life, stay)
            elif started is None or stay.came <= started:
                self._at(stay.came + delay, self._come, life, stay)

    def _start(self, life: Life) -> None:
        life.started, recorded = self.now, life.work.started
        if life.work.gang:
            self.driver.estimates.see_start(life.work.gang, self.driver.now)
        for stay in life.work.stays:
            if recorded is not None and stay.came > recorded:
                self._at(self.now + stay.came - recorded, self._come, life, stay)

    def _come(self, life: Life, stay: Stay) -> None:
        if (waiting := self._names.get(stay.pod.address)) is not None:
            waiting.append(partial(self._come, life, stay))
            return
        self._names[stay.pod.address] = []
        delay = self.now - stay.came
        attempt = Attempt(stay, life, replace(stay.pod, created=stay.pod.created + int(delay)))
        self._create(attempt)
        for at, pod in stay.edits:
            self._at(at + delay, self._edit, attempt, pod)
        if stay.bound is None and stay.stopped is not None:
            self._at(stay.stopped + delay, self._withdraw, life, stay)

    def _create(self, attempt: Attempt) -> None:
        pod, life, view = attempt.pod, attempt.life, self.driver.engine.view
        self._present[pod.uid] = attempt
        life.attempts.append(attempt)
        self.driver.send(Observed(put=[pod]))
        life.queue = life.queue or view.queue_of(view.find(Ref.to(pod)) or pod)
        if pod.node:
            self._run(attempt)
            return
        self._enqueue(attempt)
        if life.work.gang and life.started is None:
            self.driver.estimates.see_come(life.work.gang)

    def _enqueue(self, attempt: Attempt) -> None:
        running = attempt.stay.running
        self._scheduler.add(attempt.pod, running.node if running and self._follows_habits else "")

    def _edit(self, attempt: Attempt, pod: Pod) -> None:
        if attempt.bound is None and attempt.stopped is None:
            attempt.pod = replace(pod, created=attempt.pod.created)
            self.driver.send(Observed(put=[attempt.pod]))
            self._enqueue(attempt)

    # Running.

    def _perform(self, effect: Effect) -> None:
        match effect:
            case effects.Wake():
                self._scheduler.wake(effect.pod.uid)
            case effects.Verify():
                self.driver.send(Verified(effect.gang))
            case effects.Bind() if effect.pod.uid not in self._present:
                self.driver.send(BindEnded(effect.pod.uid, "the pod is gone"))
            case effects.Bind():
                self._bind(self._present[effect.pod.uid], effect)
            case effects.Answer():
                self._scheduler.take_answer(effect)
            case effects.Evict():
                for victim in effect.victims:
                    if attempt := self._present.get(victim.uid):
                        self._evict(attempt)

    def _bind(self, attempt: Attempt, bind: effects.Bind) -> None:
        pod = as_bound(attempt.pod, bind, self.driver.now)
        if running := attempt.stay.running:  # Disruption budgets go by these.
            pod = replace(
                pod, phase=pod.phase if running.ended else running.phase, unready=running.unready
            )
        attempt.pod = pod
        self._scheduler.remove(pod.uid)
        self.driver.send(BindEnded(pod.uid))
        self.driver.send(Observed(put=[pod]))
        self._run(attempt)

    def _run(self, attempt: Attempt) -> None:
        life, stay = attempt.life, attempt.stay
        attempt.bound = self.now
        self._scheduler.book(attempt.pod, 1)
        if attempt.evicted_at is not None:
            again = life.waited_again.get(stay, 0.0)
            life.waited_again[stay] = again + self.now - attempt.evicted_at
        if life.started is None:
            self._start(life)
        if stay.stopped is not None or not stay.pod.is_node_agent:
            self._at(self._end_of(attempt), self._finish, attempt)

    def _end_of(self, attempt: Attempt) -> float:
        """If the recording does not tell, the earliest that agrees with it and the pod's word."""
        stay = attempt.stay
        seen = self.now + (stay.ran or 0.0)
        if stay.has_run_its_course:
            return seen
        cached = self.driver.engine.view.find(Ref.to(attempt.pod)) or attempt.pod
        if stay.bound is None and cached.ends_at:
            return cached.ends_at
        if stay.bound is None and stay.stopped is not None:
            return stay.stopped
        return cached.ends_at if cached.ends_at > seen else max(seen, self._past.end)

    # Going.

    def _finish(self, attempt: Attempt) -> None:
        if attempt.stopped is not None:
            return
        stay = attempt.stay
        if stay.has_run_its_course and stay.outcome:
            attempt.stopped = self.now
            self._scheduler.book(attempt.pod, -1)
            attempt.pod = replace(attempt.pod, phase=stay.outcome, unready=False)
            self.driver.send(Observed(put=[attempt.pod]))
            if stay.lingers is not None:
                self._at(self.now + stay.lingers, self._remove, attempt)
        else:
            self._delete(attempt, self._grace(stay))
        self._see_stop(attempt.life, stay)

    def _withdraw(self, life: Life, stay: Stay) -> None:
        """It was deleted while it waited, and so it is if it still does."""
        attempt = self._present.get(stay.pod.uid)
        if attempt and attempt.bound is None:
            self._delete(attempt, 0.0)
            self._see_stop(life, stay)

    def _evict(self, attempt: Attempt) -> None:
        """It loses its work, and is made anew unless the recording shows that nobody would."""
        if attempt.stopped is not None:
            return
        stay, number = attempt.stay, attempt.number
        attempt.is_lost, grace = True, self._grace(stay)
        self._delete(attempt, grace)
        is_recorded = number < len(stay.comebacks)
        is_for_good = stay.is_evicted and not is_recorded
        if is_for_good or stay.pod.is_node_agent or not is_ours(stay.pod, self._past.settings):
            self._see_stop(attempt.life, stay)
            return
        delay = stay.comebacks[number] if is_recorded else grace
        self._at(self.now + delay, self._come_back, attempt)

    def _come_back(self, lost: Attempt) -> None:
        self._remove(lost)
        stay, number = lost.stay, lost.number + 1
        written = unbound(stay.edits[-1][1] if stay.edits else stay.pod)
        pod = replace(written, uid=f"{stay.pod.uid}-{number}", created=int(self.now))
        self._create(Attempt(stay, lost.life, pod, number, lost.stopped))

    def _grace(self, stay: Stay) -> float:
        """How long it keeps its room once it is being deleted."""
        if stay.outcome or stay.stopped is None or stay.bound is None:
            return 0.0
        return self._past.end - stay.stopped if stay.lingers is None else stay.lingers

    def _delete(self, attempt: Attempt, grace: float) -> None:
        attempt.stopped = self.now
        if not grace:
            self._remove(attempt)
            return
        attempt.pod = replace(attempt.pod, terminating=True, gone_by=int(self.now + grace) + 1)
        self.driver.send(Observed(put=[attempt.pod]))
        self._at(self.now + grace, self._remove, attempt)

    def _remove(self, attempt: Attempt) -> None:
        if self._present.pop(attempt.pod.uid, None):
            self._scheduler.remove(attempt.pod.uid)
            if attempt.pod.takes_room:
                self._scheduler.book(attempt.pod, -1)
            self.driver.send(Observed(gone=[attempt.pod]))

    def _see_stop(self, life: Life, stay: Stay) -> None:
        life.left -= 1
        self._objects.see_stop(stay)
        waiting = self._names.pop(stay.pod.address)
        if not life.left:
            self.driver.estimates.forget(life.work.gang)
            self._on_finish()
            waiting += life.then
        for action in waiting:
            self._at(self.now + (0.0 if stay.outcome else self._grace(stay)), action)
