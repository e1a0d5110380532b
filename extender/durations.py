"""The text of a duration as Go reads it, such as 90s, 1h30m or 1.5h."""

import math
import re
from fractions import Fraction

_NANOSECONDS = {
    "ns": 1,
    **dict.fromkeys(("us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"), 10**3),
    "ms": 10**6,
    "s": 10**9,
    "m": 60 * 10**9,
    "h": 3600 * 10**9,
}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_PART.pattern})+)")
_LONGEST_TEXT = 100
_LONGEST = 2**63 - 1


def parse_duration(text: str) -> int:
    """Whole seconds, rounded up. A ValueError's text completes "this value ..."."""
    if len(text) > _LONGEST_TEXT or not _DURATION.fullmatch(text):
        raise ValueError("is not a duration such as 90s, 10m or 1h30m")
    nanos = sum(Fraction(number) * _NANOSECONDS[unit] for number, unit in _PART.findall(text))
    if nanos and text.startswith("-"):
        raise ValueError("is negative")
    if nanos > _LONGEST:
        raise ValueError("is longer than 292 years")
    return math.ceil(Fraction(nanos, 10**9))
