"""Events and states as lines of JSON.

Whatever holds many records is returned as a lazy iterator of short lines, so that the writer's
thread does the work, a little at a time.
"""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from extender.core.api.effects import Effect, Reply
from extender.core.api.events import Event, Observed
from extender.core.engine import Snapshot
from extender.recording import memory
from extender.recording.names import spell
from extender.recording.schema.effects import Filtered
from extender.recording.schema.events import FilterCall, PrioritizeCall
from extender.recording.schema.lines import SLOTS, Crash, Entry, Line, Nodes, Records, State
from extender.recording.vocabulary import store_effects, store_event, store_records, store_reply

RECORDS_PER_LINE = 100
INLINE_NAMES = 8
"""A list of node names up to this long stays in its entry, where it is easier to read."""

_json = msgspec.json.Encoder().encode
_OFFERS = (FilterCall, PrioritizeCall)
_NODES_OPENINGS = [_json(Nodes(slot, ())).removesuffix(b"[]}") for slot in range(SLOTS)]


def encode(line: Line) -> bytes:
    return _json(line) + b"\n"


def encode_state(snapshot: Snapshot, events: int) -> Iterator[bytes]:
    yield from _spread(Observed(put=snapshot.records))
    yield encode(State(events, memory.store(snapshot.memory)))


def encode_bulk(
    n: int, at: float, event: Observed, effects: Sequence[Effect], crash: Crash | None
) -> Iterator[bytes]:
    yield from _spread(event)
    yield encode(Entry(n, at, store_event(Observed()), None, store_effects(effects), crash=crash))


def _spread(changes: Observed) -> Iterator[bytes]:
    for start in range(0, len(changes.gone), RECORDS_PER_LINE):
        yield encode(Records(gone=store_records(changes.gone[start : start + RECORDS_PER_LINE])))
    for start in range(0, len(changes.put), RECORDS_PER_LINE):
        yield encode(Records(put=store_records(changes.put[start : start + RECORDS_PER_LINE])))


class EntryEncoder:
    """Encodes the entries that follow one state, spelling out a repeated list of nodes once."""

    def __init__(self) -> None:
        self._slots = list(reversed(range(SLOTS)))
        """The most recently used first, the empty ones last."""
        self._texts: list[bytes] = []
        """The JSON in those that are filled, in the same order."""

    def encode(
        self,
        n: int,
        at: float,
        event: Event,
        reply: Reply | None,
        effects: Sequence[Effect],
        crash: Crash | None,
    ) -> bytes:
        stored, answer = store_event(event), store_reply(reply)
        asked = store_effects(effects) if effects else []  # Written even if empty, as in format 1.
        if not isinstance(stored, _OFFERS) or len(stored.nodes) <= INLINE_NAMES:
            return _json(Entry(n, at, stored, answer, asked, None, None, crash)) + b"\n"
        lines: list[bytes] = []
        offered, passed = self._slot(stored.nodes, lines), None
        if isinstance(answer, Filtered) and len(answer.nodes) > INLINE_NAMES:
            everything = answer.nodes is stored.nodes or answer.nodes == stored.nodes
            passed = offered if everything else self._slot(answer.nodes, lines)
            answer = replace(answer, nodes=())
        entry = Entry(n, at, replace(stored, nodes=()), answer, asked, offered, passed, crash)
        lines += (_json(entry), b"\n")
        return b"".join(lines)

    def _slot(self, names: Sequence[str], lines: list[bytes]) -> int:
        """The slot with these names. If one has to be filled, its line is added to `lines`."""
        text, texts, slots = spell(names), self._texts, self._slots
        # Comparing is cheaper than hashing: unlike lists differ in length or in their first bytes.
        if texts and text == texts[0]:
            return slots[0]
        if text in texts:
            place = texts.index(text)
            slot, text = slots.pop(place), texts.pop(place)
        else:
            slot = slots.pop()
            del texts[SLOTS - 1 :]
            # Joined by hand, so that the names are not encoded again.
            lines += (_NODES_OPENINGS[slot], text, b"}\n")
        slots.insert(0, slot)
        texts.insert(0, text)
        return slot
