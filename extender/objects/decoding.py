"""Typed, partial decoding that survives a bad field.

A schema lists only the fields that matter, and msgspec skips the rest without building it. An
object that does not fit its schema is read again field by field, and only the bad ones are lost.
"""

from datetime import datetime, timedelta
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Generic,
    TypeAlias,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec
from msgspec import Meta, Raw, Struct

from extender.objects.errors import Unreadable
from extender.objects.problems import Problems, shown

Int32: TypeAlias = Annotated[int, Meta(ge=-(2**31), lt=2**31)]
Int64: TypeAlias = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Measure: TypeAlias = Annotated[float, Meta(ge=0, le=2.0**63)]
Time: TypeAlias = Annotated[datetime, Meta(tz=True)]

_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = -62_135_596_800, 253_402_300_799
_MISFIT = (msgspec.ValidationError, UnicodeDecodeError)
_EXPECTED: dict[Any, str] = {
    str: "a string",
    bool: "true or false",
    list: "a list",
    Int32: "a 32-bit whole number",
    Int64: "a 64-bit whole number",
    Measure: "a number that is not negative",
    Time: "a time such as 2026-01-31T12:00:00Z",
}


class Schema(Struct, rename="camel", gc=False, omit_defaults=True):
    """Part of an object's JSON. Every field has a default, which also stands in for null.

    Null costs a second reading, so fields that Go writes as null are typed `| None`.
    """


class Present(Schema):
    """An object that matters only by being there."""


S = TypeVar("S", bound=Schema)


class Decoder(Generic[S]):
    def __init__(self, schema: type[S]) -> None:
        self._schema = schema
        self._decode = msgspec.json.Decoder(schema).decode

    def decode(self, raw: bytes | Raw, problems: Problems) -> S:
        try:
            try:
                return self._decode(raw)
            except _MISFIT:
                # Splitting proves that the text is well formed, and an object.
                fields = _decoder(dict[str, Raw]).decode(raw)
                whole: S = _salvage_fields(fields, self._schema, "", problems)
                return whole
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise Unreadable(f"not a JSON object: {error}") from None
        except RecursionError:
            raise Unreadable("JSON is nested too deeply") from None


def seconds(time: datetime | None) -> int:
    return _in_range(int(time.timestamp())) if time else 0


def timestamp(unix_seconds: int) -> str:
    # Not strftime, which writes the year 1 without its zeros.
    return (_EPOCH + timedelta(seconds=_in_range(unix_seconds))).isoformat() + "Z"


def _in_range(unix_seconds: int) -> int:
    """An offset can put a time outside the years 1 to 9999, where UTC cannot be written."""
    if _EARLIEST <= unix_seconds <= _LATEST:
        return unix_seconds
    return min(max(unix_seconds, _EARLIEST), _LATEST)


def _salvage(raw: Raw, kind: Any, path: str, problems: Problems) -> Any:
    """As much of the value as fits its type, or None."""
    try:
        return _decoder(kind).decode(raw)
    except _MISFIT:
        text = bytes(raw)
    if text == b"null":
        return "" if kind is str else None
    if get_origin(kind) in (Union, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    if text.startswith(b"[") and get_origin(kind) is list:
        items = (
            _salvage(item, get_args(kind)[0], f"{path}[{index}]", problems)
            for index, item in enumerate(_decoder(list[Raw]).decode(raw))
        )
        return [item for item in items if item is not None]
    expected = _EXPECTED.get(kind) or _EXPECTED.get(get_origin(kind))
    if text.startswith(b"{") and not expected:
        return _salvage_fields(_decoder(dict[str, Raw]).decode(raw), kind, f"{path}.", problems)
    problems.append(f"{path} {shown(text)} is not {expected or 'an object'}")
    # A label such as 7, written without quotes, still says which gang is meant.
    return shown(text) if kind is str and text[:1] not in b'{["' else None


def _salvage_fields(fields: dict[str, Raw], kind: Any, prefix: str, problems: Problems) -> Any:
    is_map = get_origin(kind) is dict
    known = {key: (key, get_args(kind)[1]) for key in fields} if is_map else _fields_of(kind)
    values = {
        name: _salvage(fields[key], field_kind, prefix + key, problems)
        for key, (name, field_kind) in known.items()
        if key in fields
    }
    return kind(**{name: value for name, value in values.items() if value is not None})


@cache
def _fields_of(kind: Any) -> dict[str, tuple[str, Any]]:
    """Each field's name and type, by its key in JSON."""
    if is_typeddict(kind):
        return {key: (key, hint) for key, hint in get_type_hints(kind).items()}
    return {field.encode_name: (field.name, field.type) for field in msgspec.structs.fields(kind)}


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)
