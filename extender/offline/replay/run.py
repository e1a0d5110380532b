"""Decides everything in recordings again, and yields what comes out otherwise."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, get_args

from msgspec.structs import replace

from extender.core.api.effects import Effect, Reply
from extender.core.api.events import Call, Event
from extender.core.engine import Engine
from extender.offline.replay.crashes import Crashed, raised
from extender.offline.replay.differences import Comparison, Difference
from extender.offline.timestamps import timestamp
from extender.recording.reader import CutOff, Handled, Reader, Restart
from extender.recording.schema.lines import Crash, Gap, Header
from extender.recording.source import Source
from extender.words import count

PROGRESS_EVERY = 512
"""Events."""

_CALLS = frozenset(get_args(Call))  # An `isinstance` that fails is slow for a struct.


class Observer(Protocol):
    """Follows the engine's work. After a state in the recording, `engine` is a new object."""

    def observe(
        self,
        engine: Engine,
        now: float,
        event: Event,
        effects: Sequence[Effect],
        reply: Reply | None = None,
    ) -> None: ...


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


class Replay:
    """Iterate once for the differences; `summary` is then complete."""

    def __init__(
        self,
        sources: Sequence[Source],
        overrides: Mapping[str, Any],
        observers: Sequence[Observer] = (),
        advance: Callable[[int], None] = lambda _bytes: None,
    ) -> None:
        self.summary = Summary()
        self._readers = sorted(map(Reader, sources), key=lambda reader: _order(reader.header))
        self._overrides = overrides
        self._observers = observers
        self._advance = advance
        self._reached: tuple[float, int] | None = None  # The run, and its latest event so far.
        self._interrupted = False

    def __iter__(self) -> Iterator[tuple[Source, Difference]]:
        """Each difference, with its source standing at the line."""
        previous = None
        for reader in self._readers:
            source = reader.source
            if previous is not None and _order(reader.header) == previous[0]:
                self._warn(f"{source.name}: skipped, since it is the same part as {previous[1]}")
            else:
                previous = _order(reader.header), source.name
                for difference in self._replay(reader):
                    if not self.summary.differences:
                        self.summary.first_difference = difference.at
                    self.summary.differences += 1
                    yield source, difference

    def _replay(self, reader: Reader) -> Iterator[Difference]:
        source, position = reader.source, 0
        for item in reader:
            match item:
                case Restart():
                    engine, comparison = self._restart(item, source), Comparison()
                case Handled():  # The reader lets none come before a state.
                    self._count(item)
                    if item.crash is None:
                        reply, effects = self._decide(engine, item, source)
                        yield from comparison.differences(item, reply, effects)
                    elif difference := self._retry(engine, item, item.crash, source).difference:
                        yield difference
                    if item.n % PROGRESS_EVERY == 0:
                        self._advance(source.position - position)
                        position = source.position
                    self._reached = reader.header.started, item.n
                case Gap(at, dropped, reason):
                    self._warn(
                        f"{source.place}: {count(dropped, 'event')} up to {timestamp(at)} "
                        f"went unrecorded: {reason}"
                    )
                    self._reached, self._interrupted = None, True
                case CutOff(line):
                    self._warn(f"{source.name}, line {line}: cut off; replayed up to there")
        self._advance(source.size - position)

    def _restart(self, restart: Restart, source: Source) -> Engine:
        header = restart.header
        if self._reached is not None and self._reached != (header.started, restart.events):
            self._interrupted = True
            run, reached = self._reached
            if run == header.started:
                missing = count(restart.events - reached, "event")
                self._warn(f"{source.name}: the files given lack {missing} before this one")
        self._reached = header.started, restart.events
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
        self, engine: Engine, entry: Handled, source: Source
    ) -> tuple[Reply | None, Sequence[Effect]]:
        try:
            reply, effects = engine.handle(entry.event, entry.at)
            for observer in self._observers:
                observer.observe(engine, entry.at, entry.event, effects, reply)
        except Exception as error:
            # Damage can leave a line well formed, with content that no server would send.
            raise source.error(f"the engine cannot take this event: {error!r}") from error
        return reply, effects

    def _retry(self, engine: Engine, entry: Handled, crash: Crash, source: Source) -> Crashed:
        """Observers are not told: the recorded run ended here, so nothing came of the event."""
        facts = entry.at, source.name, source.number, entry.event, crash
        try:
            engine.handle(entry.event, entry.at)
            crashed = Crashed(*facts)
        except Exception as error:
            crashed = Crashed(*facts, *raised(error))
        self.summary.crashes.append(crashed)
        self._warn(crashed.warning)
        return crashed

    def _count(self, entry: Handled) -> None:
        summary = self.summary
        if summary.last is None:
            summary.first = summary.last = entry.at
        elif self._interrupted and summary.last < entry.at:
            summary.unrecorded.append((summary.last, entry.at))
        self._interrupted = False
        if entry.at > summary.last:
            summary.last = entry.at
        summary.events += 1
        summary.calls += type(entry.event) in _CALLS

    def _warn(self, warning: str) -> None:
        self.summary.warnings.append(warning)


def _order(header: Header) -> tuple[float, int]:
    return header.started, header.part
