"""Events and states as lines of JSON.

Whatever holds many records is returned as a lazy iterator of short lines, so that the writer's
thread does the work, a little at a time.
"""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from extender.core.api.effects import Effect, Filtered, Reply
from extender.core.api.events import Event, FilterCall, Observed, PrioritizeCall
from extender.core.engine import Snapshot
from extender.recording.lines import SLOTS, Entry, Line, Nodes, Records, State
from extender.recording.names import spell

RECORDS_PER_LINE = 100
INLINE_NAMES = 8
"""A list of node names up to this long stays in its entry, where it is easier to read."""

_json = msgspec.json.Encoder().encode


def encode(line: Line) -> bytes:
    return _json(line) + b"\n"


def encode_state(snapshot: Snapshot, events: int) -> Iterator[bytes]:
    yield from _spread(Observed(put=snapshot.records))
    yield encode(State(events, snapshot.memory))


def encode_bulk(n: int, at: float, event: Observed, effects: Sequence[Effect]) -> Iterator[bytes]:
    yield from _spread(event)
    yield encode(Entry(n, at, Observed(), None, effects))


def _spread(changes: Observed) -> Iterator[bytes]:
    for start in range(0, len(changes.gone), RECORDS_PER_LINE):
        yield encode(Records(gone=changes.gone[start : start + RECORDS_PER_LINE]))
    for start in range(0, len(changes.put), RECORDS_PER_LINE):
        yield encode(Records(put=changes.put[start : start + RECORDS_PER_LINE]))


class EntryEncoder:
    """Encodes the entries that follow one state, spelling out a repeated list of nodes once."""

    def __init__(self) -> None:
        self._slots: dict[int, bytes] = {}
        """The JSON in each slot, least recently used first."""

    def encode(
        self, n: int, at: float, event: Event, reply: Reply | None, effects: Sequence[Effect]
    ) -> bytes:
        if not isinstance(event, FilterCall | PrioritizeCall) or len(event.nodes) <= INLINE_NAMES:
            return encode(Entry(n, at, event, reply, effects))
        lines: list[bytes] = []
        offered, passed = self._slot(event.nodes, lines), None
        if isinstance(reply, Filtered) and len(reply.nodes) > INLINE_NAMES:
            everything = reply.nodes is event.nodes or reply.nodes == event.nodes
            passed = offered if everything else self._slot(reply.nodes, lines)
            reply = replace(reply, nodes=())
        entry = Entry(n, at, replace(event, nodes=()), reply, effects, offered, passed)
        return b"".join((*lines, encode(entry)))

    def _slot(self, names: Sequence[str], lines: list[bytes]) -> int:
        """The slot with these names. If one has to be filled, its line is added to `lines`."""
        text = spell(names)
        # Comparing is cheaper than hashing: unlike lists differ in length or in their first bytes.
        slot = next((slot for slot, held in self._slots.items() if held == text), None)
        if slot is None:
            slot = len(self._slots) if len(self._slots) < SLOTS else next(iter(self._slots))
            # Joined by hand, so that the names are not encoded again.
            lines += (encode(Nodes(slot, ())).removesuffix(b"[]}\n"), text, b"}\n")
        self._slots.pop(slot, None)
        self._slots[slot] = text
        return slot
