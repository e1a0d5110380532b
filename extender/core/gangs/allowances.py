"""Allowances: how much victims may take from one disruption budget, gang, role or guarantee."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from extender.core.api.records import Value


class Allowance(Value, frozen=True):
    of: Literal["budget", "gang", "role", "pod", "guarantee"]
    name: str


class Draw(NamedTuple):
    size: int
    """Of the allowance."""
    amount: int = 1


Draws: TypeAlias = Mapping[Allowance, Draw]
"""The allowances that evicting one pod draws on."""


def overdraws(victims: Iterable[Draws], drawn: Mapping[Allowance, int] = {}) -> bool:
    """Whether these victims would be too many, on top of those that are drawn already."""
    more: dict[Allowance, int] = {}
    for draws in victims:
        for each, (size, amount) in draws.items():
            more[each] = more.get(each, 0) + amount
            if drawn.get(each, 0) + more[each] > size:
                return True
    return False
