"""The `memory` of a `State` line: all that differs between the versions of the format."""

import msgspec

from extender.core.state.memory import Memory


def store(memory: Memory) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(memory))


def restore(raw: msgspec.Raw, version: int) -> Memory:
    """From a file of this version of the format. Damage raises `msgspec.DecodeError`."""
    return msgspec.json.decode(raw, type=Memory)
