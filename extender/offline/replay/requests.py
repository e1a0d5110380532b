"""Answers captured extender calls, given a dump of the cluster.

Request bodies carry no times, so no time passes. Every bind that is released succeeds.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from extender.core.api.effects import Answer, Bind, Reply, Verify
from extender.core.api.events import (
    BindCall,
    BindEnded,
    Call,
    Event,
    Mode,
    ModeChanged,
    Observed,
    Verified,
)
from extender.core.api.records import Group, Pod, Record
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.offline.replay.replies import describe
from extender.protocol.requests import VERBS, read_call, verb_of
from extender.protocol.spelling import lower_keys
from extender.recording.source import UNREADABLE, Source


@dataclass(frozen=True)
class Answered:
    line: int
    verb: str
    pod: str
    answer: str
    reply: Reply | None = None


class Capture:
    """The calls in a file, as their line, verb and call. Iterate once."""

    def __init__(self, source: Source) -> None:
        self.calls = 0
        self.warnings: list[str] = []
        self._source = source

    def __iter__(self) -> Iterator[tuple[int, str, Call]]:
        source, cut_at = self._source, 0
        for text in source:
            try:
                verb, body = _split(text)
                call = read_call(verb, body, source.number)
            except UNREADABLE as error:
                cut_at = source.forgive(error)
                break
            except ValueError as error:
                raise source.error(str(error)) from None
            self.calls += 1
            yield source.number, verb, call
        if cut_at or source.cut_off:
            line = cut_at or source.number
            self.warnings.append(f"{source.name}, line {line}: cut off; answered up to there")


def as_when_called(cluster: Sequence[Record], capture: Capture) -> list[Record]:
    """The dump, with each pod as its first call shows it: a later dump has them bound already."""
    first: dict[tuple[str, str], Pod] = {}
    for _, _, call in capture:
        if not isinstance(call, BindCall):
            first.setdefault((call.pod.namespace, call.pod.name), call.pod)
    return [
        first.get((each.namespace, each.name), each) if isinstance(each, Pod) else each
        for each in cluster
    ]


def answer(capture: Capture, cluster: Sequence[Record], settings: Settings) -> Iterator[Answered]:
    """A bind is answered when the last of its gang comes, so lines may be out of order."""
    server = _Server(cluster, settings)
    for line, verb, call in capture:
        yield from server.ask(line, verb, call)
    for parked in server.parked.values():
        yield _bind_answered(parked, "still parked: the rest of its gang did not come")


class _Server:
    def __init__(self, cluster: Sequence[Record], settings: Settings) -> None:
        self.parked: dict[int, BindCall] = {}
        times = (record.created for record in cluster if isinstance(record, Pod | Group))
        self._now = max(times, default=0) + 1.0
        self._engine = Engine(settings)
        self._engine.handle(Observed(put=cluster), self._now)
        self._engine.handle(ModeChanged(Mode.ACTIVE), self._now)

    def ask(self, line: int, verb: str, call: Call) -> Iterator[Answered]:
        if isinstance(call, BindCall):
            self.parked[call.call] = call
        events: deque[Event] = deque([call])
        while events:
            reply, effects = self._engine.handle(events.popleft(), self._now)
            if reply is not None and not isinstance(call, BindCall):
                pod = f"{call.pod.namespace}/{call.pod.name}"
                yield Answered(line, verb, pod, describe(reply), reply)
            for effect in effects:
                match effect:
                    case Verify(gang):
                        events.append(Verified(gang))
                    case Bind(ref):
                        events.append(BindEnded(ref.uid))
                    case Answer(number, error):
                        bind = self.parked.pop(number)
                        words = f"failed: {error}" if error else f"bound to {bind.node}"
                        yield _bind_answered(bind, words)


def _bind_answered(call: BindCall, answer: str) -> Answered:
    return Answered(call.call, "bind", f"{call.namespace}/{call.name}", answer)


def _split(text: str) -> tuple[str, bytes]:
    """The verb and the body, from a bare body or a wrapper that names its verb."""
    line = text.encode()
    fields = lower_keys(line)
    if "verb" in fields:
        verb = msgspec.json.decode(fields["verb"], type=str).lower().lstrip("/")
        if verb not in VERBS or "body" not in fields:
            raise ValueError(f'needs a "body", and a "verb" among {", ".join(VERBS)}')
        return verb, bytes(fields["body"])
    return verb_of(fields), line
