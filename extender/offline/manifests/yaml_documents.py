"""YAML to JSON's values, within limits.

Values are built from the parser's events. PyYAML's own loader bounds neither nesting nor aliases,
and it lets a repeated key replace the first in silence.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from extender.offline.errors import InputError
from extender.offline.manifests.json_documents import decimal_number
from extender.offline.manifests.limits import MAX_ALIASED, MAX_DEPTH, TOO_DEEP

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_scalars = yaml.SafeLoader("")
_NOT_TEXT = {f"tag:yaml.org,2002:{kind}" for kind in ("null", "bool", "int", "float")}


def yaml_documents(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Each document, after the line on which it starts."""
    try:
        yield from _Builder(yaml.parse(text, _Loader), source).documents()
    except yaml.MarkedYAMLError as error:
        index = error.problem_mark.line if error.problem_mark else 0
        line = "".join(text.split("\n", index + 1)[index : index + 1])
        cause = "indent with spaces, not tabs" if line.lstrip(" ")[:1] == "\t" else error.problem
        raise InputError(
            f"{source}, line {index + 1}: not valid YAML: {cause}: {line[:60]!r}"
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: not valid YAML: {str(error).splitlines()[0]}") from None


class _Anchor(NamedTuple):
    value: Any
    size: int
    depth: int


class _Builder:
    def __init__(self, events: Iterator[Any], source: str) -> None:
        self._events = events
        self._source = source
        self._anchors: dict[str, _Anchor] = {}
        self._size = 0
        self._aliased = 0
        self._deepest = 0

    def documents(self) -> Iterator[tuple[int, Any]]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                first = next(self._events)
                yield first.start_mark.line + 1, self._value(first, depth=0)

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.anchor is None:
            return self._written_out(event, depth)
        size, deepest, self._deepest = self._size, self._deepest, depth
        value = self._written_out(event, depth)
        self._anchors[event.anchor] = _Anchor(value, self._size - size, self._deepest - depth)
        self._deepest = max(self._deepest, deepest)
        return value

    def _written_out(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value) + 1
            typed = event.implicit[0] or event.tag in _NOT_TEXT
            return _plain_scalar(event.value) if typed else event.value
        self._size += 1
        self._reach(depth + 1, event)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth + 1)
        return [self._value(item, depth + 1) for item in self._until_the_end()]

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._until_the_end():
            key = self._value(event, depth)
            if isinstance(key, dict | list):
                raise self._error(event, "a key is not text; is this a template yet to be filled?")
            key = getattr(event, "value", str(key))
            if "\xa0" in key:
                # Indentation copied from a web page: the field would be ignored in silence.
                raise self._error(event, f"key {key[:60]!r} holds a no-break space")
            value = self._value(next(self._events), depth)
            if key == "<<":
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise self._error(event, "<< merges something that is not a mapping")
                    merged |= {name: each for name, each in other.items() if name not in merged}
            elif key in own:
                raise self._error(event, f"key {key!r} is repeated; is a --- line missing?")
            else:
                own[key] = value
        return merged | own if merged else own

    def _until_the_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any, depth: int) -> Any:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise self._error(event, f"alias *{event.anchor} has no complete anchor before it")
        self._size += anchor.size
        self._aliased += anchor.size
        if self._aliased > MAX_ALIASED:
            raise self._error(event, f"aliases expand past the limit of {MAX_ALIASED >> 20} MiB")
        self._reach(depth + anchor.depth, event)
        return anchor.value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._source}, line {event.start_mark.line + 1}: {cause}")


@lru_cache(4096)
def _plain_scalar(text: str) -> Any:
    """As kubectl reads it: times, and numbers in base 60 or beyond JSON, stay text."""
    tag = _scalars.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    if tag not in _NOT_TEXT or ":" in text or len(text) > 100:
        return text
    try:
        value = _scalars.yaml_constructors[tag](_scalars, yaml.ScalarNode(tag, text))
    except ValueError:
        return text
    return decimal_number(repr(value)) if isinstance(value, float) else value
