"""Amounts that differ by node, as those of a request with alternatives do.

A pod takes the least of them like any other amount, and one of a made-up resource. The name of
that says how much more the pod takes, and the stock says on which nodes.
"""

import json
from functools import lru_cache
from typing import NamedTuple, Self

SURPLUS = "surplus "
AMOUNTS_OF = "amounts of "
"""Before such a name: as stock, the surplus on each node."""


class Surplus(NamedTuple):
    resource: str
    by_kind: tuple[tuple[str, int], ...]
    """How much more, on the nodes that have devices of each kind."""

    @property
    def name(self) -> str:
        return SURPLUS + json.dumps(self)

    @classmethod
    @lru_cache(256)
    def named(cls, name: str) -> Self:
        resource, by_kind = json.loads(name.removeprefix(SURPLUS))
        return cls(resource, tuple(map(tuple, by_kind)))
