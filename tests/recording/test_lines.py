"""A real run fills few of the fields of format N, so fields-N.txt lists them all.

A list only grows, and only while its format is the one that is written.
A line that no longer holds means that old recordings lose something.
"""

from pathlib import Path

import msgspec
import pytest
from msgspec import inspect

from extender.recording.schema import memory, memory_1
from extender.recording.schema.lines import VERSION, Line

ROOTS = {1: [Line, memory_1.Memory], 2: [Line, memory.Memory]}
"""By format, the types that its files are decoded into."""
DECODED_APART = {'"State".memory: Memory'}
"""A line keeps its `memory` as raw JSON, whose type is a root of its own."""


def facts(kind, seen):
    """What a reader relies on in this type and in every type within it."""
    if isinstance(kind, inspect.EnumType):
        yield from (f"{kind.cls.__name__} may be {each.value!r}" for each in kind.cls)
    elif isinstance(kind, inspect.LiteralType):
        yield from (f"a literal may be {value!r}" for value in kind.values)
    elif not hasattr(kind, "fields"):
        for part in parts(kind):
            yield from facts(part, seen)
    elif kind.cls not in seen:
        seen.add(kind.cls)
        is_array = isinstance(kind, inspect.NamedTupleType) or kind.array_like
        required = sorted(field.encode_name for field in kind.fields if field.required)
        yield f"{name(kind)} requires {', '.join(required) or 'nothing'}"
        for position, field in enumerate(kind.fields):
            place = name(kind) + (f"[{position}]" if is_array else "") + f".{field.encode_name}"
            yield from (f"{place}: {each}{default(field)}" for each in forms(field.type))
            yield from facts(field.type, seen)


def parts(kind):
    if isinstance(kind, inspect.DictType):
        return [kind.key_type, kind.value_type]
    if isinstance(kind, inspect.CollectionType):
        return [kind.item_type]
    return getattr(kind, "types", None) or getattr(kind, "item_types", ())


def name(kind):
    """A quoted name is the `type` that the JSON has."""
    return f'"{kind.tag}"' if getattr(kind, "tag", None) else kind.cls.__name__


def forms(kind):
    """One for each member of a union, so that a new member changes no old line."""
    if hasattr(kind, "cls"):
        return [name(kind)]
    inner = [form for part in parts(kind) for form in forms(part)]
    if isinstance(kind, inspect.UnionType):
        return inner
    if isinstance(kind, inspect.CollectionType):  # Lists, tuples and sets are alike in JSON.
        return [f"[{form}]" for form in inner]
    word = type(kind).__name__.removesuffix("Type").lower()
    return [f"{word}({', '.join(inner)})" if inner else word]


def default(field):
    if field.required:
        return ""
    value = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return f" = {msgspec.json.encode(value).decode()}"


def present(version):
    seen = set()
    return {fact for root in ROOTS[version] for fact in facts(inspect.type_info(root), seen)}


def promised(version):
    return set(Path(__file__).with_name(f"fields-{version}.txt").read_text().splitlines())


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_nothing_that_a_recording_may_hold_is_dropped_renamed_or_given_another_default(version):
    broken = sorted(promised(version) - present(version) - DECODED_APART)
    assert not broken, "old recordings rely on:\n" + "\n".join(broken)


def test_everything_that_a_recording_may_hold_is_promised():
    new = sorted(present(VERSION) - promised(VERSION))
    assert not new, f"add to fields-{VERSION}.txt:\n" + "\n".join(new)
