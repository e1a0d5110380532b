"""A gang of hundreds of slightly different members, as a gang of a few kinds.

It fits if it does with its requests rounded up, and only if it does with them rounded down.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from extender.core.fit.ledger import Column
from extender.core.fit.rules import is_device
from extender.core.placement.demand import Demand, Layout, Part, PodSet

_MANY, _FEW = 24, 8
_RATIOS = (1.1, 1.3, 2.0, 16.0)
"""Amounts that are within such a factor may be rounded together. Devices never are."""


class Rounded(NamedTuple):
    exact: Demand
    up: Demand
    down: Demand
    merged: list[list[int]]
    """For each pod set of those two, the positions of the exact ones."""

    @property
    def takes_all(self) -> bool:
        """If not, rounding could change which members are chosen."""
        return self.exact.takes_all

    def refine(self, layout: Layout) -> Layout:
        by_position: dict[int, Column] = {}
        for positions, rows in zip(self.merged, layout, strict=True):
            ends = np.cumsum([self.exact.pod_sets[each].count for each in positions])
            by_position.update(zip(positions, np.split(rows, ends[:-1]), strict=True))
        return [by_position[each] for each in sorted(by_position)]


def of(demand: Demand) -> Rounded | None:
    return _rounded(demand) if len(demand.pod_sets) > _MANY else None


def up(demand: Demand) -> Demand:
    rounded = of(demand)
    return rounded.up if rounded else demand


@lru_cache(16)
def _rounded(demand: Demand) -> Rounded | None:
    if demand.has_ties or demand.is_divided:
        return None
    parts = {
        index: number for number, part in enumerate(demand.root.walk()) for index in part.pod_sets
    }
    families: dict[object, list[int]] = {}
    for index, each in enumerate(demand.pod_sets):
        shape = each.shape
        exact = tuple((name, is_device(name) and amount) for name, amount in shape.requests)
        rest = shape.ports, shape.constraints, shape.unjudged, shape.resolved, shape.situation
        families.setdefault((parts[index], each.ruled_out, exact, rest), []).append(index)
    for ratio in _RATIOS:
        merged = sorted(
            each for family in families.values() for each in _split(demand, family, ratio)
        )
        if len(merged) <= _FEW:
            break
    if 2 * len(merged) > len(demand.pod_sets):
        return None
    return Rounded(demand, _merge(demand, merged, max), _merge(demand, merged, min), merged)


def _split(demand: Demand, family: list[int], ratio: float) -> Iterable[list[int]]:
    near: dict[tuple[int, ...], list[int]] = {}
    for index in family:
        steps = tuple(
            int(log(amount, ratio)) for _, amount in demand.pod_sets[index].shape.requests
        )
        near.setdefault(steps, []).append(index)
    return near.values()


def _merge(demand: Demand, merged: list[list[int]], pick: Callable[[Iterable[int]], int]) -> Demand:
    def pod_set(positions: list[int]) -> PodSet:
        like = [demand.pod_sets[each] for each in positions]
        columns = zip(*(each.shape.requests for each in like), strict=True)
        requests = tuple((column[0][0], pick(n for _, n in column)) for column in columns)
        shape = replace(like[0].shape, requests=requests)
        return replace(like[0], shape=shape, count=sum(each.count for each in like))

    def part(old: Part) -> Part:
        positions = tuple(new for new, each in enumerate(merged) if each[0] in old.pod_sets)
        return replace(old, pod_sets=positions, children=tuple(map(part, old.children)))

    return replace(demand, pod_sets=tuple(map(pod_set, merged)), root=part(demand.root))
