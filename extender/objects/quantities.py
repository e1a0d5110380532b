"""Kubernetes quantities, such as 500m, 1.5Gi or 1e3.

Like Kubernetes, we keep nine decimal places while adding, and round up once at the end.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeAlias

from msgspec import Raw

from extender.core.api.records import MAX_AMOUNT, Amounts
from extender.objects.problems import Problems, shown
from extender.objects.sharing import shared_part, shared_text
from extender.quantities import divide_up, parse_quantity

Quantities: TypeAlias = dict[str, Raw]
"""As written: a JSON string or number by resource. Raw keeps every digit of a number."""

Nanos: TypeAlias = dict[str, int]
"""Exact amounts by resource, in billionths of a unit."""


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
            (shared_text(resource), round_up(resource, exact))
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


def round_up(resource: str, nanos: int) -> int:
    return min(divide_up(nanos, 10**6 if resource == "cpu" else 10**9), MAX_AMOUNT)
