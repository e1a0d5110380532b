"""The text of a Kubernetes quantity, such as 500m, 1.5Gi or 1e3."""

import re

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
    nanos: int = digits * 10**shift if shift >= 0 else divide_up(digits, 10**-shift)
    return nanos


def divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
