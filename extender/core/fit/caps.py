"""Caps: the most that one requester may take of a resource, however much room there is.

They come from its queue and that queue's ancestors, on all nodes or on a pool of them. A view
carries them, so that quota and node fit are decided in one step.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from extender.core.api.records import Amounts, Pod, Shape
from extender.core.fit.ledger import Column, Mask, sums_by
from extender.core.fit.presence import Pods, Selection
from extender.core.fit.rules import takes

Taking: TypeAlias = Callable[[str], tuple[Pods, Column]]


class Payer(Protocol):
    """Whose pods count against a cap."""

    @property
    def key(self) -> str: ...

    def includes(self, pod: Pod) -> bool: ...

    def among(self, pods: Pods) -> Mask: ...


class Cap(NamedTuple):
    payer: Payer
    pool: str
    resource: str
    size: int
    nodes: Mask | None = None
    """None for all."""
    terminating: int | None = None
    """What terminating pods take of it; None if they do not count."""


class Caps:
    """Never empty: a view that nothing caps has None."""

    def __init__(self, left: Iterable[tuple[Cap, int]]) -> None:
        # A narrow cap first, or a wide one would be spent on nodes that the narrow one forbids.
        pairs = sorted(left, key=lambda pair: _width(pair[0]))
        self._caps, self._left = [cap for cap, _ in pairs], [amount for _, amount in pairs]

    def __iter__(self) -> Iterator[tuple[Cap, int]]:
        return zip(self._caps, self._left, strict=True)

    @classmethod
    def of(cls, left: Sequence[tuple[Cap, int]]) -> Self | None:
        return cls(left) if left else None

    @property
    def has_pools(self) -> bool:
        return self._caps[0].nodes is not None

    def copy(self) -> Self:
        other = copy(self)
        other._stop_sharing()
        return other

    def allowances(self, shape: Shape) -> Iterator[tuple[Cap, int]]:
        """How many more such pods each cap in their way allows."""
        wanted = dict(at_most(shape))
        for cap, left in self:
            if amount := wanted.get(cap.resource):
                yield cap, max(left, 0) // amount

    def passed_by(self, amounts: Amounts, on: Mask | None = None) -> Iterator[tuple[Cap, int]]:
        """The caps that these amounts would pass wherever on these nodes they were, and by what."""
        wanted = dict(amounts)
        for cap, left in self:
            amount = wanted.get(cap.resource, 0)
            if amount > max(left, 0) and (cap.nodes is None or is_within(on, cap.nodes)):
                yield cap, amount - left

    def charge(self, shape: Shape, rows: Column, times: int) -> None:
        wanted = dict(at_most(shape))
        for index, cap in enumerate(self._caps):
            if amount := wanted.get(cap.resource):
                pods = len(rows) if cap.nodes is None else int(cap.nodes[rows].sum())
                self._left[index] -= amount * pods * times

    def charge_everywhere(self, amounts: Amounts) -> None:
        """For pods whose nodes are not known yet."""
        wanted = dict(amounts)
        self._left = [left - wanted.get(cap.resource, 0) for cap, left in self]

    def charge_within(self, amounts: Amounts, on: Mask | None) -> None:
        """Only to the caps that hold on all of these nodes."""
        wanted = dict(amounts)
        for index, cap in enumerate(self._caps):
            if cap.nodes is None or is_within(on, cap.nodes):
                self._left[index] -= wanted.get(cap.resource, 0)

    def give_back(self, pod: Pod, row: int, times: int) -> None:
        taken = dict(takes(pod.shape))
        for index, cap in enumerate(self._caps):
            counts = cap.resource in taken and not (pod.terminating and cap.terminating is None)
            if counts and (cap.nodes is None or cap.nodes[row]) and cap.payer.includes(pod):
                self._left[index] += taken[cap.resource] * times

    def give_back_terminating(self) -> None:
        self._left = [left + (cap.terminating or 0) for cap, left in self]

    def give_back_all(self, selection: Selection, taking: Taking) -> None:
        """Of pods that are not terminating."""
        for resource in sorted({cap.resource for cap in self._caps}):
            pods, amounts = taking(resource)
            selected = selection.among(pods)
            for index, cap in enumerate(self._caps):
                if cap.resource == resource:
                    counts = selected & cap.payer.among(pods)
                    counts = counts if cap.nodes is None else counts & cap.nodes[pods.rows]
                    self._left[index] += sums_by(counts.astype(np.int64), amounts, 2)[1]

    def _stop_sharing(self) -> None:
        self._left = self._left.copy()


def at_most(shape: Shape) -> Amounts:
    """kube-scheduler chooses among a claim's alternatives, and knows of no cap."""
    if not (shape.resolved and shape.resolved.may_take):
        return takes(shape)
    total = Counter(dict(takes(shape))) + Counter(dict(shape.resolved.may_take))
    return tuple(sorted(total.items()))


def _width(cap: Cap) -> int:
    return 2**31 if cap.nodes is None else int(np.count_nonzero(cap.nodes))


def is_within(nodes: Mask | None, pool: Mask) -> bool:
    return nodes is not None and bool(nodes.any()) and not (nodes & ~pool).any()
