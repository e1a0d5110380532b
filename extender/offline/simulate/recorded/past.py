"""What a recording tells of the work: when each pod came, and how long it ran once it was bound.

Whatever followed from the recorded decisions is left out, since the simulation makes its own.
"""

from collections import Counter, deque
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from extender.core.api.effects import Evict
from extender.core.api.events import EvictionFailed
from extender.core.api.naming import gang_key, gang_keys, split_key
from extender.core.api.records import (
    DeviceClaim,
    GangQueue,
    Group,
    GroupStatus,
    Namespace,
    Node,
    Phase,
    Pod,
    Record,
    ScaleUp,
    Volume,
)
from extender.core.api.settings import Settings
from extender.offline.errors import InputError
from extender.offline.simulate.recorded.watch import Change, Watch, identity
from extender.offline.simulate.trace import MAX_WORKERS_IN_ALL

_REPLACED_WITHIN = 600.0
"""A Job's controller backs off for up to six minutes."""


@dataclass(eq=False)
class Stay:
    """One pod, together with those that took its place after an eviction."""

    pod: Pod
    """As first seen."""
    came: float
    edits: list[tuple[float, Pod]] = field(default_factory=list)
    """While it was not bound, such as the lifting of a gate."""
    bound: float | None = None
    running: Pod | None = None
    """As last seen in place."""
    stopped: float | None = None
    """When it ended, or began to be deleted."""
    outcome: Phase | None = None
    """If it ended by itself."""
    gone: float | None = None
    is_evicted: bool = False
    """And not replaced."""
    ran: float | None = None
    """Seconds from its last binding until it stopped, or until the recording did."""
    comebacks: list[float] = field(default_factory=list)
    """Seconds from each eviction until it was made anew."""
    waited_again: float = 0.0

    @property
    def is_pinned(self) -> bool:
        """It had its node when it was first seen."""
        return bool(self.pod.node)

    @property
    def has_run_its_course(self) -> bool:
        return self.ran is not None and self.stopped is not None and not self.is_evicted

    @property
    def lingers(self) -> float | None:
        """Seconds from stopping until it was gone."""
        return None if self.gone is None or self.stopped is None else self.gone - self.stopped


@dataclass(eq=False)
class Work:
    """An ordinary pod, or a gang's members from its first until none is left."""

    name: str
    gang: str
    stays: list[Stay]
    follows: "Work | None" = None
    """The gang's run before this one."""

    @property
    def came(self) -> float:
        return self.stays[0].came

    @property
    def started(self) -> float | None:
        return min((each.bound for each in self.stays if each.bound is not None), default=None)

    @property
    def is_placed_already(self) -> bool:
        return any(each.is_pinned and each.came == self.came for each in self.stays)

    @property
    def wait(self) -> float | None:
        if (started := self.started) is None:
            return None
        return started - self.came + max(each.waited_again for each in self.stays)


@dataclass(frozen=True)
class Past:
    settings: Settings
    start: float
    end: float
    changes: Sequence[Change]
    """In order: to all but the pods that wait or run."""
    work: Sequence[Work]
    notes: Sequence[str]


def read_past(watch: Watch, overrides: Mapping[str, Any]) -> Past:
    reading = _Reading()
    for seen in watch:
        match seen:
            case Change(at, Pod() as pod, is_gone):
                reading.see_pod(at, pod, is_gone)
            case Change():
                reading.see_object(seen)
            case Evict():
                reading.see_eviction(seen)
            case EvictionFailed():
                reading.doomed.difference_update(seen.spared)
    if watch.start is None:
        raise InputError("the recording ends before the extender had listed the cluster")
    if not any(isinstance(each.record, Node) for each in reading.changes):
        raise InputError("the recording holds no node")
    settings = replace(watch.settings, **overrides)
    stays = [each for stay in reading.stays.values() if (each := _as_scheduled(stay, settings))]
    for stay in stays:
        if stay.bound is not None:
            stay.ran = (watch.end if stay.stopped is None else stay.stopped) - stay.bound
    work = _divide(_join_replacements(sorted(stays, key=lambda each: each.came)), settings)
    return Past(settings, watch.start, watch.end, reading.changes, work, watch.notes)


class _Reading:
    def __init__(self) -> None:
        self.stays: dict[str, Stay] = {}
        self.changes: list[Change] = []
        self.doomed: set[str] = set()
        self._objects: dict[Hashable, Record] = {}
        self._gangs: set[str] = set()
        self._by_name: dict[Hashable, Stay] = {}

    def see_eviction(self, evict: Evict) -> None:
        """kube-scheduler's own preemption is not modelled, so what follows one is a plain end."""
        is_for_a_pod = split_key(evict.gang) in self._by_name
        if evict.reclaimed_by or evict.gang in self._gangs or not is_for_a_pod:
            self.doomed.update(each.uid for each in evict.victims)

    def see_object(self, change: Change) -> None:
        key, record = identity(change.record), change.record
        old = self._objects.get(key)
        if change.is_gone:
            # These outlast their users, which may now run later.
            if old and not isinstance(record, Namespace | Volume):
                del self._objects[key]
                self.changes.append(change)
            return
        if isinstance(record, Group):
            record = replace(record, status=GroupStatus())
        elif isinstance(record, GangQueue) and isinstance(old, GangQueue):
            record = replace(record, status=old.status)
        elif isinstance(record, DeviceClaim) and isinstance(old, DeviceClaim):
            record = old if old.uid == record.uid and not old.allocation else record
        if record != old:
            self._objects[key] = record
            self.changes.append(Change(change.at, record))

    def see_pod(self, at: float, pod: Pod, is_gone: bool) -> None:
        stay = self.stays.get(pod.uid)
        if stay is None:
            if is_gone or pod.ended or pod.terminating:
                self.changes.append(Change(at, pod, is_gone))
                return
            stay = self._see_come(at, pod)
        if pod.node and stay.bound is None:
            stay.bound, stay.running = at, pod
        if is_gone or pod.ended or pod.terminating:
            self._see_stop(stay, at, pod, is_gone)
        elif pod.node:
            stay.running = pod
        elif (written := _as_created(pod)) != (stay.edits[-1][1] if stay.edits else stay.pod):
            stay.edits.append((at, written))

    def _see_come(self, at: float, pod: Pod) -> Stay:
        if len(self.stays) == MAX_WORKERS_IN_ALL:
            raise InputError(
                f"the recording has more than the limit of {MAX_WORKERS_IN_ALL:,} pods"
            )
        if (earlier := self._by_name.get(pod.address)) and earlier.gone is None:
            self._see_stop(earlier, at, earlier.pod, is_gone=True)  # A new list does not say so.
        stay = Stay(pod if pod.node else _as_created(pod), at)
        self.stays[pod.uid] = self._by_name[pod.address] = stay
        self._gangs.update(gang_keys(pod))
        if pod.owner and pod.owner.kind == "Job":
            self._gangs.add(gang_key(pod.namespace, pod.owner.name))
        return stay

    def _see_stop(self, stay: Stay, at: float, pod: Pod, is_gone: bool) -> None:
        if stay.stopped is None:
            stay.stopped, stay.is_evicted = at, pod.uid in self.doomed
            stay.outcome = pod.phase if pod.ended and not stay.is_evicted else None
        # One that ends while it is being deleted has given its room back.
        if stay.gone is None and (is_gone or (pod.ended and stay.outcome is None)):
            stay.gone = at


def _as_created(pod: Pod) -> Pod:
    """Without what the schedulers have written on it."""
    rare = pod.rare
    if rare.backfill or rare.scale_up_delayed_by is ScaleUp.WE:
        rare = replace(rare, backfill=None, scale_up_delayed_by=ScaleUp.NOBODY)
    return replace(pod, version=0, nominated="", refusal=None, rare=rare)


def unbound(pod: Pod) -> Pod:
    """As its controller would make it again."""
    fresh = replace(pod, node="", phase=Phase.PENDING, started=0, waited=0, unready=False)
    return _as_created(fresh)


def is_ours(pod: Pod, settings: Settings) -> bool:
    return pod.scheduler in settings.scheduler_names and not pod.native_gang


def _as_scheduled(stay: Stay, settings: Settings) -> Stay | None:
    """Another scheduler's pod turns up where and when that scheduler put it."""
    if stay.is_pinned or is_ours(stay.pod, settings):
        return stay
    if stay.bound is None or stay.running is None:
        return None
    stay.pod, stay.came, stay.edits = stay.running, stay.bound, []
    return stay


def _join_replacements(stays: Sequence[Stay]) -> list[Stay]:
    """Otherwise work that is no longer evicted would be done twice."""
    evicted = deque(sorted((s for s in stays if s.is_evicted), key=lambda s: s.stopped or 0.0))
    vacant: dict[Hashable, deque[Stay]] = {}
    first_of: dict[Stay, Stay] = {}
    for stay in stays:
        while evicted and (evicted[0].stopped or 0.0) <= stay.came:
            vacant.setdefault(_kin(evicted[0].pod), deque()).append(evicted.popleft())
        places = vacant.get(_kin(stay.pod)) if vacant and not stay.is_pinned else None
        while places and stay.came > (places[0].gone or stay.came) + _REPLACED_WITHIN:
            places.popleft()
        if places:
            lost = places.popleft()
            first_of[stay] = first_of.get(lost, lost)
    for stay, first in first_of.items():
        assert first.stopped is not None
        first.comebacks.append(stay.came - first.stopped)
        if stay.bound is not None:
            first.waited_again += stay.bound - first.stopped
            first.ran, first.running = stay.ran, stay.running
        first.stopped, first.gone, first.outcome = stay.stopped, stay.gone, stay.outcome
        first.is_evicted = stay.is_evicted
    return [each for each in stays if each not in first_of]


def _kin(pod: Pod) -> Hashable:
    family = gang_keys(pod) or (pod.owner.uid if pod.owner else pod.name)
    return pod.namespace, family, pod.role, pod.shape.requests


def _divide(stays: Sequence[Stay], settings: Settings) -> list[Work]:
    found: list[Work] = []
    latest: dict[str, tuple[Work, float]] = {}
    names: Counter[str] = Counter()
    for stay in stays:
        gang = _gang_of(stay.pod, settings)
        work, until = latest.get(gang, (None, 0.0))
        if work is None or until <= stay.came:
            name = gang or gang_key(stay.pod.namespace, stay.pod.name)
            names[name] += 1
            work = Work(name if names[name] == 1 else f"{name}#{names[name]}", gang, [], work)
            found.append(work)
        work.stays.append(stay)
        if gang:
            latest[gang] = work, max(until, stay.stopped or float("inf"))
    return found


def _gang_of(pod: Pod, settings: Settings) -> str:
    if keys := gang_keys(pod):
        return keys[0]
    if settings.gang_jobs and pod.owner and pod.owner.kind == "Job" and is_ours(pod, settings):
        return gang_key(pod.namespace, pod.owner.name)
    return ""
