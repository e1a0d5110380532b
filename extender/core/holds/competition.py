"""Which waiting gangs compete: those that could use some of the same nodes."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import numpy as np

from extender.core.api.records import Shape
from extender.core.fit.rules import is_device, takes
from extender.core.placement import rounding
from extender.core.placement.demand import Demand
from extender.core.queues.queue import Entry
from extender.core.state.state import State


def compete(state: State, one: Entry, other: Entry) -> bool:
    if one.demand is other.demand:
        return True
    mine, theirs = _main_shapes(one.demand), _main_shapes(other.demand)
    return mine == theirs or bool(_usable(state, mine) & _usable(state, theirs))


def ahead_of(state: State, entry: Entry, reach: int | None = None) -> Iterator[Entry]:
    """The gangs before it that compete with it, the nearest first, within so many places."""
    before = islice(state.queue.before(entry), reach)
    return (each for each in before if each.pod_of is None and compete(state, entry, each))


def _usable(state: State, shapes: tuple[Shape, ...]) -> int:
    """A bit for each node that could take one of them, were nobody there."""

    def work_out() -> int:
        empty = state.room.empty()
        mask = np.logical_or.reduce([empty.capacity(each) > 0 for each in shapes])
        return int.from_bytes(np.packbits(mask).tobytes())

    return state.worked_out(("usable", shapes), work_out)


@lru_cache(4096)
def _main_shapes(demand: Demand) -> tuple[Shape, ...]:
    """A launcher beside members that ask for devices is left out."""
    shapes = tuple(dict.fromkeys(each.shape for each in rounding.up(demand).pod_sets))
    return tuple(each for each in shapes if any(is_device(n) for n, _ in takes(each))) or shapes
