"""How much a body may hold, found out before it is built.

Three bytes of JSON can become an object of sixty, so a limit on bytes does not bound memory.
Text too short to reach a limit is not counted, and so the usual calls pay nothing.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Raw, Struct
from msgspec.json import Decoder

from extender.protocol.errors import TooLarge

MAX_NODES = 250_000
MAX_VICTIMS = 250_000
MAX_KEYS = 100
"""Of one of the protocol's own objects, which have up to four."""
MAX_POD_BYTES = 10 * 2**20
"""etcd stores 1.5 MiB, and JSON can spend six bytes on one."""
MAX_POD_VALUES = 200_000

_SHORTEST_ITEM = len(b"{},")
_SHORTEST_ENTRY = len(b'"":0,')
HARMLESS_BYTES = min(MAX_NODES, MAX_VICTIMS) * _SHORTEST_ITEM
"""Text no longer than this cannot hold too many nodes or victims."""
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_turns: ContextVar[Iterator[int]] = ContextVar("turns")


class Counted(Struct, gc=False):
    """Decoded only within `at_most`. msgspec's `max_length` would build the whole list first."""

    def __post_init__(self) -> None:
        next(_turns.get())


class _Key(str):
    """Of a type that msgspec does not know, so that it asks us about each."""


def _count_key(_kind: type, key: str) -> _Key:
    next(_turns.get())
    return _Key(key)


_decode_entries = Decoder(dict[str, Raw]).decode
_count_entries = Decoder(dict[_Key, Raw], dec_hook=_count_key).decode
_decode_items = Decoder(list[Raw] | None).decode
_count_items = Decoder(list[Counted] | None).decode


@contextmanager
def at_most(limit: int, what: str, used: int = 0) -> Iterator[None]:
    """Stop a decoder at the first `Counted` beyond the limit."""
    _turns.set(iter(range(used, limit)))
    try:
        yield
    except StopIteration:
        raise too_many(limit, what) from None


def too_many(limit: int, what: str) -> TooLarge:
    return TooLarge(f"the body has more than {limit:,} {what}")


def names_fit(text: bytes, start: int = 0) -> bool:
    """Of a JSON list of node names, none of which can hold a comma."""
    return len(text) - start <= MAX_NODES * _SHORTEST_ITEM or text.count(b",", start) < MAX_NODES


def entries(raw: bytes | Raw, limit: int, what: str) -> dict[str, Raw]:
    """A JSON object's values by key, still as text."""
    if len(raw) <= limit * _SHORTEST_ENTRY:
        found = _decode_entries(raw)
        if len(found) > limit:
            raise too_many(limit, what)
        return found
    with at_most(limit, what):
        counted = _count_entries(raw)
    return {str(key): value for key, value in counted.items()}


def victims(raw: Raw, used: int) -> list[Raw]:
    """The items of a JSON list, of which the body has had `used` already."""
    if len(raw) > (MAX_VICTIMS - used) * _SHORTEST_ITEM:
        with at_most(MAX_VICTIMS, "victims", used):
            _count_items(raw)
    return _decode_items(raw) or []


def check_pod(raw: Raw) -> None:
    if len(raw) > MAX_POD_BYTES:
        raise TooLarge(f"the Pod is over {MAX_POD_BYTES >> 20} MiB")
    if len(raw) > MAX_POD_VALUES and (text := bytes(raw)).count(b",") >= MAX_POD_VALUES:
        # Commas within a string, such as a list of hosts, cost nothing.
        outside_strings = _STRING.sub(b"", text)
        if outside_strings.count(b",") >= MAX_POD_VALUES:
            raise too_many(MAX_POD_VALUES, "values in its Pod")
