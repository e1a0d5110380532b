"""The parts of the engine's state put together, with the few steps that change two at once."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeAlias, TypeVar

from msgspec.structs import replace

from extender.core.api.effects import Effect, Report, Step
from extender.core.api.records import Amounts, Pod, PodTerm, Ref, Shape
from extender.core.api.settings import Settings
from extender.core.cache.cluster import Cluster
from extender.core.fit.caps import Caps
from extender.core.fit.free import Free
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import DEFAULT_TIMEOUT
from extender.core.gangs.phase import GangPhase
from extender.core.gangs.plan import Plan
from extender.core.gangs.workload import workload_of
from extender.core.placement.totals import least_taken, most_taken
from extender.core.queues.fair_order import FairOrder
from extender.core.queues.queue import Entry, Queue
from extender.core.reservations.charges import Charges
from extender.core.reservations.displacement import NO_QUEUE, Rank, Share
from extender.core.reservations.precedence import PLANS, PROMISES, Purpose, Requester
from extender.core.reservations.reservation import Reservation
from extender.core.reservations.reservations import Reservations
from extender.core.state.gang_set import GangSet
from extender.core.state.member_cache import MemberCache
from extender.core.state.memory import Memory, Snapshot
from extender.core.state.timers import Timers
from extender.core.state.waiting_pod import WaitingPod

T = TypeVar("T")
Seeker: TypeAlias = Gang | WaitingPod
"""Whom an entry in the queue stands for."""

SEARCH = "search "
"""Before a gang's key, in the key of a timer."""
TELL = "tell "
"""The same, where its members only have to be told or nominated."""
REVIEW = "review "
"""Before the key of a team's queue, in the key of a timer."""
_STUCK_AFTER = 120.0


class State:
    def __init__(self, settings: Settings, snapshot: Snapshot) -> None:
        memory = snapshot.memory
        self.settings = settings
        self.now = 0.0
        self.effects: list[Effect] = []
        self.errors: list[Exception] = []
        """Those that the present event has raised and that were contained."""
        self.cluster = Cluster(settings, snapshot.records, memory.assumed)
        self.room = self.cluster.room
        self.nodes, self.meter = self.room.nodes, self.room.meter
        self.members = MemberCache(self.cluster, settings, memory.gangs)
        self.books = self.cluster.books
        self.reservations = Reservations(self.room, self.books, memory.reservations)
        self.charges = Charges(self.room, self.books, self.reservations)
        self.history, self.queue_notes = memory.history, memory.queue_notes
        self.fair_order = FairOrder(
            self.room, self.books, self.charges, self.history, settings.usage_half_life
        )
        self.queue = Queue(memory.queue, memory.untried, memory.work.review_queues)
        self.waiting_pods = memory.waiting_pods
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
        self._worked_out: dict[Hashable, tuple[Any, int, int]] = {}
        self._worked_out_at = (0, 0)
        self._events = 0
        for pod in sorted(self.room.terminating.values(), key=lambda pod: (pod.gone_by, pod.uid)):
            if pod.gone_by:  # Format 1 of a recording does not say since when.
                self.evictions.see_terminating(pod, pod.gone_by - pod.rare.grace)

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
            self.waiting_pods,
            self.history,
            self.queue_notes,
        )
        return Snapshot(self.cluster.everything(), memory.copy())

    def begin(self, now: float) -> None:
        """Of one event."""
        self.now, self.effects, self.errors = now, [], []
        self._events += 1
        self.meter.reset()
        self.members.unpin()

    # Questions.

    @property
    def has_work(self) -> bool:
        return bool(self.queue.untried or self.work) and self.activity.is_acting

    @property
    def may_evict(self) -> bool:
        return self.settings.preemption and self.activity.is_active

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

    def seeker(self, key: str) -> Seeker:
        return self.gangs.get(key) or self.waiting_pods[key]

    def waiting_for(self, entry: Entry) -> list[Pod]:
        if entry.pod_of is None:
            return self.members(entry.key).waiting
        pod = self.cluster.find(self.waiting_pods[entry.key].pod)
        return [pod] if pod else []

    def holds_room(self, key: str) -> bool:
        """Or has lent some."""
        return key in self.reservations.by_holder or key in self.room.backfilled

    def rank_of(self, pod: Pod) -> Rank:
        return Rank.of_pod(pod, self.books.tree)

    def share_of(self, entry: Entry, given_back: Amounts = ()) -> Share:
        if not entry.share.path:
            return NO_QUEUE
        demand, rank = entry.demand, Rank.of(entry)

        def work_out() -> Share:
            wanted, own = least_taken(demand), self.reservations.of(entry.key)
            return self.charges.share(rank, wanted, demand.constraints, own, given_back)

        own = entry.key if entry.key in self.reservations.by_holder else None
        return self.worked_out((demand, rank, own, given_back, self.books.version), work_out)

    def requester(self, entry: Entry) -> Requester:
        ends = self.now + entry.lifetime if entry.lifetime else None
        evicts, is_gang = entry.preempts and self.settings.preemption, entry.pod_of is None
        rights = is_gang, entry.underway, ends, evicts, self.share_of(entry)
        return Requester(entry.key, entry.priority, entry.age, *rights)

    def limits_for(self, entry: Entry, requester: Requester) -> Caps | None:
        if not entry.share.path:
            return None
        own = self.reservations.of(entry.key)
        return self.charges.limits(
            entry.share.path, most_taken(entry.demand), requester.is_charged, own
        )

    def free_for(self, entry: Entry, requester: Requester | None = None) -> Free:
        """The room that it may have, within its limits."""
        requester = requester or self.requester(entry)
        free = self.reservations.free_for(requester)
        free.cap(self.limits_for(entry, requester))
        return free

    def worked_out(self, question: Hashable, work_out: Callable[[], T]) -> T:
        """An answer that is kept until the room or the reservations change.

        The meter is charged for it once in each event, whether or not it was kept from an earlier.
        """
        versions = (self.room.version, self.reservations.version)
        if versions != self._worked_out_at:
            self._worked_out, self._worked_out_at = {}, versions
        known, before = self._worked_out.get(question), self.meter.spent
        if known is None:
            answer: T = work_out()
            self._worked_out[question] = answer, self.meter.spent - before, self._events
            return answer
        answer, cost, paid_in = known
        if paid_in != self._events:
            self.meter.spend(cost)
            self._worked_out[question] = answer, cost, self._events
        return answer

    def has_come(self, key: str, time: float) -> bool:
        """If the time has not come, the gang is reconciled when it does."""
        if self.now < time:
            self.timers.remind(key, time)
        return self.now >= time

    def may_search(self, seeker: Seeker) -> bool:
        """If not yet, it is tried again when it may. That needs no reconciling."""
        if self.now < seeker.search.next_at:
            self.timers.remind(SEARCH + seeker.key, seeker.search.next_at)
        return self.now >= seeker.search.next_at

    def without_terminating(self, key: str, free: Free) -> Free:
        """The view without those that this gang can count on to go. One may be stuck for ever."""
        stuck = []
        for uid, since in self.evictions.terminating_since.items():  # The oldest first.
            if not self.has_come(key, since + _STUCK_AFTER):
                break
            pod = self.room.terminating.get(uid)
            if pod and pod.gone_by and self.has_come(key, since + pod.rare.grace + _STUCK_AFTER):
                stuck.append(pod)
        return self.room.without_terminating(free, but=stuck)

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
        self.timers.cancel(SEARCH + key)
        self.timers.cancel(TELL + key)

    def see_waiting(self, pod: Pod) -> WaitingPod:
        """Reconciling will show whether it has a place in the queue."""
        if pod.uid not in self.waiting_pods:
            self.waiting_pods[pod.uid] = WaitingPod(Ref.to(pod), self.now)
            self.work.reconcile(pod.uid)
        return self.waiting_pods[pod.uid]

    def forget_waiting_pod(self, uid: str) -> None:
        self.waiting_pods.pop(uid, None)
        self.queue.remove(uid)
        self.timers.cancel(uid)
        self.timers.cancel(SEARCH + uid)

    def enqueue(self, seeker: Seeker, entry: Entry) -> None:
        if isinstance(seeker, Gang):
            seeker.lifecycle.enter(GangPhase.QUEUED)
        holds_room = self.holds_room(seeker.key)
        is_suspended = seeker.right_to_preempt.is_suspended(self.now)
        self.queue.put(replace(entry, holds_room=holds_room, evicts_no_more=is_suspended))

    def reserve(self, reservation: Reservation) -> None:
        """Put this in place of the holder's reservation for the same purpose."""
        if self.reservations.get(reservation.holder, reservation.purpose) == reservation:
            return
        self.cancel(reservation.holder, reservation.purpose)
        self.reservations.add(reservation)
        self.work.see_room_shrink()
        self.work.review_queues(reservation.class_.share.path)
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
                is_new = term not in entry.demand.repelling
                if is_new and neighbours.selected(term, self.waiting_for(entry)):
                    self.work.reconcile(entry.key)

    def cancel(self, holder: str, *purposes: Purpose) -> None:
        for purpose in purposes if holder in self.reservations.by_holder else ():
            if reservation := self.reservations.get(holder, purpose):
                self.reservations.remove(reservation)
                self._see_come_free(reservation)

    def _see_come_free(self, reservation: Reservation) -> None:
        path = reservation.class_.share.path
        self.work.review_queues(path)
        assignments = reservation.assignments.values()
        is_far_reaching = reservation.unused or reservation.purpose in PLANS or self.queue.has_ties
        # With queues, thousands of small ones may come and go, with as many gangs to try for each.
        if (
            path
            and assignments
            and not is_far_reaching
            and all(a.shape.is_plain for a in assignments)
        ):
            for each in assignments:
                self.work.see_pod_leave(each.node)
        else:
            self.work.see_room_grow()

    def emit(self, effect: Effect) -> None:
        self.effects.append(effect)

    def note_error(self, error: Exception) -> None:
        self.errors.append(error)

    def report(
        self, key: str, step: Step, message: str, waited: float = 0.0, is_direct: bool = False
    ) -> None:
        members = self.members(key)
        subject = members.group or next(iter(members.waiting or members.placed), None)
        about = Ref.to(subject) if subject else None
        self.emit(Report(key, step, message, about, waited, is_direct))
