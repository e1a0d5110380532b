"""The kinds of line in a recording. docs/recording-format.md describes them for users.

recording = Header, (state, entry* | Gap)*
state     = Records*, State
entry     = (Records | Nodes)*, Entry
"""

from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Raw, Struct

from extender.recording.schema.effects import Effect, Reply
from extender.recording.schema.events import Event
from extender.recording.schema.records import Record, Value
from extender.recording.schema.settings import Settings

FORMAT = "gang-extender-recording"
VERSION = 2
"""Written now. In version 1 the `memory` of a `State` has another form."""

SLOTS = 8
"""How many lists of node names a reader has to remember."""


class _Line(Struct, frozen=True, gc=False, tag=True, omit_defaults=True):
    pass


class Header(_Line, frozen=True):
    format: str
    version: int
    product: str
    """The version of gang-extender that wrote the file."""
    started: float
    """When the run began; the same in all its parts."""
    part: int
    settings: Settings


class Records(_Line, frozen=True):
    """A share of the records of the next `State`, or of the next entry's `Observed` event."""

    put: Sequence[Record] = ()
    gone: Sequence[Record] = ()


class State(_Line, frozen=True):
    """The engine after the run's first `events` events. Empties the slots."""

    events: int
    memory: Raw
    """Its form depends on the version in the latest `Header`."""


class Nodes(_Line, frozen=True):
    """Puts a list of node names in a slot, for later entries to refer to."""

    slot: int
    names: Sequence[str]


class Crash(Value, frozen=True):
    """The exception that the engine raised."""

    error: str
    """The name of its type."""
    message: str


class Entry(_Line, frozen=True):
    """The run's `n`th event, and what the engine made of it."""

    n: int
    at: float
    event: Event
    reply: Reply | None = None
    effects: Sequence[Effect] = ()
    offered: int | None = None
    """The slot that holds the event's `nodes`."""
    passed: int | None = None
    """The slot that holds the reply's `nodes`."""
    crash: Crash | None = None
    """In place of a reply and effects. It ends the run."""


class Gap(_Line, frozen=True):
    """`dropped` events, up to the time `at`, are missing here."""

    at: float
    dropped: int
    reason: str


Line: TypeAlias = Header | Records | State | Nodes | Entry | Gap
