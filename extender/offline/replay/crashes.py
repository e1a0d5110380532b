"""An event that crashed the recorded engine, and what the present engine makes of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from traceback import walk_tb
from typing import Any

from extender.core.api.events import BindCall, Event, FilterCall, PreemptCall, PrioritizeCall
from extender.offline.replay.differences import Difference
from extender.offline.timestamps import timestamp
from extender.recording.crashes import crash_of
from extender.recording.schema.lines import Crash

CRASH = "crash"
"""The `decision` of a difference."""
MAX_FRAMES = 20


@dataclass(frozen=True)
class Crashed:
    at: float
    file: str
    line: int
    event: Event
    recorded: Crash
    replayed: Crash | None = None
    traceback: tuple[str, ...] = ()
    """Of the replayed crash, ending where it was raised."""

    @property
    def difference(self) -> Difference | None:
        """The same type of error is the same outcome, whatever its wording."""
        if self.replayed and self.replayed.error == self.recorded.error:
            return None
        was = f"crashed with {_words(self.recorded)}"
        now = f"crashed with {_words(self.replayed)}" if self.replayed else "no crash"
        reason = f"the same {type(self.event).__name__} event has another outcome"
        return Difference(self.at, CRASH, _pod(self.event), was, now, reason)

    @property
    def warning(self) -> str:
        return f"{self.file}, line {self.line}: the engine crashed with {self.recorded.error}"

    def lines(self) -> Iterator[str]:
        event = f"{type(self.event).__name__} {_pod(self.event)}".rstrip()
        where = f"{self.file}, line {self.line}"
        yield f"{timestamp(self.at)}  {event} crashed the recorded engine  ({where})"
        yield f"  recorded: {_words(self.recorded)}"
        if self.replayed:
            yield f"  replayed: crashes too, with {_words(self.replayed)}"
            yield from (f"    {frame}" for frame in self.traceback)
        else:
            yield "  replayed: no crash"
        yield ""

    def json(self) -> dict[str, Any]:
        return {
            "time": timestamp(self.at),
            "event": type(self.event).__name__,
            "pod": _pod(self.event),
            "recorded": _words(self.recorded),
            "replayed": self.replayed and _words(self.replayed),
            "traceback": self.traceback,
            "file": self.file,
            "line": self.line,
        }


def raised(error: Exception) -> tuple[Crash, tuple[str, ...]]:
    """The crash and its traceback, which names modules so that it is the same on any machine."""
    frames = [
        f"{frame.f_globals.get('__name__')}, line {line}, in {frame.f_code.co_name}"
        for frame, line in walk_tb(error.__traceback__)
    ]
    return crash_of(error), tuple(frames[1:][-MAX_FRAMES:])  # The first is the catcher's own.


def _words(crash: Crash) -> str:
    return f"{crash.error}: {crash.message}" if crash.message else crash.error


def _pod(event: Event) -> str:
    if isinstance(event, FilterCall | PrioritizeCall | PreemptCall):
        return f"{event.pod.namespace}/{event.pod.name}"
    return f"{event.namespace}/{event.name}" if isinstance(event, BindCall) else ""
