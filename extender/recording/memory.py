"""The `memory` of a `State` line: all that differs between the versions of the format."""

from msgspec import Raw, json

from extender.core.engine import Memory
from extender.recording.migration import migrate
from extender.recording.schema import memory, memory_1
from extender.recording.vocabulary import TRANSLATOR

_store, _restore = TRANSLATOR.both_ways(Memory, memory.Memory)


def store(remembered: Memory) -> Raw:
    return Raw(json.encode(_store(remembered)))


def restore(raw: Raw, version: int) -> Memory:
    """From a file of this version of the format. Damage raises `msgspec.DecodeError`."""
    if version == 1:
        stored = migrate(json.decode(raw, type=memory_1.Memory))
    else:
        stored = json.decode(raw, type=memory.Memory)
    remembered: Memory = _restore(stored)
    return remembered
