"""One gang's story, as a replay unfolds it: created, complete, refused, planned, bound."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from extender.core.api.effects import Bind, Deallocate, Effect, Evict, Filtered, Reply, Report, Step
from extender.core.api.events import BindEnded, Event, FilterCall, Mode, Observed
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Group, Pod, Record, Ref
from extender.core.engine import Engine
from extender.core.explain.pictures import Holder

LOOK_AGAIN_AFTER = 10.0
"""Seconds between looks at who holds the room, while the refusal stands. Each visits every pod."""
MAX_OTHERS = 10_000


@dataclass
class Chapter:
    at: float
    step: str
    message: str = ""
    pods: list[str] = field(default_factory=list)
    holders: list[Holder] = field(default_factory=list)
    refusals: int = 0
    """How many filter calls were given this message."""
    until: float | None = None
    """When the last of those, or of the pods, came."""


class Story:
    def __init__(self, gang: str) -> None:
        self.gang = gang
        self._chapters: list[Chapter] = []
        self._engine: Engine | None = None
        self._now = self._looked_at = 0.0
        self._known: set[str] = set()  # UIDs of its pods and PodGroups.
        self._binding: dict[str, str] = {}  # "pod on node", by UID.
        self._others: set[str] = set()

    @property
    def chapters(self) -> list[Chapter]:
        return sorted(self._chapters, key=lambda chapter: chapter.at)

    def similar_gangs(self) -> list[str]:
        return get_close_matches(self.gang, sorted(self._others), cutoff=0.3)

    def observe(
        self,
        engine: Engine,
        now: float,
        event: Event,
        effects: Sequence[Effect],
        reply: Reply | None = None,
    ) -> None:
        self._now = now
        if isinstance(event, Observed):
            self._note_changes(engine, event, listed=engine.mode is Mode.SYNCING)
        elif isinstance(event, FilterCall):
            self._meet(_as_cached(engine, event.pod))
        elif isinstance(event, BindEnded):
            where = self._binding.pop(event.uid, "")
            if where and not event.error:
                self._add_pod(now, "Bound", where)
        if engine is not self._engine:
            self._take_stock(engine)
        for effect in effects:
            self._note_effect(engine, effect)
        is_ours = isinstance(event, FilterCall) and self.gang in gang_keys(
            _as_cached(engine, event.pod)
        )
        if is_ours and isinstance(reply, Filtered) and not reply.nodes:
            self._note_refusal(engine, reply.refusal or reply.error)

    def _take_stock(self, engine: Engine) -> None:
        """The recording starts here, perhaps in the middle of the story."""
        is_first, self._engine = self._engine is None, engine
        found: list[Record] = [*engine.view.groups_of(self.gang), *engine.view.pods_of(self.gang)]
        for record in found:
            self._meet(record, listed=True)
        if not is_first:
            return
        for view in engine.view.gangs(self._now):
            self._note_other(view.name)
            if view.name == self.gang:
                reason = f"; {self._plain(view.reason)}" if view.reason else ""
                message = f"{view.state} when the recording starts{reason}"
                holders = self._holders(engine)
                self._chapters.append(Chapter(self._now, "Found", message, [], holders))

    def _note_changes(self, engine: Engine, changes: Observed, listed: bool) -> None:
        for record in changes.gone:
            if isinstance(record, Pod | Group) and record.uid in self._known:
                self._known.remove(record.uid)
                if isinstance(record, Group):
                    self._chapters.append(Chapter(self._now, "Deleted", "its PodGroup"))
                else:
                    self._add_pod(self._now, "Left", record.name)
        for record in changes.put:
            self._meet(_as_cached(engine, record) if isinstance(record, Pod) else record, listed)

    def _meet(self, record: Record, listed: bool = False) -> None:
        """What was `listed` was there before we looked, and is dated by its own creation time."""
        if not isinstance(record, Pod | Group) or record.uid in self._known:
            return
        for gang in _gangs_of(record):
            if gang != self.gang:
                self._note_other(gang)
                continue
            self._known.add(record.uid)
            at = min(record.created, self._now) if listed and record.created > 0 else self._now
            if isinstance(record, Group):
                message = f"its PodGroup, with a minimum of {record.minimum}"
                self._chapters.append(Chapter(at, "Created", message))
            else:
                self._add_pod(at, "Joined", record.name)

    def _note_other(self, gang: str) -> None:
        if len(self._others) < MAX_OTHERS:
            self._others.add(gang)

    def _note_effect(self, engine: Engine, effect: Effect) -> None:
        match effect:
            case Report(gang, step, message) if gang == self.gang and step is not Step.NOT_A_GANG:
                holders = self._holders(engine) if step is Step.WAITING else []
                self._chapters.append(Chapter(self._now, step, self._plain(message), [], holders))
            case Bind(pod, node) if pod.uid in self._known:
                self._binding[pod.uid] = f"{pod.name} on {node}"
            case Deallocate(gang, claim) if gang == self.gang:
                self._add_pod(self._now, "Deallocated", claim.name)
            case Evict(_, victims, message):
                if names := [victim.name for victim in victims if victim.uid in self._known]:
                    self._chapters.append(Chapter(self._now, "Evicted", message, names))

    def _note_refusal(self, engine: Engine, text: str) -> None:
        """The same refusal again only counts, unless the room has changed hands."""
        message, last = self._plain(text), self._chapters[-1]
        is_recent = last.message == message and self._now < self._looked_at + LOOK_AGAIN_AFTER
        holders = last.holders if is_recent else self._holders(engine)
        if (last.message, last.holders) != (message, holders):
            self._chapters.append(last := Chapter(self._now, "Refused", message, [], holders))
        last.refusals += 1
        last.until = self._now

    def _add_pod(self, at: float, step: str, pod: str) -> None:
        if not self._chapters or self._chapters[-1].step != step:
            self._chapters.append(Chapter(at, step))
        last = self._chapters[-1]
        last.pods.append(pod)
        last.at, last.until = min(last.at, at), max(last.until or at, at)

    def _holders(self, engine: Engine) -> list[Holder]:
        self._looked_at = self._now
        explanation = engine.view.explain(self.gang, self._now)
        return explanation.holders if explanation else []

    def _plain(self, message: str) -> str:
        return message.removeprefix(f"gang {self.gang}: ")


def _as_cached(engine: Engine, pod: Pod) -> Pod:
    """Only the cache knows that a pod is in the gang of its Job."""
    if pod.memberships or not engine.settings.gang_jobs:
        return pod
    return engine.view.find(Ref(pod.namespace, pod.name, pod.uid)) or pod


def _gangs_of(record: Pod | Group) -> Sequence[str]:
    if isinstance(record, Pod):
        return gang_keys(record)
    return [gang_key(record.namespace, record.name)]
