"""A second engine, in which time passes at once and all work keeps its word."""

from collections.abc import Iterator
from heapq import heappop, heappush, nsmallest
from math import inf

from msgspec.structs import replace

from extender.core.api.effects import Bind, Evict, SetTimer
from extender.core.api.events import BindEnded, Event, Mode, ModeChanged, Observed, Tick
from extender.core.api.naming import gang_keys
from extender.core.api.records import LONGEST_WAIT, GangQueue, Phase, Pod, Record, Ref
from extender.core.api.settings import Placement
from extender.core.cache.claims.resolver import as_written
from extender.core.engine import Engine, Memory, Snapshot
from extender.core.fit.rules import is_device
from extender.core.forecast.background import Background
from extender.core.holds.foresight import PATIENCE
from extender.core.preemption.grounds import OVERSTAY_GRACE

_RECORDS_A_STEP = 250
_MOST_WORK = 10_000_000
"""In the meter's steps. Gangs that have not started by then are too far back to say."""
_WORK_AN_EVENT = 100
_SETTLED_WITHIN = 2.0


class Play:
    def __init__(self, live: Engine, now: float, waiting: list[str]) -> None:
        settings, is_spread = live.settings, live.settings.placement is Placement.SPREAD
        self.engine = Engine(
            replace(
                settings,
                placement=Placement.SPREAD if is_spread else Placement.PACK,
                direct_bind=True,
                status=False,
                volcano_status=False,
            ),
            Snapshot((), Memory(reservations=live.view.holds())),
        )
        self.starts: dict[str, float] = {}
        self.first_end = inf
        self._now, self._tick_at = now, inf
        self._waiting = set(waiting)
        self._objects, self._pods = live.view.objects(), live.view.records(Pod)
        self._promised = {pod.uid: node for pod, node in live.view.promised()}
        reclaimers = live.view.reclaimers(now)
        self._reclaiming = {pod.uid: pod for key in reclaimers for pod in live.view.pods_of(key)}
        asked = ({name for name, _ in pod.shape.requests} for pod in self._reclaiming.values())
        # A merged pod must not be a victim, and it has no device.
        reclaims_devices = not reclaimers or any(map(is_device, set[str]().union(*asked)))
        self._may_merge = reclaims_devices and not live.view.has_ties
        self._has_queues = any(isinstance(each, GangQueue) for each in self._objects)
        self._work = self._work_to_begin = self._rounds = 0
        self._ends: list[tuple[float, str, Ref]] = []

    def steps(self) -> Iterator[None]:
        for start in range(0, len(self._objects), _RECORDS_A_STEP):
            self._send(Observed(self._objects[start : start + _RECORDS_A_STEP]))
            yield None
        background = Background(self._may_merge, self._has_queues)
        for start in range(0, len(self._pods), _RECORDS_A_STEP):
            self._take(background.without(self._pods[start : start + _RECORDS_A_STEP]))
            yield None
        while merged := background.take_merged(_RECORDS_A_STEP):
            self._take(merged)
            yield None
        self._objects, self._pods = [], []
        self._send(ModeChanged(Mode.ACTIVE))
        changed_at, self._work_to_begin = self._now, self._work
        while self._work < _MOST_WORK:
            yield None
            next_end = self._ends[0][0] if self._ends else inf
            is_settled = self._tick_at > changed_at + _SETTLED_WITHIN and not self.engine.is_busy
            if not self._waiting or (next_end == inf and is_settled and not self._will_reclaim):
                return
            if promised := self.engine.view.promised():  # kube-scheduler takes no time here.
                self._take([self._bound(pod, node) for pod, node in promised])
                self._send(Tick())
            elif self._tick_at < next_end:
                self._now, self._tick_at = max(self._now, self._tick_at), inf
                self._send(Tick())
            else:
                if next_end > self._now:
                    self._now, self._rounds = self._next_end(), self._rounds + 1
                changed_at = self._now
                self._end_those_that_are_due()

    @property
    def _will_reclaim(self) -> bool:
        return self._tick_at < inf and bool(self.engine.view.reclaimers(self._now))

    def _take(self, pods: list[Pod]) -> None:
        promised = self._promised
        pods = [self._bound(p, promised[p.uid]) if p.uid in promised else p for p in pods]
        self._send(Observed([as_written(self._harmless(pod)) for pod in pods]))
        for pod in pods:
            if pod.takes_room:
                self._see_bound(pod)

    def _harmless(self, pod: Pod) -> Pod:
        return pod if pod.node or pod.uid in self._reclaiming else replace(pod, preempts=False)

    def _bound(self, pod: Pod, node: str) -> Pod:
        waited = min(max(int(self._now) - pod.created, 0), LONGEST_WAIT)
        return replace(pod, node=node, nominated="", refusal=None, waited=waited)

    def _see_bound(self, pod: Pod) -> None:
        for key in gang_keys(pod):
            if key in self._waiting and self.engine.mode is Mode.ACTIVE:
                self._waiting.remove(key)
                self.starts[key] = self._now
        end = float(pod.gone_by or self._now) if pod.terminating else pod.ends_at
        # One that is overdue may stay for ever, unless the gang that it keeps waiting evicts it.
        if end + (PATIENCE if pod.terminating else OVERSTAY_GRACE) > self._now:
            self.first_end = min(self.first_end, end)
            heappush(self._ends, (end, pod.uid, Ref.to(pod)))

    def _next_end(self) -> float:
        """If the work would run out before the ends do, several are taken at once, as the last."""
        spent, left = self._work - self._work_to_begin, _MOST_WORK - self._work
        if spent < left / 3:
            return self._ends[0][0]
        at_once = 2 * len(self._ends) * spent // (max(self._rounds, 1) * left)
        return nsmallest(at_once + 1, self._ends)[-1][0]

    def _end_those_that_are_due(self) -> None:
        view, due = self.engine.view, list[Pod]()
        while self._ends and self._ends[0][0] <= self._now and len(due) < _RECORDS_A_STEP:
            if pod := view.find(heappop(self._ends)[2]):
                due.append(as_written(pod))
        # Room is kept for a member that is lost, but not for one that has done its work.
        done = [
            replace(p, phase=Phase.SUCCEEDED) for p in due if p.memberships and not p.terminating
        ]
        self._send(Observed(done, [p for p in due if p.terminating or not p.memberships]))
        over: list[Record] = []
        for key in sorted({key for pod in done for key in gang_keys(pod)} - self._waiting):
            if not any(pod.placed for pod in view.pods_of(key)):
                over += [*view.pods_of(key), *view.groups_of(key)]
        self._send(Observed(gone=over))

    def _send(self, event: Event) -> None:
        _, effects = self.engine.handle(event, self._now)
        self._work += _WORK_AN_EVENT + self.engine.steps_taken
        for effect in effects:
            if isinstance(effect, SetTimer):
                self._tick_at = effect.at
            elif isinstance(effect, Bind):
                self._send(BindEnded(effect.pod.uid))
                if pod := self.engine.view.find(effect.pod):
                    self._see_bound(pod)
            elif isinstance(effect, Evict):
                for victim in effect.victims:
                    pod = self.engine.view.find(victim)
                    grace = pod.rare.grace if pod and effect.reclaimed_by else 0
                    heappush(self._ends, (self._now + grace, victim.uid, victim))
