"""Allowances: how many victims may come from one disruption budget, gang or role."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias


class Allowance(NamedTuple):
    of: Literal["budget", "gang", "role", "pod"]
    name: str


Draws: TypeAlias = Mapping[Allowance, int]
"""The allowances that evicting one pod draws on, with their sizes."""


def overdraws(victims: Iterable[Draws], drawn: Mapping[Allowance, int] = {}) -> bool:
    """Whether these victims would be too many, on top of those that are drawn already."""
    more: Counter[Allowance] = Counter()
    for draws in victims:
        more.update(draws.keys())
        if any(drawn.get(each, 0) + more[each] > size for each, size in draws.items()):
            return True
    return False
