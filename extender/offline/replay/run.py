"""Decides everything in recordings again, and yields what comes out otherwise.

Replicas record at the same time, so a timeline needs the recordings of several processes played
side by side, in the order of their events. Otherwise each is played whole, to save memory.
"""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import Any, get_args

from msgspec.structs import replace

from extender.core.api.effects import Effect, Reply, Report
from extender.core.api.events import Call, Mode, ModeChanged
from extender.core.engine import Engine
from extender.offline.replay.crashes import Crashed, raised
from extender.offline.replay.differences import Comparison, Difference
from extender.offline.timeline.history import Timeline
from extender.offline.timestamps import timestamp
from extender.recording.reader import CutOff, Handled, Item, Reader, Restart
from extender.recording.schema.lines import Crash, Gap, Header
from extender.recording.source import Place, Source
from extender.words import count

PROGRESS_EVERY = 512
"""Events."""

_CALLS = frozenset(get_args(Call))  # An `isinstance` that fails is slow for a struct.
_ACTING = (Mode.ACTIVE, Mode.STALE)
_GAP = "a gap in the recording"


@dataclass
class Summary:
    events: int = 0
    calls: int = 0
    """The events that are calls from kube-scheduler."""
    differences: int = 0
    first_difference: float | None = None
    first: float | None = None
    last: float | None = None
    versions: list[str] = field(default_factory=list)
    """Of the gang-extender that made the recordings."""
    changed: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    """The recorded and the replayed value of each setting that was overridden."""
    unrecorded: list[tuple[float, float]] = field(default_factory=list)
    """The spans of time between two events of which the recordings tell nothing."""
    warnings: list[str] = field(default_factory=list)
    crashes: list[Crashed] = field(default_factory=list)


@dataclass(eq=False)
class _Process:
    """One extender, from its start to its end."""

    started: float
    reached: int | None = None
    """Its latest event so far; None after a gap."""
    is_acting: bool = False
    is_left_out: bool = False


_Found = tuple[Place, Difference]


class Replay:
    """Iterate once for the differences; `summary` and the timeline are then complete."""

    def __init__(
        self,
        sources: Sequence[Source],
        overrides: Mapping[str, Any],
        timeline: Timeline | None = None,
        advance: Callable[[int], None] = lambda _bytes: None,
    ) -> None:
        self.summary = Summary()
        self._readers = sorted(map(Reader, sources), key=lambda reader: _order(reader.header))
        self._overrides = overrides
        self._timeline = timeline
        self._advance = advance
        self._turn_ends = inf  # When another process has its next event.
        self._recording: set[_Process] = set()  # Those that are not in a gap, and have not ended.
        self._followed: _Process | None = None  # By the timeline.

    def __iter__(self) -> Iterator[_Found]:
        processes = groupby(self._readers, key=lambda reader: reader.header.started)
        due = [(at, n, self._play(list(parts))) for n, (at, parts) in enumerate(processes)]
        while due:
            _, number, play = heapq.heappop(due)
            self._turn_ends = due[0][0] if due and self._timeline else inf
            for found in play:
                if not isinstance(found, tuple):
                    heapq.heappush(due, (found, number, play))
                    break
                if not self.summary.differences:
                    self.summary.first_difference = found[1].at
                self.summary.differences += 1
                yield found

    def _play(self, parts: Sequence[Reader]) -> Iterator[_Found | float]:
        """It gives way by yielding the time of its next event."""
        process, engine, comparison = _Process(parts[0].header.started), None, Comparison()
        for source, item in self._items(parts):
            match item:
                case Handled():  # The reader lets none come before a state.
                    assert engine is not None
                    if item.at > self._turn_ends:
                        yield item.at
                    self._count(item, process)
                    if item.crash is None:
                        reply, effects = self._decide(engine, item, source, process)
                        for each in comparison.differences(item, reply, effects):
                            yield Place(source.name, item.line), each
                    elif difference := self._retry(engine, item, item.crash, source).difference:
                        yield Place(source.name, item.line), difference
                case Restart():
                    process = self._resume(process, item, source)
                    engine, comparison = self._restart(item, source), Comparison()
                case Gap(at, dropped, reason):
                    self._warn(
                        f"{source.place}: {count(dropped, 'event')} up to {timestamp(at)} "
                        f"went unrecorded: {reason}"
                    )
                    self._recording.discard(process)
                    process.reached = None
                case CutOff(line):
                    self._warn(f"{source.name}, line {line}: cut off; replayed up to there")
        self._recording.discard(process)

    def _items(self, parts: Sequence[Reader]) -> Iterator[tuple[Source, Item]]:
        for _, same in groupby(parts, key=lambda reader: reader.header.part):
            reader, *copies = same
            source, position = reader.source, 0
            for number, item in enumerate(reader):
                yield source, item
                if number % PROGRESS_EVERY == 0:
                    self._advance(source.position - position)
                    position = source.position
            self._advance(source.size - position)
            for copy in copies:
                self._warn(
                    f"{copy.source.name}: skipped, since it is the same part as {source.name}"
                )

    def _resume(self, process: _Process, restart: Restart, source: Source) -> _Process:
        """In files that were joined with cat, another process may follow."""
        if process.started != restart.header.started:
            self._recording.discard(process)
            process = _Process(restart.header.started)
        elif process.reached not in (None, restart.events):
            self._recording.discard(process)
            missing = count(restart.events - (process.reached or 0), "event")
            self._warn(f"{source.name}: the files given lack {missing} before this one")
        process.reached = restart.events
        return process

    def _restart(self, restart: Restart, source: Source) -> Engine:
        header = restart.header
        if header.product not in self.summary.versions:
            self.summary.versions.append(header.product)
        for name, value in self._overrides.items():
            if value != getattr(restart.settings, name):
                self.summary.changed[name] = getattr(restart.settings, name), value
        settings, snapshot = replace(restart.settings, **self._overrides), restart.snapshot
        if settings != replace(restart.settings, lookup=settings.lookup):
            snapshot = snapshot.under_other_settings()
        try:
            return Engine(settings, snapshot)
        except Exception as error:
            raise source.error(f"the engine cannot start from this state: {error!r}") from error

    def _decide(
        self, engine: Engine, entry: Handled, source: Source, process: _Process
    ) -> tuple[Reply | None, Sequence[Effect]]:
        try:
            reply, effects = engine.handle(entry.event, entry.at)
            if self._timeline:
                if self._follows(self._timeline, process, engine.mode in _ACTING, entry):
                    self._timeline.observe(engine, entry.at, entry.event, effects, reply)
                elif process.is_acting and any(type(each) is Report for each in effects):
                    self._leave_out(process, entry.at, source)
        except Exception as error:
            # Damage can leave a line well formed, with content that no server would send.
            place = Place(source.name, entry.line)
            raise place.error(f"the engine cannot take this event: {error!r}") from error
        return reply, effects

    def _follows(
        self, timeline: Timeline, process: _Process, is_acting: bool, entry: Handled
    ) -> bool:
        """The timeline follows the extender that last began to act, or else any that records."""
        followed, begins = self._followed, is_acting and not process.is_acting
        process.is_acting = is_acting
        if followed is process:
            return True
        has_rival = followed is not None and followed in self._recording
        leads = begins or (is_acting and not (followed and followed.is_acting))
        if entry.at < timeline.end or (has_rival and not leads):
            return False
        # A leader's files may begin later than a standby's, since its parts fill sooner.
        began_unseen = begins and not isinstance(entry.event, ModeChanged)
        timeline.interrupt(_GAP if began_unseen else "a restart or a failover")
        self._followed = process
        return True

    def _leave_out(self, process: _Process, at: float, source: Source) -> None:
        if not process.is_left_out:
            process.is_left_out = True
            self._warn(
                f"{source.name}: at {timestamp(at)} it overlaps another extender's recording, "
                "which the story and the page follow instead; replay it by itself"
            )

    def _retry(self, engine: Engine, entry: Handled, crash: Crash, source: Source) -> Crashed:
        """The timeline is not told: the recorded run ended here, so nothing came of the event."""
        facts = entry.at, source.name, entry.line, entry.event, crash
        try:
            engine.handle(entry.event, entry.at)
            crashed = Crashed(*facts)
        except Exception as error:
            crashed = Crashed(*facts, *raised(error))
        self.summary.crashes.append(crashed)
        self._warn(crashed.warning)
        return crashed

    def _count(self, entry: Handled, process: _Process) -> None:
        summary = self.summary
        if summary.first is None or summary.last is None:
            summary.first = summary.last = entry.at
        elif entry.at < summary.first:
            summary.first = entry.at
        elif not self._recording and summary.last < entry.at:
            summary.unrecorded.append((summary.last, entry.at))
        if process not in self._recording:
            self._recording.add(process)
            if self._timeline and process is self._followed:
                self._timeline.interrupt(_GAP)
        process.reached = entry.n
        if entry.at > summary.last:
            summary.last = entry.at
        summary.events += 1
        summary.calls += type(entry.event) in _CALLS

    def _warn(self, warning: str) -> None:
        self.summary.warnings.append(warning)


def _order(header: Header) -> tuple[float, int]:
    return header.started, header.part
