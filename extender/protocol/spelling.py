"""JSON as Go reads it: keys match in any letter case, and unknown ones are ignored."""

from typing import TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.json import decode, encode

from extender.protocol.errors import BadRequest
from extender.protocol.limits import MAX_KEYS, entries

NULL = Raw(b"null")
"""Go writes it for whatever is unused or empty."""
UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)

S = TypeVar("S", bound=Struct)


class Message(Struct, forbid_unknown_fields=True, gc=False):
    """Spelled as schedulers do today. Any other key sends `read` down its slow path."""


def read(raw: bytes | Raw, kind: type[S], what: str) -> S:
    try:
        try:
            return decode(raw, type=kind)
        except msgspec.ValidationError:
            return decode(respelled(raw, kind), type=kind)
    except UNREADABLE as error:
        raise unreadable(what, error) from None


def split(body: bytes, kind: type[S]) -> S:
    """As `read`, where every field is `Raw`: a large body is then not copied to respell it."""
    try:
        try:
            return decode(body, type=kind)
        except msgspec.ValidationError:
            return kind(**_fields(body, kind))
    except UNREADABLE as error:
        raise unreadable("the body", error) from None


def lower_keys(raw: bytes | Raw) -> dict[str, Raw]:
    given = entries(raw, MAX_KEYS, "keys in one object")
    return {key.lower(): value for key, value in given.items()}


def unreadable(what: str, error: Exception) -> BadRequest:
    cause = "JSON is nested too deeply" if isinstance(error, RecursionError) else error
    return BadRequest(f"{what}: {cause}")


def respelled(raw: bytes | Raw, kind: type[Struct]) -> bytes:
    return encode(_fields(raw, kind))


def _fields(raw: bytes | Raw, kind: type[Struct]) -> dict[str, Raw]:
    given = lower_keys(raw)
    return {name: given[name.lower()] for name in kind.__struct_fields__ if name.lower() in given}
