"""Reads a recording as a stream of whole states, whole entries and gaps, in the engine's types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from extender.core.api.effects import Effect, Filtered, Reply
from extender.core.api.events import Event, FilterCall, Observed, PrioritizeCall
from extender.core.api.records import Record
from extender.core.api.settings import Settings
from extender.core.engine import Snapshot
from extender.recording import memory
from extender.recording.errors import RecordingError
from extender.recording.schema.lines import (
    FORMAT,
    SLOTS,
    VERSION,
    Crash,
    Entry,
    Gap,
    Header,
    Line,
    Nodes,
    Records,
    State,
)
from extender.recording.source import UNREADABLE, Source
from extender.recording.vocabulary import (
    restore_effects,
    restore_event,
    restore_records,
    restore_reply,
    restore_settings,
)

MAX_RECORDS = 2_000_000
"""In one state or one event."""
LAST_TIME = 2.0**37
"""In the year 6325. Much later times cannot be printed as dates."""

_READ_AHEAD = 32
"""Entries. Reading and deciding by turns, one each, is a tenth slower."""
_OFFERS = (FilterCall, PrioritizeCall)

_decode_line = msgspec.json.Decoder(Line).decode


@dataclass(frozen=True)
class Restart:
    """The entries that follow were decided by an engine in this state."""

    header: Header
    settings: Settings
    snapshot: Snapshot
    events: int
    """How many of the run's events came before."""


class Handled(msgspec.Struct, frozen=True, gc=False):
    """The run's `n`th event, and what the recorded engine made of it."""

    n: int
    at: float
    event: Event
    reply: Reply | None
    effects: Sequence[Effect]
    crash: Crash | None
    line: int


@dataclass(frozen=True)
class CutOff:
    """The file stops in the middle of something, at this line."""

    line: int


Item: TypeAlias = Restart | Handled | Gap | CutOff


class _Signature(msgspec.Struct):
    """What every version's header has."""

    format: str
    version: object = None


class Reader:
    """Reads the header at once and the rest on iteration. Damage raises `RecordingError`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.header = self._first_header()
        self._put: list[Record] = []
        self._gone: list[Record] = []
        self._slots: dict[int, Sequence[str]] = {}
        self._due: int | None = None  # The next entry's number; None where a state has to come.
        self._now = 0.0

    def __iter__(self) -> Iterator[Item]:
        """Only for an entry may the source stand further on than its line."""
        ahead: list[Item] = []
        most = _READ_AHEAD if self.source.size else 1  # A pipe may have nothing more for hours.
        try:
            for item in self._items():
                ahead.append(item)
                if len(ahead) == most or type(item) is not Handled:
                    yield from ahead
                    ahead = []
        except (RecordingError, msgspec.ValidationError) as error:
            yield from ahead
            if isinstance(error, RecordingError):
                raise
            raise self.source.damaged(error) from None  # A value that the engine's types lack.
        yield from ahead

    def _items(self) -> Iterator[Item]:
        for text in self.source:
            try:
                line: Line = _decode_line(text)
            except UNREADABLE as error:
                yield CutOff(self.source.forgive(error))
                return
            if type(line) is Entry:  # Nearly all are, and `match` is slow.
                yield self._entry(line)
                continue
            match line:
                case Nodes(slot, names):
                    if not 0 <= slot < SLOTS:
                        raise self.source.damaged(f"slot {slot} is not from 0 to {SLOTS - 1}")
                    self._slots[slot] = names
                case Records():
                    self._gather(line)
                case State():
                    yield self._restart(line)
                case Gap():
                    self._due = None
                    yield line
                case Header():  # Parts that were joined with cat or zcat.
                    self._check_version(line.version)
                    self.header, self._due = line, None
                    self._take_records()
        if self.source.cut_off or self._put or self._gone:
            yield CutOff(self.source.number)

    def _first_header(self) -> Header:
        text = next(iter(self.source), None)
        if text is None:
            raise RecordingError(f"{self.source.name}: empty, or cut off in its first line")
        try:
            signature = msgspec.json.decode(text, type=_Signature)
        except UNREADABLE:
            signature = None
        if signature is None or signature.format != FORMAT:
            raise self.source.error(
                "not the header of a recording; make one with `serve --record`, "
                "or give captured calls with --requests"
            )
        self._check_version(signature.version)
        try:
            return msgspec.json.decode(text, type=Header)
        except UNREADABLE as error:
            raise self.source.damaged(error) from None

    def _check_version(self, version: object) -> None:
        if not isinstance(version, int) or version < 1:
            raise self.source.damaged(f"there is no format version {version!r}")
        if version > VERSION:
            raise self.source.error(
                f"format version {version} is newer than this gang-extender reads ({VERSION}); "
                "upgrade it"
            )

    def _gather(self, records: Records) -> None:
        self._put += restore_records(records.put)
        self._gone += restore_records(records.gone)
        if len(self._put) + len(self._gone) > MAX_RECORDS:
            raise self.source.error(f"more than the limit of {MAX_RECORDS:,} records at once")

    def _take_records(self) -> tuple[list[Record], list[Record]]:
        taken, self._put, self._gone = (self._put, self._gone), [], []
        return taken

    def _restart(self, state: State) -> Restart:
        records, _ = self._take_records()
        self._slots.clear()
        self._due, self._now = state.events + 1, 0.0
        try:
            remembered = memory.restore(state.memory, self.header.version)
        except msgspec.DecodeError as error:
            raise self.source.damaged(f"in `memory`: {error}") from None
        except UNREADABLE as error:
            raise self.source.damaged(error) from None
        settings = restore_settings(self.header.settings)
        return Restart(self.header, settings, Snapshot(records, remembered), state.events)

    def _entry(self, entry: Entry) -> Handled:
        if entry.n != self._due:
            due = "a state" if self._due is None else f"event {self._due}"
            raise self.source.damaged(f"event {entry.n} stands where {due} should")
        if not self._now <= entry.at <= LAST_TIME:
            raise self.source.damaged(f"the time {entry.at} cannot follow {self._now}")
        self._due, self._now = None if entry.crash else entry.n + 1, entry.at
        event = restore_event(entry.event)
        reply = None if entry.reply is None else restore_reply(entry.reply)
        if self._put or self._gone:
            if not isinstance(event, Observed):
                raise self.source.damaged("the records before this line belong to nothing")
            event = Observed(*self._take_records())
        if entry.offered is not None and isinstance(event, _OFFERS):
            event = replace(event, nodes=self._names(entry.offered))
        if entry.passed is not None and isinstance(reply, Filtered):
            reply = replace(reply, nodes=self._names(entry.passed))
        effects = restore_effects(entry.effects) if entry.effects else ()
        return Handled(entry.n, entry.at, event, reply, effects, entry.crash, self.source.number)

    def _names(self, slot: int) -> Sequence[str]:
        if slot not in self._slots:
            raise self.source.damaged(f"no line has filled slot {slot}")
        return self._slots[slot]
