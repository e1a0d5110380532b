"""What every step of a decision works on: the cache, the memory, the time, the effects so far."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from msgspec.structs import replace

from extender.core.api.effects import Effect, Report, Step
from extender.core.api.events import Mode
from extender.core.api.records import Pod, Record, Ref
from extender.core.api.settings import Settings
from extender.core.cache.cluster import Cluster
from extender.core.gangs.members import Census
from extender.core.queues.queue import Entry, Line
from extender.core.reservations.precedence import Asker, Purpose
from extender.core.reservations.reservations import Reservation, Reservations
from extender.core.state.memory import Gang, Memory
from extender.core.state.timers import Timers

T = TypeVar("T")

_STUCK_AFTER = 120.0


class State:
    def __init__(self, settings: Settings, records: Iterable[Record], memory: Memory) -> None:
        self.settings = settings
        self.memory = memory
        self.now = 0.0
        self.effects: list[Effect] = []
        self.gangs = memory.gangs
        self.agenda = memory.agenda
        self.timers = Timers(memory.timers)
        self.cluster = Cluster(settings.lookup, memory.ahead)
        self.room = self.cluster.room
        self.nodes = self.room.nodes
        for record in records:
            self.cluster.load(record)
        self.reservations = Reservations(self.room)
        for reservation in memory.reservations:
            self.reservations.add(reservation)
        memory.reservations = []
        entries = (gang.entry for gang in self.gangs.values() if gang.entry)
        self.line = Line(entries, self.agenda.untried)
        self.under_review: set[str] = set()
        """The gangs that the present settling has looked at."""
        self._censuses: dict[str, Census] = {}
        self._worked_out: dict[Hashable, Any] = {}
        self._worked_out_at = (0, 0)

    @property
    def acting(self) -> bool:
        return self.memory.mode is Mode.ACTIVE or self.memory.mode is Mode.STALE

    @property
    def may_evict(self) -> bool:
        return self.settings.preemption and self.memory.mode is Mode.ACTIVE

    def is_ours(self, pod: Pod) -> bool:
        return pod.scheduler in self.settings.scheduler_names and not pod.native_gang

    def census(self, key: str) -> Census:
        census = self._censuses.get(key)
        if census is None:
            pods, groups = self.cluster.members(key), self.cluster.groups(key)
            census = Census(key, pods, groups, self.settings.scheduler_names)
            if census.pending or key in self.under_review:
                self._censuses[key] = census
        return census

    def end_reviews(self) -> None:
        """Only a gang with pending members is asked about again and again."""
        for key in self.under_review:
            if key in self._censuses and not self._censuses[key].pending:
                del self._censuses[key]
        self.under_review.clear()

    def has_started_for(self, key: str, pod: Pod) -> bool:
        """Without a census where that is certain, since a large gang's is dear."""
        gang = self.gangs[key]
        return gang.started or (not gang.gathering and self.census(key).has_started_for(pod))

    def recount(self, key: str) -> None:
        """The gang's pods or PodGroup have changed."""
        self._censuses.pop(key, None)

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
        """If the time has not come, the gang is reviewed when it does."""
        if self.now < time:
            self.timers.remind(key, time)
        return self.now >= time

    def leavers(self, key: str) -> list[Pod]:
        """The terminating tenants that this gang can count on to go. One may be stuck for ever."""
        return [
            pod
            for pod in self.room.terminating.values()
            if not (pod.gone_by and self.has_come(key, pod.gone_by + _STUCK_AFTER))
        ]

    def asker(self, entry: Entry) -> Asker:
        ends = self.now + entry.lifetime if entry.lifetime else None
        evicts = entry.preempts and self.settings.preemption
        return Asker(entry.key, entry.priority, entry.age, True, entry.split, ends, evicts)

    def line_up(self, gang: Gang, entry: Entry | None) -> None:
        """Give the gang this place in line, or none."""
        if gang.entry is not None:
            self.line.remove(gang.entry)
        if entry is not None:
            holds_room = bool(self.reservations.of(gang.key))
            entry = replace(entry, holds_room=holds_room, evicts_no_more=gang.evicts_no_more)
            self.line.add(entry)
        gang.entry = entry

    def reserve(self, reservation: Reservation) -> None:
        """Put this in place of the holder's reservation for the same purpose."""
        purpose = reservation.tier.purpose
        if self.reservations.get(reservation.holder, purpose) == reservation:
            return
        self.cancel(reservation.holder, purpose)
        self.reservations.add(reservation)
        self.agenda.squeezed = True

    def cancel(self, holder: str, *purposes: Purpose) -> None:
        for purpose in purposes:
            if reservation := self.reservations.get(holder, purpose):
                self.reservations.remove(reservation)
                self.agenda.grew = True

    def report(self, key: str, step: Step, message: str, waited: float = 0.0) -> None:
        census = self.census(key)
        subject = census.group or next(iter(census.waiting or census.placed), None)
        about = Ref.to(subject) if subject else None
        self.effects.append(Report(key, step, message, about, waited))
