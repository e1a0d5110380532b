"""One walk over a selector before it runs: is it accepted, and what can it read?

The library has no limit on cost and cannot be interrupted. So we accept only forms that mean the
same to it as to Kubernetes and whose cost we can bound, and raise a ValueError for any other.
The walk also points some calls at their stand-ins in `functions`.
"""

import re
from collections.abc import Mapping
from math import prod
from typing import NamedTuple, TypeAlias

from extender.core.cache.claims.cel import functions, syntax
from extender.core.cache.claims.cel.syntax import Message

MOST_STEPS = 2000
"""For one device. A step is about what the library takes for one node of the tree."""
MOST_DEPTH = 48
LONGEST_STRING = 256
_PYTHON_STEPS = 15
"""A call from the library into Python."""
_PATTERN_STEPS = 40
"""Compiling the smallest pattern, which the library does at each call."""
_FOLDING_STEPS = 8
"""A character of a pattern that ignores case, which splits a class into many ranges."""
_MOST_ENTRIES = 32
"""Of a device's attributes and capacities."""

_OPERATORS = {
    "_&&_",
    "_||_",
    "!_",
    "_?_:_",
    "@not_strictly_false",
    "-_",
    "_-_",
    "_*_",
    "_/_",
    "_%_",
}
_OF_STRINGS = {"contains", "endsWith", "lowerAscii", "startsWith", "upperAscii"}
_IGNORES_CASE = re.compile(r"\(\?[a-zA-Z]*i")
_REPEAT = re.compile(r"\{(?:[0-9]+,)?([0-9]+),?\}")


class _Value(NamedTuple):
    """A number, boolean, string, quantity or version."""

    is_number: bool = False
    """It is written as one."""
    text: str | None = None
    """If it is a string that is known already."""


class _List(NamedTuple):
    length: int


class _Device(NamedTuple):
    pass


class _Domains(NamedTuple):
    field: str
    """`attributes` or `capacity`."""


class _Domain(NamedTuple):
    field: str
    name: str | None


_Shape: TypeAlias = _Value | _List | _Device | _Domains | _Domain
_Scope: TypeAlias = Mapping[str, _Shape]


class Review:
    def __init__(self, root: Message, driver: str) -> None:
        self._driver = driver
        self._reads: dict[str, set[str | None]] = {"attributes": set(), "capacity": set()}
        """Full names, and None where we cannot tell."""
        self._steps = 0
        self._depth = 0
        self._times = 1
        """How often the loops around the current node may run it."""
        _values(self._walk(root, {"device": _Device()}))

    def names(self, field: str) -> frozenset[str] | None:
        """The full names that it can read in `attributes` or `capacity`; None for any."""
        reads = self._reads[field]
        return None if None in reads else frozenset(filter(None, reads))

    def _spend(self, steps: int) -> None:
        self._steps += steps * self._times
        if self._steps > MOST_STEPS or self._depth > MOST_DEPTH:
            raise ValueError("too costly")

    def _read(self, domain: _Domain, name: str | None = None) -> None:
        is_known = domain.name is not None and name is not None
        self._reads[domain.field].add(f"{domain.name}/{name}" if is_known else None)

    def _walk(self, node: Message, scope: _Scope) -> _Shape:
        self._depth += 1
        self._spend(1)
        shape: _Shape
        if syntax.CONSTANT in node:
            shape = _constant(node[syntax.CONSTANT])
        elif syntax.IDENTIFIER in node and (name := node[syntax.IDENTIFIER].text(1)) in scope:
            shape = scope[name]
        elif syntax.SELECT in node:
            select = node[syntax.SELECT]
            shape = self._select(self._walk(select[1], scope), select.text(2), is_has=3 in select)
        elif syntax.CALL in node:
            call = node[syntax.CALL]
            operands = [*call.each(1), *call.each(3)]
            shape = self._call(call, [self._walk(each, scope) for each in operands])
        elif syntax.LIST in node:
            # Lists of lists could double in size with each `cel.bind`.
            items = [self._walk(each, scope) for each in node[syntax.LIST].each(1)]
            _values(*items)
            shape = _List(len(items))
        elif syntax.COMPREHENSION in node:
            shape = self._comprehension(node[syntax.COMPREHENSION], scope)
        else:
            raise ValueError("an unknown name, or a map")
        self._depth -= 1
        return shape

    def _select(self, operand: _Shape, name: str, is_has: bool) -> _Shape:
        match operand, name:
            case _Domain() as domain, _:
                self._read(domain, name)
                return _Value()
            case _Device(), "driver" if not is_has:
                return _Value(text=self._driver)
            case _Device(), "allowMultipleAllocations" if not is_has:
                return _Value()
            case _Device(), "attributes" | "capacity" if not is_has:
                return _Domains(name)
        raise ValueError("an unknown field")

    def _call(self, call: Message, operands: list[_Shape]) -> _Shape:
        name = call.text(2)
        match name, operands:
            case "_[_]", [_Domains(field), _Value(text=text)]:
                self._stand_in(call, functions.DOMAIN)
                return _Domain(field, text)
            case "_[_]", [_Domain() as domain, _Value(text=text)]:
                self._read(domain, text)
            case "@in", [_Value(text=text), _Domain() as domain]:
                self._read(domain, text)
            case "@in", [_Value(), _Domains(field)]:
                self._reads[field].add(None)
            case "@in", [_Value(), _List(length)]:
                self._spend(length)
            case ("_[_]", [_List(), _Value()]) | ("size", [_List()]):
                pass
            case "size", [_Domain() as domain]:
                self._read(domain)
            case "size", [_Value()]:
                self._stand_in(call, functions.LENGTH_METHOD if 1 in call else functions.LENGTH)
            case "matches", [_Value(), _Value(text=str(pattern))]:
                self._spend(_pattern_steps(pattern))
            case "_+_", [_Value() as left, _Value() as right] if left.is_number or right.is_number:
                # Joining strings would lift the bound on their length.
                pass
            case _:
                _values(*operands)
                if name in functions.COMPARISONS:
                    self._stand_in(call, functions.COMPARISONS[name])
                elif name in functions.ADDED:
                    self._spend(_PYTHON_STEPS)
                elif name not in _OPERATORS and name not in _OF_STRINGS:
                    raise ValueError("an unknown function")
        return _Value()

    def _stand_in(self, call: Message, name: str) -> None:
        call.overwrite(2, name)
        self._spend(_PYTHON_STEPS)

    def _comprehension(self, loop: Message, scope: _Scope) -> _Shape:
        """`all`, `exists`, `exists_one`, and `cel.bind`, which is a loop over nothing."""
        item, items, total, start = loop.text(1), loop[2], loop.text(3), loop[4]
        condition, step, result = loop[5], loop[6], loop[7]
        first = self._walk(start, scope)
        match self._walk(items, scope):
            case _List(0):
                return self._walk(result, {**scope, total: first})
            case _List(length):
                rounds = length
            case _Domain() as domain:
                self._read(domain)
                rounds = _MOST_ENTRIES
            case _:
                raise ValueError("a loop of unknown length")
        # `map` and `filter` build lists, whose order would depend on that of a hash table.
        _values(first)
        scope = {**scope, total: _Value()}
        self._times *= rounds
        _values(*[self._walk(each, {**scope, item: _Value()}) for each in (condition, step)])
        self._times //= rounds
        return self._walk(result, scope)


def _constant(constant: Message) -> _Value:
    if syntax.STRING in constant:
        if len(text := constant.text(syntax.STRING)) > LONGEST_STRING:
            raise ValueError("a long string")
        return _Value(text=text)
    if syntax.INT in constant or syntax.BOOL in constant:
        return _Value(is_number=syntax.INT in constant)
    raise ValueError("a type that no attribute has")


def _values(*shapes: _Shape) -> None:
    if not all(isinstance(each, _Value) for each in shapes):
        raise ValueError("a list or map where we follow only single values")


def _pattern_steps(pattern: str) -> int:
    """RE2 matches in linear time, but it compiles a copy for each round of a counted repeat."""
    if re.search(r"\\[pPCQ]", pattern):
        # A Unicode class is slow to compile, Go has no \C, and \Q\E can join two repeats.
        raise ValueError("an escape that we do not accept")
    repeats = [1, *(int(each) or 1 for each in _REPEAT.findall(pattern))]
    # Without a group, no repeat is inside another.
    size = len(pattern) * (prod(repeats) if "(" in pattern else max(repeats))
    return _PATTERN_STEPS + size * (_FOLDING_STEPS if _IGNORES_CASE.search(pattern) else 1)
