"""The thread that takes a recording to the disk.

It is a real thread even under gevent, because a write to a file blocks every greenlet. It shares
no lock with the scheduling thread, and never logs, since logging's locks belong to gevent.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from gevent.monkey import get_original
from msgspec.structs import replace

from extender.recording.encoder import encode
from extender.recording.parts import Part, Parts
from extender.recording.schema.lines import Gap, Header

FLUSH_SECONDS = 0.1
BATCH_BYTES = 1 << 18

_start_thread, _allocate_lock = get_original("_thread", ["start_new_thread", "allocate_lock"])
_sleep = get_original("time", "sleep")


@dataclass(frozen=True)
class Bulk:
    """One entry with many records, which are taken to keep `weight` bytes of memory in use."""

    lines: Iterator[bytes]
    weight: int


@dataclass(frozen=True)
class Start:
    """A state. It begins a new part if the present one is full."""

    lines: Iterator[bytes]


@dataclass(frozen=True)
class MarkGap:
    """Whatever is not on the disk of the run's first `events` events is lost."""

    at: float
    events: int
    reason: str


Job: TypeAlias = bytes | Bulk | Start | MarkGap
"""Bytes are one entry."""


class Writer:
    def __init__(self, parts: Parts, first: Part | None, header: Header, part_bytes: int) -> None:
        self.error = ""
        """Why a job failed. Jobs are discarded until the owner clears this, with none pending."""
        self.wants_state = False
        """Set once when the part is full. The owner clears it and submits a `Start`."""
        self.states = 0
        """How many states have been written."""
        self.discarded = 0
        """How many entries were submitted in vain."""
        self._parts, self._part, self._header = parts, first, header
        self._part_bytes = self._limit = part_bytes
        self._asked = False
        self._accounted = 0  # Events that the file holds, or marks as lost.
        self._jobs: deque[Job] = deque()
        self._submitted = self._finished = 0  # Weights. Each has one thread that changes it.
        self._running, self._stopped = _allocate_lock(), _allocate_lock()
        self._running.acquire()
        self._stopped.acquire()
        _start_thread(self._run, ())

    @property
    def pending(self) -> int:
        """About how many bytes wait for the disk; 0 only if no job does."""
        return self._submitted - self._finished

    def submit(self, job: Job) -> None:
        self._submitted += _weight(job)
        self._jobs.append(job)

    def drain(self, seconds: float) -> None:
        """Wait, at most about this long, until no job is pending."""
        for _ in range(round(seconds * 100)):
            if not self.pending:
                return
            _sleep(0.01)

    def stop(self, seconds: float) -> bool:
        """Finish the jobs and close the file; whether that was done in time."""
        self._running.release()
        return bool(self._stopped.acquire(timeout=seconds))

    def _run(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._running.acquire(timeout=FLUSH_SECONDS)
            self._work_off(len(self._jobs))
        if self._part is not None:
            self._part.close()
        self._stopped.release()

    def _work_off(self, count: int) -> None:
        """Do the first `count` jobs. Later ones wait, so that they too are written in batches."""
        while count:
            job, jobs = self._take(count)
            count -= jobs
            if not self.error:
                try:
                    self._do(job, jobs)
                except Exception as error:
                    self.error = getattr(error, "strerror", None) or repr(error)
            if self.error and isinstance(job, bytes | Bulk):
                self.discarded += jobs
            self._finished += _weight(job)

    def _take(self, limit: int) -> tuple[Job, int]:
        """The next job, with adjacent entries joined, and how many jobs went into it."""
        job = self._jobs.popleft()
        if not isinstance(job, bytes):
            return job, 1
        batch, size = [job], len(job)
        while len(batch) < limit and size < BATCH_BYTES and isinstance(job := self._jobs[0], bytes):
            self._jobs.popleft()
            batch.append(job)
            size += len(job)
        return b"".join(batch), len(batch)

    def _do(self, job: Job, entries: int) -> None:
        match job:
            case Start(lines):
                self._start(_politely(lines))
            case MarkGap(at, events, reason):
                self._append([encode(Gap(at, events - self._accounted, reason))])
                self._accounted = events
            case _:
                self._append([job] if isinstance(job, bytes) else _politely(job.lines))
                self._accounted += entries
                if not self._asked and self._is_full():
                    self._asked = self.wants_state = True

    def _start(self, lines: Iterable[bytes]) -> None:
        self._asked = False
        old = self._part
        if old is not None and self._is_full():
            new, header = self._parts.create(), replace(self._header, part=self._header.part + 1)
            try:
                new.append(chain([encode(header)], lines))
            except Exception:
                new.close()
                new.delete()
                raise
            self._parts.retire(old)
            self._part, self._header = new, header
        else:
            self._append(lines)
        if self._part is not None and (self._part is not old or not self.states):
            # A state near the size of a part, or over it, must still leave room for events.
            self._limit = max(self._part_bytes, 2 * self._part.size)
        self.states += 1

    def _append(self, lines: Iterable[bytes]) -> None:
        if self._part is None:
            self._part = self._parts.create()
        if not self._part.size:
            self._part.append([encode(self._header)])
        self._part.append(lines)

    def _is_full(self) -> bool:
        if self._part is None or self._parts.is_stream:
            return False
        return self._part.size >= self._limit or self._part.unlinked


def _weight(job: Job) -> int:
    return len(job) if isinstance(job, bytes) else job.weight if isinstance(job, Bulk) else 1


def _politely(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Sleep between lines. A write alone is too short for a waiting thread to get the GIL."""
    for line in lines:
        yield line
        _sleep(0.0002)
