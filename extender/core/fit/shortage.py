"""What pods lack where they do not fit, and who has it: the arithmetic behind a capacity."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from extender.core.api.records import Amounts, Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.rules import takes, ties

Vector: TypeAlias = tuple[int, ...]
"""An amount of each resource."""
InTheWay: TypeAlias = Callable[[Pod], bool]


class Lack:
    """What one node lacks. It is false if that is nothing."""

    def __init__(self, amounts: Counter[str]) -> None:
        self._amounts = +amounts

    @classmethod
    def for_more(cls, shape: Shape, pods: int, free: Free, row: int) -> Self:
        return cls(Counter({name: n * pods - int(free[name][row]) for name, n in takes(shape)}))

    @classmethod
    def of_those_in(cls, shapes: Iterable[Shape], free: Free, row: int) -> Self:
        """For pods that are in the view already."""
        names = {name for shape in shapes for name, _ in takes(shape)}
        return cls(Counter({name: -int(free[name][row]) for name in names}))

    def __bool__(self) -> bool:
        return bool(self._amounts)

    def without(self, pods: Iterable[Pod]) -> Self:
        left = self._amounts.copy()
        for pod in pods:
            left.subtract(dict(takes(pod.shape)))
        return type(self)(left)

    def is_eased_by(self, pod: Pod) -> bool:
        return any(name in self._amounts for name, _ in takes(pod.shape))

    def relief(self, pod: Pod) -> int:
        """How much of it the pod's leaving makes up for, in thousandths of each resource."""
        lacks = self._amounts
        return sum(min(n, lacks[r]) * 1000 // lacks[r] for r, n in takes(pod.shape) if r in lacks)


def remainder(amounts: Amounts, shapes: Iterable[Shape]) -> Amounts:
    """What is left of `amounts` once pods of these shapes have had their part."""
    if not amounts:
        return ()
    left = Counter(dict(amounts))
    for shape, count in Counter(shapes).items():
        left.subtract({resource: amount * count for resource, amount in takes(shape)})
    return tuple(sorted((+left).items()))


def part_taken(shape: Shape, of: Iterable[str]) -> Amounts:
    """What the pod takes of these resources."""
    return tuple((resource, amount) for resource, amount in takes(shape) if resource in of)


def still_taken(shape: Shape, pods: Column, free: Free) -> NDArray[np.float64]:
    """On each node, the part of the room for this many pods that is not free: 0 if none."""
    parts = [1 - free[resource] / (pods * float(amount)) for resource, amount in takes(shape)]
    most: NDArray[np.float64] = np.max(parts, axis=0, initial=0)
    return most


def contested(
    wanted: Iterable[tuple[Shape, Column]], anywhere: Amounts, free: Free
) -> Iterator[tuple[int, InTheWay]]:
    """Each node that lacks something for so many pods of each shape, and who there takes it.

    `anywhere` is wanted on no node in particular, so every node is asked for it.
    """
    total: dict[str, NDArray[np.float64]] = {}
    pooled: set[str] = set()
    for shape, pods in wanted:
        pooled.update(free.shared_pools(shape), free.surpluses(shape))
        for name, amount in takes(shape):
            total[name] = total.get(name, 0) + pods.astype(np.float64) * amount
    scarce = {name: (each > 0) & (each > free[name]) for name, each in total.items()}
    kept_free = (name for each in free.unused for name in each.amounts if name in total)
    for name in chain(kept_free, dict(anywhere)):
        scarce[name] = free.nodes.everywhere()
    scarce.update((name, free.used(name) > 0) for name in pooled)
    takes_any = cache(_takes_any)
    for row in np.flatnonzero(np.any(list(scarce.values()), axis=0)).tolist():
        yield row, takes_any(frozenset(name for name, nodes in scarce.items() if nodes[row]))


def far_blockers(shape: Shape, free: Free, rows: Column | None = None) -> list[Pod]:
    """Bound pods that may keep such a pod off a node, or off one of these, wherever they run."""
    nodes, blockers = free.nodes, list[Pod]()
    for tie in ties(shape):
        pods = () if tie.query.is_wanted else free.present.neighbours.pods(tie.query)
        if pods and rows is not None:
            near = nodes.sharing_a_domain(tie.key, np.isin(np.arange(len(nodes)), rows))
            names = set(nodes.names_at(np.flatnonzero(near)))
            pods = [pod for pod in pods if pod.node in names]
        blockers += pods
    return blockers


def wanted_near(shape: Shape, free: Free) -> list[Pod]:
    """The bound pods that such a pod has an affinity to."""
    wishes = (tie.query for tie in ties(shape) if tie.query.is_wanted)
    return [pod for query in wishes for pod in free.present.neighbours.pods(query)]


def least_to_gain(shape: Shape, count: int, free: Free, usable: Mask) -> Amounts:
    """What `count` more pods lack on the usable nodes that come nearest to taking them."""
    rows = np.flatnonzero(usable)
    if not len(rows):
        return ()
    amounts = takes(shape)
    if pools := free.shared_pools(shape):
        spent = {name for name in pools if not (free.left(name)[rows] > 0).any()}
        if spent:
            return tuple((name, amount * count) for name, amount in part_taken(shape, spent))
    if free.space(shape)[rows].any():  # The room is there, but it must stay free.
        return free.lacking(usable, tuple((name, amount * count) for name, amount in amounts))
    left = np.array([np.maximum(free[name][rows], 0) / amount for name, amount in amounts])
    # A node that lacks a device altogether is no nearer for having idle cpu.
    too_small = np.array([free.size(name)[rows] < amount for name, amount in amounts]).sum(axis=0)
    nearest = rows[np.lexsort((np.maximum(1 - left, 0).sum(axis=0), too_small))][:count]
    each = np.full(len(nearest), count // len(nearest))
    each[: count % len(nearest)] += 1
    gaps = {
        name: np.maximum(each * float(amount) - np.maximum(free[name][nearest], 0), 0).sum()
        for name, amount in amounts
    }
    # Many members on few nodes lack everything; name only what stops the very next one.
    return tuple(
        (name, int(gaps[name])) for name, amount in amounts if (free[name][nearest] < amount).any()
    )


def as_vectors(
    shapes: Sequence[Shape], free: Free, rows: Column
) -> tuple[tuple[Vector, ...], Column]:
    """What each shape takes and what each of the rows has left, over the same resources."""
    wants = [dict(takes(shape)) for shape in shapes]
    resources = sorted({resource for want in wants for resource in want})
    vectors = tuple(tuple(want.get(resource, 0) for resource in resources) for want in wants)
    return vectors, np.array([free[resource][rows] for resource in resources]).T


def _takes_any(resources: frozenset[str]) -> InTheWay:
    by_shape = cache(lambda shape: bool(part_taken(shape, resources)))
    return lambda pod: by_shape(pod.shape)
