"""What pods lack where they do not fit, and who has it: the arithmetic behind a capacity."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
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

    def __init__(self, amounts: Mapping[str, int]) -> None:
        self._amounts = {name: amount for name, amount in amounts.items() if amount > 0}

    @classmethod
    def for_more(cls, shape: Shape, pods: int, free: Free, row: int) -> Self:
        return cls({name: n * pods - free[name].item(row) for name, n in takes(shape)})

    @classmethod
    def of_those_in(cls, shapes: Iterable[Shape], free: Free, row: int) -> Self:
        """For pods that are in the view already."""
        return cls({name: -free[name].item(row) for shape in shapes for name, _ in takes(shape)})

    def __bool__(self) -> bool:
        return bool(self._amounts)

    def without(self, pods: Iterable[Pod]) -> Self:
        left = self._amounts.copy()
        for pod in pods:
            for name, amount in takes(pod.shape):
                if name in left:
                    left[name] -= amount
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
    left.subtract(dict(total_taken(shapes)))
    return tuple(sorted((+left).items()))


def total_taken(shapes: Iterable[Shape]) -> Amounts:
    total: Counter[str] = Counter()
    for shape, count in Counter(shapes).items():
        total.update({resource: amount * count for resource, amount in takes(shape)})
    return tuple(sorted(total.items()))


def part_taken(shape: Shape, of: Iterable[str]) -> Amounts:
    """What the pod takes of these resources."""
    return tuple((resource, amount) for resource, amount in takes(shape) if resource in of)


def still_taken(shape: Shape, pods: Column, free: Free) -> NDArray[np.float64]:
    """On each node, the part of the room for this many pods that is not free: 0 if none."""
    parts = [1 - free[resource] / (pods * float(amount)) for resource, amount in takes(shape)]
    most: NDArray[np.float64] = np.max(parts, axis=0, initial=0)
    return most


class Contested:
    """The nodes that lack something for so many pods of each shape, and who there takes it."""

    def __init__(
        self, wanted: Iterable[tuple[Shape, Column]], anywhere: Amounts, in_all: Amounts, free: Free
    ) -> None:
        """`anywhere` is wanted on no node in particular, so every node is asked for it."""
        most = dict(in_all)
        total: dict[str, NDArray[np.float64]] = {}
        pooled: set[str] = set()
        for shape, pods in wanted:
            pooled.update(free.shared_pools(shape), free.surpluses(shape))
            for name, amount in takes(shape):
                total[name] = total.get(name, 0) + pods * float(amount)
        self.scarce = {name: (each > 0) & (each > free[name]) for name, each in total.items()}
        """By resource, where."""
        self.wanted = total
        kept_free = (name for each in free.unused for name in each.amounts if name in total)
        capped = (c.resource for c, left in free.caps or () if left < most.get(c.resource, 0))
        for name in chain(kept_free, capped, dict(anywhere)):
            self.scarce[name] = free.nodes.everywhere()
        self.scarce.update((name, free.used(name) > 0) for name in pooled)
        self.nodes: Mask = np.logical_or.reduce(list(self.scarce.values()))
        self._tests: dict[frozenset[str], InTheWay] = {}

    def in_the_way(self, row: int) -> InTheWay:
        names = frozenset(name for name, nodes in self.scarce.items() if nodes[row])
        if names not in self._tests:
            self._tests[names] = _takes_any(names)
        return self._tests[names]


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
    rows = usable.nonzero()[0]
    if not len(rows):
        return ()
    amounts = takes(shape)
    if pools := free.shared_pools(shape):
        spent = {name for name in pools if not (free.left(name)[rows] > 0).any()}
        if spent:
            return tuple((name, amount * count) for name, amount in part_taken(shape, spent))
    if free.space(shape)[rows].any():  # The room is there, but it must stay free.
        return free.lacking(usable, tuple((name, amount * count) for name, amount in amounts))
    free.meter.spend_on_columns(60, len(rows))
    wants = np.array([[amount] for _, amount in amounts], np.float64)
    left = np.maximum(np.array([free[name] for name, _ in amounts])[:, rows], 0)
    # A node that lacks a device altogether is no nearer for having idle cpu.
    too_small = (np.array([free.size(name) for name, _ in amounts])[:, rows] < wants).sum(axis=0)
    left = left[:, np.lexsort((np.maximum(1 - left / wants, 0).sum(axis=0), too_small))[:count]]
    each = np.full(left.shape[1], count // left.shape[1])
    each[: count % len(each)] += 1
    gaps = np.maximum(each * wants - left, 0).sum(axis=1).tolist()
    # Many members on few nodes lack everything; name only what stops the very next one.
    stops = (left < wants).any(axis=1).tolist()
    return tuple((name, int(gaps[i])) for i, (name, _) in enumerate(amounts) if stops[i])


def as_vectors(
    shapes: Sequence[Shape], free: Free, rows: Column
) -> tuple[tuple[Vector, ...], Column]:
    """What each shape takes and what each of the rows has left, over the same resources."""
    wants = [dict(takes(shape)) for shape in shapes]
    resources = sorted({resource for want in wants for resource in want})
    vectors = tuple(tuple(want.get(resource, 0) for resource in resources) for want in wants)
    return vectors, np.array([free[resource][rows] for resource in resources]).T


def _takes_any(resources: frozenset[str]) -> InTheWay:
    known: dict[Shape, bool] = {}

    def in_the_way(pod: Pod) -> bool:
        if (takes_any := known.get(pod.shape)) is None:
            takes_any = known[pod.shape] = bool(part_taken(pod.shape, resources))
        return takes_any

    return in_the_way
