"""The parts of the engine's state put together, with the few steps that change two at once."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from extender.core.api.effects import Effect, Report, Step
from extender.core.api.events import Mode
from extender.core.api.records import Pod, PodTerm, Ref, Shape
from extender.core.api.settings import Settings
from extender.core.cache.cluster import Cluster
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import DEFAULT_TIMEOUT
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.gangs.workload import workload_of
from extender.core.queues.queue import Entry, Queue
from extender.core.reservations.precedence import PROMISES, Purpose, Requester
from extender.core.reservations.reservation import Reservation
from extender.core.reservations.reservations import Reservations
from extender.core.state.gang_set import GangSet
from extender.core.state.member_cache import MemberCache
from extender.core.state.memory import Memory, Snapshot
from extender.core.state.timers import Timers

T = TypeVar("T")

_STUCK_AFTER = 120.0


class State:
    def __init__(self, settings: Settings, snapshot: Snapshot) -> None:
        memory = snapshot.memory.copy()
        self.settings = settings
        self.now = 0.0
        self.effects: list[Effect] = []
        self.errors: list[Exception] = []
        """Those that the present event has raised and that were contained."""
        self.cluster = Cluster(settings, snapshot.records, memory.assumed)
        self.room = self.cluster.room
        self.nodes = self.room.nodes
        self.members = MemberCache(self.cluster, settings.scheduler_names, memory.gangs)
        self.reservations = Reservations(self.room, memory.reservations)
        self.queue = Queue(memory.queue, memory.untried)
        self.timers = Timers(memory.timers)
        self.gangs = memory.gangs
        self.growth = GangSet(k for k, gang in self.gangs.items() if gang.is_growing)
        """Running gangs that ask for more `minResources` than they have been granted."""
        self.rivalries = GangSet(k for k, gang in self.gangs.items() if gang.run.has_rivals)
        """Gangs of which unlike runs wait."""
        self.activity = memory.activity
        self.work = memory.work
        self.bind_calls = memory.bind_calls
        self.kept_out = memory.kept_out
        self.evictions = memory.evictions
        self._worked_out: dict[Hashable, Any] = {}
        self._worked_out_at = (0, 0)

    def snapshot(self) -> Snapshot:
        memory = Memory(
            self.activity,
            self.cluster.assumed,
            self.work,
            self.timers.times,
            self.gangs,
            list(self.queue),
            self.queue.untried,
            list(self.reservations),
            self.bind_calls,
            self.kept_out,
            self.evictions,
        )
        return Snapshot(self.cluster.everything(), memory.copy())

    def begin(self, now: float) -> None:
        """Of one event."""
        self.now, self.effects, self.errors = now, [], []

    # Questions.

    @property
    def has_work(self) -> bool:
        return self.activity.is_acting and bool(self.work or self.queue.untried)

    @property
    def may_evict(self) -> bool:
        return self.settings.preemption and self.activity.mode is Mode.ACTIVE

    def is_ours(self, pod: Pod) -> bool:
        return pod.scheduler in self.settings.scheduler_names and not pod.native_gang

    def has_started_for(self, key: str, pod: Pod) -> bool:
        """Without counting the members where that is certain."""
        gang = self.gangs[key]
        is_in_a_whole_run = gang.summary.started and workload_of(pod) in gang.run.started
        if gang.phase is GangPhase.SET_ASIDE:  # Its summary is not kept up to date.
            return is_in_a_whole_run and len(self.cluster.nodes_of(key)) >= gang.summary.minimum
        if is_in_a_whole_run:
            return True
        return not gang.lifecycle.lacks and self.members(key).has_started_for(pod)

    def timeout_of(self, key: str) -> int:
        """Without counting the members."""
        return (
            max((each.timeout for each in self.cluster.groups(key)), default=0) or DEFAULT_TIMEOUT
        )

    def planned(self, plan: Plan) -> Reservation:
        reservation = self.reservations.get(plan.requester.holder, plan.purpose)
        assert reservation is not None
        return reservation

    def requester(self, entry: Entry) -> Requester:
        ends = self.now + entry.lifetime if entry.lifetime else None
        evicts = entry.preempts and self.settings.preemption
        return Requester(entry.key, entry.priority, entry.age, True, entry.underway, ends, evicts)

    def worked_out(self, question: Hashable, work_out: Callable[[], T]) -> T:
        """An answer that is kept until the room or the reservations change."""
        versions = (self.room.version, self.reservations.version)
        if versions != self._worked_out_at:
            self._worked_out, self._worked_out_at = {}, versions
        if question not in self._worked_out:
            self._worked_out[question] = work_out()
        answer: T = self._worked_out[question]
        return answer

    def has_come(self, key: str, time: float) -> bool:
        """If the time has not come, the gang is reconciled when it does."""
        if self.now < time:
            self.timers.remind(key, time)
        return self.now >= time

    def terminating_pods(self, key: str) -> list[Pod]:
        """Those that this gang can count on to go. One may be stuck for ever."""
        since = partial(self.evictions.see_terminating, now=self.now)
        return [
            pod
            for pod in self.room.terminating.values()
            if not (pod.gone_by and self.has_come(key, since(pod) + pod.rare.grace + _STUCK_AFTER))
        ]

    # Steps.

    def put_gang(self, gang: Gang) -> None:
        self.gangs[gang.key] = gang

    def forget_gang(self, key: str) -> None:
        del self.gangs[key]
        self.members.recount(key)
        self.growth.note(key, belongs=False)
        self.rivalries.note(key, belongs=False)
        self.queue.remove(key)
        self.timers.cancel(key)

    def enqueue(self, gang: Gang, entry: Entry) -> None:
        gang.lifecycle.enter(GangPhase.QUEUED)
        holds_room = bool(self.reservations.of(gang.key))
        is_suspended = gang.right_to_preempt.is_suspended(self.now)
        self.queue.put(replace(entry, holds_room=holds_room, evicts_no_more=is_suspended))

    def reserve(self, reservation: Reservation) -> None:
        """Put this in place of the holder's reservation for the same purpose."""
        if self.reservations.get(reservation.holder, reservation.purpose) == reservation:
            return
        self.cancel(reservation.holder, reservation.purpose)
        self.reservations.add(reservation)
        self.work.see_room_shrink()
        if self.reservations.has_terms:
            self.see_terms(self.reservations.terms_of(reservation))
            for other in self.reservations.made_for(*PROMISES):
                # It was placed beside its peers, and they keep it out; others it did not heed.
                is_peer = other.class_ == reservation.class_ or other.holder == reservation.holder
                if not is_peer and other.class_.must_fit_beside(reservation.class_):
                    self.work.doubt(other.holder)

    def see_leave(self, node: str, shape: Shape) -> None:
        """A pod, or its assignment. What it drew from a pool comes free on other nodes too."""
        self.work.see_pod_leave(node)
        if shape.resolved and self.room.free().shared_pools(shape):
            self.work.see_room_grow()

    def see_terms(self, terms: Iterable[PodTerm]) -> None:
        """A demand names the anti-affinity terms that select its members, so a new one dates it."""
        neighbours = self.room.neighbours
        for term in terms:
            for entry in self.queue if neighbours.terms.holders(term) == 1 else ():
                is_selected = neighbours.selected(term, self.members(entry.key).waiting)
                if is_selected and term not in entry.demand.repelling:
                    self.work.reconcile(entry.key)

    def cancel(self, holder: str, *purposes: Purpose) -> None:
        for purpose in purposes:
            if reservation := self.reservations.get(holder, purpose):
                self.reservations.remove(reservation)
                self.work.see_room_grow()

    def emit(self, effect: Effect) -> None:
        self.effects.append(effect)

    def note_error(self, error: Exception) -> None:
        self.errors.append(error)

    def report(self, key: str, step: Step, message: str, waited: float = 0.0) -> None:
        members = self.members(key)
        subject = members.group or next(iter(members.waiting or members.placed), None)
        self.emit(Report(key, step, message, Ref.to(subject) if subject else None, waited))
