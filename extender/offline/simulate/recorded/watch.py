"""Recordings as one watch of the cluster, whatever parts, gaps, runs and replicas they come in.

After any break the next whole state is compared with the last one, and what differs is taken to
have changed at that moment. Time never goes back: where two runs overlap, the earlier is believed.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from extender.core.api.effects import Evict
from extender.core.api.events import EvictionFailed, Mode, ModeChanged, Observed
from extender.core.api.records import Pod, Record
from extender.core.api.settings import Settings
from extender.offline.timestamps import timestamp
from extender.recording.reader import CutOff, Handled, Reader, Restart
from extender.recording.schema.lines import Gap
from extender.recording.source import Source
from extender.words import duration


class Change(NamedTuple):
    at: float
    record: Record
    is_gone: bool = False


Seen = Change | Evict | EvictionFailed


def identity(record: Record) -> Hashable:
    return record.uid if isinstance(record, Pod) else (type(record), record.address)


class Watch:
    """Iterate once; the fields are then complete."""

    def __init__(
        self, sources: Sequence[Source], advance: Callable[[int], None] = lambda _bytes: None
    ) -> None:
        self.start: float | None = None
        self.end = 0.0
        self.notes: list[str] = []
        self._readers = sorted(map(Reader, sources), key=_order)
        self._advance = advance
        self._settings: list[Settings] = []
        self._known: dict[Hashable, Record] = {}
        self._next: dict[Hashable, Record] | None = None
        """After a break: the state that is being put together."""
        self._is_whole = self._is_broken = False
        self._reached: tuple[float, int] | None = None

    @property
    def settings(self) -> Settings:
        return self._settings[-1]

    def __iter__(self) -> Iterator[Seen]:
        previous = None
        for reader in self._readers:
            if _order(reader) == previous:
                self.notes.append(f"{reader.source.name}: skipped, since that part is given twice")
            else:
                previous = _order(reader)
                yield from self._read(reader)
            self._advance(reader.source.size)
        if len(set(self._settings)) > 1:
            self.notes.append("the recorded runs differ in their settings; the last run's apply")

    def _read(self, reader: Reader) -> Iterator[Seen]:
        run = 0.0
        for item in reader:
            match item:
                case Handled():
                    self._reached = run, item.n
                    yield from self._follow(item)
                case Restart():
                    run = item.header.started
                    self._is_broken |= self._reached != (run, item.events)
                    self._settings.append(item.settings)
                    self._next = {identity(each): each for each in item.snapshot.records}
                    self._is_whole = item.snapshot.memory.activity.mode is not Mode.SYNCING
                case Gap():
                    self._is_broken = True
                case CutOff(line):
                    self.notes.append(
                        f"{reader.source.name}, line {line}: cut off; read up to there"
                    )

    def _follow(self, entry: Handled) -> Iterator[Seen]:
        event = entry.event
        if isinstance(event, ModeChanged):  # One that stops may never have had its lists.
            self._is_whole |= event.mode not in (Mode.SYNCING, Mode.STOPPING)
        if self._next is not None and self._is_whole and entry.at >= self.end:
            yield from self._catch_up(self._next, entry.at)
        state = self._known if self._next is None else self._next
        changes = list(_apply(event, entry.at, state)) if isinstance(event, Observed) else []
        if self._next is None:
            self.end = entry.at
            yield from changes
            yield from (each for each in entry.effects if isinstance(each, Evict))
            if isinstance(event, EvictionFailed):
                yield event

    def _catch_up(self, state: dict[Hashable, Record], now: float) -> Iterator[Change]:
        if self.start is None:
            self.start = now
        elif self._is_broken and now - self.end >= 1:
            self.notes.append(
                f"nothing is recorded for {duration(now - self.end)} up to {timestamp(now)}; "
                "what changed meanwhile is taken to have changed then"
            )
        known, self._known, self._next, self._is_broken = self._known, state, None, False
        yield from (Change(now, each, True) for key, each in known.items() if key not in state)
        yield from (Change(now, each) for key, each in state.items() if known.get(key) != each)


def _apply(event: Observed, at: float, state: dict[Hashable, Record]) -> Iterator[Change]:
    for record in event.gone:
        if state.pop(identity(record), None):
            yield Change(at, record, True)
    for record in event.put:
        state[identity(record)] = record
        yield Change(at, record)


def _order(reader: Reader) -> tuple[float, int]:
    return reader.header.started, reader.header.part
