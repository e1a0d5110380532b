"""A selector as a program of cel-expr-python, which parses and runs it."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from extender.core.api.records import Device
from extender.core.cache.claims.cel import functions
from extender.core.cache.claims.cel.review import Review
from extender.core.cache.claims.cel.syntax import root_of

if TYPE_CHECKING:
    from cel_expr_python.cel import Env

MOST_BYTES = 10 * 1024
"""The API server's own limit."""

_Texts: TypeAlias = tuple[tuple[str, str], ...]
Facts: TypeAlias = tuple[tuple[tuple[str, object, type], ...], _Texts, _Texts, bool]
"""What a program can read of a device: attributes, versions, capacities, whether it is shareable.

An attribute comes with its type because True and 1 are the same key to a cache.
"""


class Program:
    def __init__(self, expression: str, driver: str) -> None:
        """Raises a RuntimeError for what is not CEL, and a ValueError for what we do not accept."""
        if len(expression.encode()) > MOST_BYTES:
            raise ValueError("too long")
        # The API server has checked the types, with declarations that the library lacks.
        saved = bytearray(_environment().compile(expression, disable_check=True).serialize())
        review = Review(root_of(saved), driver)
        self._driver = driver
        self._attributes = review.names("attributes")
        self._capacities = review.names("capacity")
        self._compiled = _environment().deserialize(bytes(saved))

    def facts_of(self, device: Device) -> Facts:
        names = self._attributes
        attributes = [(n, v, type(v)) for n, v in device.attributes if names is None or n in names]
        versions = _only(names, device.versions)
        capacities = _only(self._capacities, device.capacities)
        return tuple(attributes), versions, capacities, device.is_shareable

    def run(self, facts: Facts) -> object:
        """An error in the evaluation is returned as text."""
        attributes, versions, capacities, is_shareable = facts
        values = {name: value for name, value, _ in attributes}
        if any(isinstance(each, str) and "\0" in each for each in values.values()):
            raise ValueError("the library would cut the string at its NUL")
        values |= {name: functions.semver(text) for name, text in versions}
        amounts = {name: functions.of_nanos(int(text)) for name, text in capacities}
        device = {
            "driver": self._driver,
            "attributes": _by_domain(values),
            "capacity": _by_domain(amounts),
            "allowMultipleAllocations": is_shareable,
        }
        return self._compiled.eval(data={"device": device}).value()


def _only(names: frozenset[str] | None, texts: _Texts) -> _Texts:
    if names is None:
        return texts
    return tuple([each for each in texts if each[0] in names]) if names else ()


def _by_domain(values: Mapping[str, object]) -> dict[str, dict[str, object]]:
    domains: dict[str, dict[str, object]] = {}
    for full_name, value in values.items():
        domain, _, name = full_name.partition("/")
        domains.setdefault(domain, {})[name] = value
    return domains


@cache
def _environment() -> "Env":
    # Imported here so that a cluster without device classes never loads it.
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_strings

    types: dict[type, cel.Type] = {
        bool: cel.Type.BOOL,
        int: cel.Type.INT,
        str: cel.Type.STRING,
        bytes: cel.Type.BYTES,
        dict: cel.Type.MAP,
    }
    declared = []
    for name, (call, signatures, is_method) in functions.FUNCTIONS.items():
        overloads = [
            cel.Overload(f"{name}{index}", cel.Type.DYN, [types[t] for t in each], is_method, call)
            for index, each in enumerate(signatures)
        ]
        declared.append(cel.FunctionDecl(name, overloads))
    return cel.NewEnv(
        variables={"device": cel.Type.DYN},
        extensions=[ext_bindings.ExtBindings(), ext_strings.ExtStrings()],
        functions=declared,
    )
