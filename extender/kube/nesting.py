"""JSON nested deeper than Python can follow.

The API server stores up to 10,000 levels, and one such object would make its whole page unreadable.
"""

import re
from collections.abc import Callable
from typing import TypeAlias, TypeVar

import msgspec

T = TypeVar("T")
Text: TypeAlias = bytes | bytearray | msgspec.Raw

MAX_DEPTH = 100
"""No field of a record comes from anywhere near this deep."""

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}]')


def any_depth(schema: type[T]) -> Callable[[Text], T]:
    """A decoder that, where it has to, reads what is nested too deeply as null."""
    decoder = msgspec.json.Decoder(schema)

    def decode(text: Text) -> T:
        try:
            return decoder.decode(text)
        except RecursionError:
            return decoder.decode(_prune(bytes(text)))

    return decode


def _prune(text: bytes) -> bytes:
    kept: list[bytes] = []
    depth = start = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in b"[{":
            depth += 1
            if depth == MAX_DEPTH:
                kept += text[start : token.start()], b"null"
                start = len(text)
        elif token[0] in b"]}":
            if depth == MAX_DEPTH:
                start = token.end()
            depth -= 1
    return b"".join((*kept, text[start:]))
