"""Reads a recording as a stream of whole states, whole entries and gaps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from extender.core.api.effects import Filtered
from extender.core.api.events import FilterCall, Observed, PrioritizeCall
from extender.core.api.records import Record
from extender.core.engine import Snapshot
from extender.recording.errors import RecordingError
from extender.recording.lines import (
    FORMAT,
    SLOTS,
    VERSION,
    Entry,
    Gap,
    Header,
    Line,
    Nodes,
    Records,
    State,
)
from extender.recording.source import UNREADABLE, Source

MAX_RECORDS = 2_000_000
"""In one state or one event."""
LAST_TIME = 2.0**37
"""In the year 6325. Much later times cannot be printed as dates."""

_decode_line = msgspec.json.Decoder(Line).decode


@dataclass(frozen=True)
class Restart:
    """The entries that follow were decided by an engine in this state."""

    header: Header
    snapshot: Snapshot
    events: int
    """How many of the run's events came before."""


@dataclass(frozen=True)
class CutOff:
    """The file stops in the middle of something, at this line."""

    line: int


Item: TypeAlias = Restart | Entry | Gap | CutOff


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
        for text in self.source:
            try:
                line: Line = _decode_line(text)
            except UNREADABLE as error:
                yield CutOff(self.source.forgive(error))
                return
            match line:
                case Entry():
                    yield self._entry(line)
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
        self._put += records.put
        self._gone += records.gone
        if len(self._put) + len(self._gone) > MAX_RECORDS:
            raise self.source.error(f"more than the limit of {MAX_RECORDS:,} records at once")

    def _take_records(self) -> tuple[list[Record], list[Record]]:
        taken, self._put, self._gone = (self._put, self._gone), [], []
        return taken

    def _restart(self, state: State) -> Restart:
        records, _ = self._take_records()
        self._slots.clear()
        self._due, self._now = state.events + 1, 0.0
        return Restart(self.header, Snapshot(records, state.memory), state.events)

    def _entry(self, entry: Entry) -> Entry:
        if entry.n != self._due:
            due = "a state" if self._due is None else f"event {self._due}"
            raise self.source.damaged(f"event {entry.n} stands where {due} should")
        if not self._now <= entry.at <= LAST_TIME:
            raise self.source.damaged(f"the time {entry.at} cannot follow {self._now}")
        self._due, self._now = entry.n + 1, entry.at
        if self._put or self._gone:
            if not isinstance(entry.event, Observed):
                raise self.source.damaged("the records before this line belong to nothing")
            return replace(entry, event=Observed(*self._take_records()))
        if entry.offered is not None and isinstance(entry.event, FilterCall | PrioritizeCall):
            entry = replace(entry, event=replace(entry.event, nodes=self._names(entry.offered)))
        if entry.passed is not None and isinstance(entry.reply, Filtered):
            entry = replace(entry, reply=replace(entry.reply, nodes=self._names(entry.passed)))
        return entry

    def _names(self, slot: int) -> Sequence[str]:
        if slot not in self._slots:
            raise self.source.damaged(f"no line has filled slot {slot}")
        return self._slots[slot]
