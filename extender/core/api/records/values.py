"""What all records are made of."""

from collections.abc import Hashable, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

Labels: TypeAlias = Mapping[str, str]

Amounts: TypeAlias = tuple[tuple[str, int], ...]
"""Resource and amount, sorted by resource, zeros left out. cpu is in millicores."""

Address: TypeAlias = tuple[str, Hashable]
"""A record's namespace, "" if it has none, and what tells it from others of its kind there."""

MAX_AMOUNT = 2**52
"""Larger amounts are cut to this, so that the sum on one node stays within an int64."""


class Value(Struct, frozen=True, gc=False, omit_defaults=True):
    """Immutable and free of cycles, so the garbage collector need not visit it."""


class Requirement(Value, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()


class Term(Value, frozen=True):
    """One term of a required node affinity: all of it must hold. An empty term matches no node."""

    labels: tuple[Requirement, ...] = ()
    fields: tuple[Requirement, ...] = ()
