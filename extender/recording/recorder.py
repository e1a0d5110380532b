"""Records what an engine is told and what it answers, without ever holding it up.

When the disk cannot keep up, events are dropped. Recording then resumes from a fresh state, so
that everything in the file still replays exactly.
"""

import errno
import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path

from extender import __version__
from extender.backoff import Doubling
from extender.core.api.effects import Effect, Reply
from extender.core.api.events import Event, Observed
from extender.core.engine import Engine
from extender.recording.crashes import crash_of
from extender.recording.encoder import RECORDS_PER_LINE, EntryEncoder, encode_bulk, encode_state
from extender.recording.errors import RecordingError
from extender.recording.parts import Part, Parts
from extender.recording.schema.lines import FORMAT, VERSION, Crash, Header
from extender.recording.vocabulary import store_settings
from extender.recording.writer import Bulk, MarkGap, Start, Writer

log = logging.getLogger(__name__)

BACKLOG_BYTES = 64 << 20
RECORD_BYTES = 256
"""What a record in the backlog is taken to cost. Most are in the cache anyway."""
RETRY = Doubling(first=1.0, longest=60.0)
CLOSE_SECONDS = 2.5


class Recorder:
    """Starts a thread, so create it after any fork. Call it from the engine's thread only."""

    def __init__(self, path: Path | str, engine: Engine, *, part_bytes: int, parts: int) -> None:
        self.gaps = 0
        self._path = Path(path)
        self._engine = engine
        self._events = self._skipped = 0
        self._now = 0.0
        self._closed = False
        self._trouble = ""  # Why events are being skipped.
        self._in_gap = False  # From the first loss until a later state is on the disk.
        self._states_before_gap: float = math.inf
        self._retry_at, self._failures = 0.0, 0
        files, first = _open(self._path, parts)
        header = Header(
            FORMAT, VERSION, __version__, time.time(), 1, store_settings(engine.settings)
        )
        self._writer = Writer(files, first, header, part_bytes)
        self._start()
        log.info("recording to %s", first.path if first else path)

    @property
    def dropped(self) -> int:
        return self._skipped + self._writer.discarded

    def record(
        self, now: float, event: Event, reply: Reply | None, effects: Sequence[Effect]
    ) -> None:
        """Call this after every `engine.handle`, before the next. It never blocks or raises."""
        if self._closed:
            return
        self._add(now, event, reply, effects, None)
        try:
            if self._trouble:
                if now >= self._retry_at and not self._writer.pending:
                    self._mark_gap()
                    self._start()
            elif self._writer.wants_state:
                self._start()
        except Exception as error:
            self._pause(repr(error))

    def record_crash(self, now: float, event: Event, error: Exception) -> None:
        """Call this instead of `record` if `engine.handle` raised; then only `close`.

        No state follows it, even in a gap, since the engine may be half way through a change.
        """
        if not self._closed:
            self._add(now, event, None, (), crash_of(error))

    def close(self) -> None:
        """Write what is left. A stuck disk is given a few seconds."""
        if self._closed:
            return
        self._closed = True
        self._writer.drain(CLOSE_SECONDS)
        self._watch_writer()
        if self._trouble:
            self._mark_gap()
        if not self._writer.stop(CLOSE_SECONDS):
            log.warning("recording %s: the disk is too slow; the end is lost", self._path)

    def _add(
        self,
        now: float,
        event: Event,
        reply: Reply | None,
        effects: Sequence[Effect],
        crash: Crash | None,
    ) -> None:
        self._events += 1
        self._now = now
        self._watch_writer()
        if self._trouble:
            self._skipped += 1
            return
        try:
            if isinstance(event, Observed) and _size(event) > RECORDS_PER_LINE:
                # Copied, since the caller may reuse its lists before they are encoded.
                changes = Observed(tuple(event.put), tuple(event.gone))
                lines = encode_bulk(self._events, now, changes, tuple(effects), crash)
                self._writer.submit(Bulk(lines, _size(event) * RECORD_BYTES))
            else:
                entry = self._encoder.encode(self._events, now, event, reply, effects, crash)
                self._writer.submit(entry)
        except Exception as error:
            self._pause(repr(error))
            self._skipped += 1

    def _start(self) -> None:
        self._writer.wants_state = False
        self._encoder = EntryEncoder()
        self._writer.submit(Start(encode_state(self._engine.snapshot(), self._events)))

    def _watch_writer(self) -> None:
        if self._in_gap and self._writer.states > self._states_before_gap:
            self._in_gap, self._failures = False, 0
            log.warning("recording %s: resumed; %d events lost so far", self._path, self.dropped)
        if self._trouble:
            return
        if self._writer.error:
            self._pause(self._writer.error)
        elif self._writer.pending > BACKLOG_BYTES:
            self._pause("the disk is too slow")

    def _pause(self, trouble: str) -> None:
        self._trouble = trouble
        self._retry_at = self._now + RETRY.delay(self._failures)
        self._failures += 1
        if not self._in_gap:
            self._in_gap, self._states_before_gap = True, math.inf
            self.gaps += 1
            log.warning("recording %s: %s; events are lost until that ends", self._path, trouble)

    def _mark_gap(self) -> None:
        if not self._writer.pending:  # Or entries could be written after one that was discarded.
            self._writer.error = ""
        self._states_before_gap = self._writer.states
        self._writer.submit(MarkGap(self._now, self._events, self._trouble))
        self._trouble = ""


def _size(event: Observed) -> int:
    return len(event.put) + len(event.gone)


def _open(path: Path, keep: int) -> tuple[Parts, Part | None]:
    """The run's files and the first of them. A full disk is no reason not to start."""
    try:
        if path.is_dir():
            raise RecordingError(f"cannot record to {path}: it is a folder; name a file in it")
        parts = Parts(path, keep)
        return parts, parts.create()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Parts(path, keep), None
        raise RecordingError(f"cannot record to {path}: {error.strerror}") from None
