"""A gang's story: its runs, each with what happened to it and how it spent its time.

A run is one execution under the gang's name, from its first member until none is left to start or
to finish.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from extender.core.api.records import Owner, Pod, Ref
from extender.core.explain.pictures import Holder

MAX_SPANS = 200
FIRST_CHAPTERS, LAST_CHAPTERS = 20, 30
"""What an abridged run keeps."""

State: TypeAlias = Literal["waiting", "reserved", "running"]


class Span(NamedTuple):
    state: State
    start: float
    end: float


class Eviction(NamedTuple):
    at: float
    uids: set[str]


@dataclass(slots=True)
class Chapter:
    at: float
    step: str
    message: str = ""
    pods: list[str] = field(default_factory=list)
    holders: list[Holder] = field(default_factory=list)
    more_holders: int = 0
    refusals: int = 0
    """How many filter calls were given this message."""
    until: float | None = None
    """When the last of those, or of the pods, came."""


class Roll:
    """A run's members that still exist, by UID. The sets have only those of our schedulers."""

    def __init__(self) -> None:
        self.refs: dict[str, Ref] = {}
        self.joined: dict[str, float] = {}
        self.owners: set[Owner | None] = set()
        self.pending: set[str] = set()
        self.placed: set[str] = set()
        self.gated: set[str] = set()

    @property
    def is_live(self) -> bool:
        return bool(self.pending or self.placed or self.gated)

    def names(self, uids: Iterable[str]) -> list[str]:
        return [self.refs[uid].name for uid in uids]

    def add(self, pod: Pod, at: float) -> None:
        self.refs[pod.uid], self.joined[pod.uid] = Ref.to(pod), at
        self.owners.add(pod.owner)

    def remove(self, uid: str) -> Ref:
        self.discount(uid)
        del self.joined[uid]
        return self.refs.pop(uid)

    def see(self, pod: Pod) -> None:
        self.discount(pod.uid)
        if pod.placed:
            self.placed.add(pod.uid)
        elif pod.pending:
            self.pending.add(pod.uid)
        elif not (pod.terminating or pod.ended):
            self.gated.add(pod.uid)

    def discount(self, uid: str) -> None:
        for each in (self.pending, self.placed, self.gated):
            each.discard(uid)


@dataclass(eq=False)
class Run:
    gang: str
    number: int
    """From 1, among the runs of its gang."""
    is_abridged: bool = False
    is_listed: bool = True
    """If not, it is only counted, and is forgotten when its members have gone."""
    roll: Roll = field(default_factory=Roll)
    verdict: State = "running"
    """What the engine last said of the pending members. With "running", each goes by itself."""
    state: State | None = None
    since: float = 0.0
    members: int = 0
    """The most that it had at once."""
    waited: float | None = 0.0
    """Waiting or reserved. None for one that was found running, unless it waits again."""
    ran: float = 0.0
    spans: deque[Span] = field(default_factory=lambda: deque(maxlen=MAX_SPANS))
    evictions: list[Eviction] = field(default_factory=list)
    left_out: int = 0
    """Chapters, after the `FIRST_CHAPTERS`."""
    queue: str = ""
    terms: str = ""
    """Of that queue, as last told."""
    looked_at: float = 0.0
    """When the holders were last sought."""
    _chapters: list[Chapter] = field(default_factory=list)

    @property
    def chapters(self) -> list[Chapter]:
        return sorted(self._chapters, key=lambda chapter: chapter.at)

    @property
    def last(self) -> Chapter:
        return self._chapters[-1]

    @property
    def has_begun(self) -> bool:
        return bool(self.state or self.spans)

    @property
    def is_over(self) -> bool:
        return self.has_begun and not self.roll.is_live

    def due_state(self) -> State | None:
        """What its members and the engine's word on them amount to."""
        if not self.roll.pending:
            return "running" if self.roll.placed else None
        return "waiting" if self.verdict == "running" and not self.roll.placed else self.verdict

    def enter(self, state: State | None, at: float) -> None:
        self.settle(at)
        self.state = state

    def settle(self, at: float) -> None:
        """Turn the time since the latest change into a span."""
        at, spans = max(at, self.since), self.spans
        if self.state is not None and (at > self.since or not spans):
            if spans and spans[-1].start == spans[-1].end:
                spans.pop()  # As the wait of a gang that was bound directly as it came.
            goes_on = spans and (spans[-1].state, spans[-1].end) == (self.state, self.since)
            spans.append(Span(self.state, spans.pop().start if goes_on else self.since, at))
            if self.state == "running":
                self.ran += at - self.since
            else:
                self.waited = (self.waited or 0.0) + at - self.since
        self.since = at

    def spare(self, uids: Sequence[str]) -> None:
        """An eviction that has spared all its victims was none."""
        for each in self.evictions:
            each.uids.difference_update(uids)
        self.evictions = [each for each in self.evictions if each.uids]

    def disown(self, pods: Sequence[Pod]) -> None:
        """As if these had never joined."""
        names, since = {pod.name for pod in pods}, min(self.roll.joined[pod.uid] for pod in pods)
        for pod in pods:
            self.roll.remove(pod.uid)
            self.roll.owners.discard(pod.owner)
        self.members -= len(pods)
        for chapter in self._chapters:
            if chapter.step == "Joined" and (chapter.until or 0.0) >= since:
                chapter.pods = [name for name in chapter.pods if name not in names]
        self._chapters = [each for each in self._chapters if each.pods or each.step != "Joined"]

    def tell(self, chapter: Chapter) -> Chapter:
        self._chapters.append(chapter)
        if self.is_abridged and len(self._chapters) > FIRST_CHAPTERS + LAST_CHAPTERS:
            del self._chapters[FIRST_CHAPTERS]
            self.left_out += 1
        return chapter

    def tell_of_pod(self, at: float, step: str, pod: str) -> None:
        """Pods that take the same step one after the other share a chapter."""
        if not self._chapters or self.last.step != step:
            self.tell(Chapter(at, step))
        last = self.last
        last.pods.append(pod)
        last.at, last.until = min(last.at, at), max(last.until or at, at)
