"""What Kubernetes adds to CEL. An exception here is a CEL error, which `||` and `&&` may absorb.

The library has no types of one's own, so a quantity or a version travels as bytes: a letter for its
kind, then a canonical text. No expression that we accept can make other bytes. The library would
compare and measure them as bytes, so we stand in for those operators.
"""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from extender.quantities import parse_quantity

_QUANTITY, _VERSION = b"q", b"v"
_MOST_NANOS = (2**63 - 1) * 10**9
_NUMBER = r"(?:0|[1-9][0-9]{0,17})"
_LABEL = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABEL}(?:\.{_LABEL})*)?)"
    r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
_LONGEST_VERSION = 64
"""As for an attribute."""


def quantity(text: str) -> bytes:
    if text != text.strip():
        raise ValueError("not a quantity")
    return of_nanos(parse_quantity(text))


def of_nanos(nanos: int) -> bytes:
    if nanos > _MOST_NANOS:
        raise ValueError("Kubernetes caps such a quantity or not, depending on its suffix")
    return _QUANTITY + b"%d" % nanos


def semver(text: str) -> bytes:
    """Without the build, which has no part in comparisons."""
    if len(text) > _LONGEST_VERSION or not (match := _SEMVER.fullmatch(text)):
        raise ValueError("not a semantic version")
    return _VERSION + match[1].encode()


def _kind(value: object) -> object:
    return bytes(value[:1]) if isinstance(value, bytes | bytearray) else type(value)


def _rank(value: bytes) -> tuple[object, ...]:
    if _kind(value) == _QUANTITY:
        return (int(value[1:]),)
    release, _, labels = value[1:].partition(b"-")
    # A release follows its pre-releases, among which numbers come before words.
    ranks = [(0, int(each)) if each.isdigit() else (1, each) for each in labels.split(b".")]
    return *map(int, release.split(b".")), not labels, ranks


def _compare(left: bytes, right: bytes) -> int:
    if _kind(left) != _kind(right):
        raise TypeError("not two quantities or two versions")
    first, second = _rank(left), _rank(right)
    return (first > second) - (first < second)


def _part(index: int, version: bytes) -> object:
    if _kind(version) != _VERSION:
        raise TypeError("not a version")
    return _rank(version)[index]


def _equal(left: object, right: object) -> bool:
    kinds = {_kind(left), _kind(right)}
    if len(kinds) > 1 and kinds & {_QUANTITY, _VERSION}:
        raise TypeError("a quantity or a version compares only with its like")
    return len(kinds) == 1 and left == right


def _domain(domains: Mapping[str, object], name: str) -> object:
    return domains.get(name, {})


class Function(NamedTuple):
    call: Callable[..., object]
    signatures: Sequence[tuple[type, ...]]
    """Each begins with the receiver. The library makes any other call an error."""
    is_method: bool = False


_ONE, _TWO = [(bytes,)], [(bytes, bytes)]
_ANY_TWO = list(product((bool, int, str, bytes), repeat=2))
_ORDERED = [(bool, bool), (int, int), (str, str)]

ADDED = {
    "quantity": Function(quantity, [(str,)]),
    "semver": Function(semver, [(str,)]),
    "compareTo": Function(_compare, _TWO, is_method=True),
    "isGreaterThan": Function(lambda left, right: _compare(left, right) > 0, _TWO, is_method=True),
    "isLessThan": Function(lambda left, right: _compare(left, right) < 0, _TWO, is_method=True),
    "major": Function(partial(_part, 0), _ONE, is_method=True),
    "minor": Function(partial(_part, 1), _ONE, is_method=True),
    "patch": Function(partial(_part, 2), _ONE, is_method=True),
}

COMPARISONS = {
    "_==_": "_eq_",
    "_!=_": "_ne_",
    "_<_": "_lt",
    "_<=_": "_le_",
    "_>_": "_gt",
    "_>=_": "_ge_",
}
"""The name of each one's stand-in. It overwrites the operator's, so it is just as long."""
DOMAIN, LENGTH, LENGTH_METHOD = "_at_", "_len", "len_"
"""The stand-ins for `_[_]` on a map of domains, and for `size` on a single value."""

FUNCTIONS = {
    **ADDED,
    "_eq_": Function(_equal, _ANY_TWO),
    "_ne_": Function(lambda left, right: not _equal(left, right), _ANY_TWO),
    "_lt": Function(operator.lt, _ORDERED),
    "_le_": Function(operator.le, _ORDERED),
    "_gt": Function(operator.gt, _ORDERED),
    "_ge_": Function(operator.ge, _ORDERED),
    DOMAIN: Function(_domain, [(dict, str)]),
    LENGTH: Function(len, [(str,)]),
    LENGTH_METHOD: Function(len, [(str,)], is_method=True),
}
