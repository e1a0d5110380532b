"""Kubernetes quantities, such as 500m, 1.5Gi or 1e3.

Like Kubernetes, we keep nine decimal places while adding, and round up once at the end.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeAlias

from msgspec import Raw

from extender.core.api.records import MAX_AMOUNT, Amounts
from extender.objects.problems import Problems, shown
from extender.objects.sharing import shared_part, shared_text

Quantities: TypeAlias = dict[str, Raw]
"""As written: a JSON string or number by resource. Raw keeps every digit of a number."""

Nanos: TypeAlias = dict[str, int]
"""Exact amounts by resource, in billionths of a unit."""

_QUANTITY = re.compile(
    r"(?P<sign>[+-]?)(?=\.?[0-9])(?P<whole>[0-9]*)(?:\.(?P<fraction>[0-9]*))?"
    r"(?:(?P<binary>[KMGTPE])i|(?P<decimal>[numkMGTPE])|[eE](?P<exponent>[+-]?[0-9]+))?"
)
_POWERS_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_POWERS_OF_TWO = {"K": 10, "M": 20, "G": 30, "T": 40, "P": 50, "E": 60}

# Exact arithmetic on 1e999999999 would take minutes.
_MOST_DIGITS = 400


def parse_quantity(text: str) -> int:
    """The quantity in billionths, rounded up. A ValueError's text completes "this value ..."."""
    if len(text) > _MOST_DIGITS:
        raise ValueError("is too long for a quantity")
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        raise ValueError("is not a quantity")
    exponent = int(match["exponent"] or _POWERS_OF_TEN.get(match["decimal"], 0))
    if abs(exponent) > _MOST_DIGITS:
        raise ValueError("has an exponent that is out of range")
    fraction = match["fraction"] or ""
    digits = int(match["whole"] + fraction) << _POWERS_OF_TWO.get(match["binary"], 0)
    if digits and match["sign"] == "-":
        raise ValueError("is negative")
    shift = exponent + 9 - len(fraction)
    nanos: int = digits * 10**shift if shift >= 0 else _divide_up(digits, 10**-shift)
    return nanos


def read_quantities(quantities: Mapping[str, Raw], what: str, problems: Problems) -> Nanos:
    """The readable ones. `what` follows the resource in a problem: "cpu request ..."."""
    nanos = {}
    for resource, raw in quantities.items():
        try:
            nanos[resource] = _parse_json(bytes(raw))
        except ValueError as error:
            problems.append(f"{resource} {what} {shown(raw)} {error}")
    return nanos


def to_amounts(nanos: Nanos) -> Amounts:
    return shared_part(
        tuple(
            (shared_text(resource), _round_up(resource, exact))
            for resource, exact in sorted(nanos.items())
            if exact
        )
    )


@lru_cache(1024)
def _parse_json(text: bytes) -> int:
    # As in Go, null is zero and escapes in a string are not undone.
    if text == b"null":
        return 0
    return parse_quantity(text.removeprefix(b'"').removesuffix(b'"').decode(errors="replace"))


def _round_up(resource: str, nanos: int) -> int:
    return min(_divide_up(nanos, 10**6 if resource == "cpu" else 10**9), MAX_AMOUNT)


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
