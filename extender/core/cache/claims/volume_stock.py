"""The volumes that wait for a claim, as pools of the nodes that can reach them."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import TypeAlias, TypeVar

import numpy as np

from extender.core.api.records import Term, Volume, VolumeSpec
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.rules.node_affinity import matching
from extender.core.fit.selectors import selects
from extender.core.fit.stock import Pools

Affinity: TypeAlias = tuple[Term, ...] | None
K = TypeVar("K")


def serves(volume: Volume, wanted: VolumeSpec) -> bool:
    offers = volume.offers
    return (
        offers is not None and _covers(offers, wanted) and selects(wanted.selector, volume.labels)
    )


def is_narrower(one: VolumeSpec, other: VolumeSpec) -> bool:
    """Whether every volume that serves one claim would serve the other."""
    return _covers(one, other) and set(other.selector) <= set(one.selector)


def may_compete(one: VolumeSpec, other: VolumeSpec) -> bool:
    """Whether some volumes could serve both, while neither's are all among the other's."""
    if (one.storage_class, one.is_block) != (other.storage_class, other.is_block):
        return False
    values = {each.key: set(each.values) for each in one.selector if each.operator == "In"}
    among = (each for each in other.selector if each.operator == "In" and each.key in values)
    are_apart = any(values[each.key].isdisjoint(each.values) for each in among)
    return not (are_apart or is_narrower(one, other) or is_narrower(other, one))


def _covers(one: VolumeSpec, other: VolumeSpec) -> bool:
    return (
        (one.storage_class, one.is_block) == (other.storage_class, other.is_block)
        and one.attributes_class == other.attributes_class
        and one.size >= other.size
        and set(one.access_modes) >= set(other.access_modes)
    )


class Shelf:
    """The volumes that could serve one kind of claim."""

    def __init__(self, wanted: VolumeSpec, volumes: Iterable[Volume]) -> None:
        self._wanted = wanted
        self._by_label: dict[str, Counter[str | None]] = {}
        """Local or zonal disks, of which there may be one for each of thousands of nodes."""
        self._others: Counter[Affinity] = Counter()
        self.pools = lru_cache(1)(self._pools)
        for each in volumes:
            self.count(each, 1)

    def count(self, volume: Volume, times: int) -> None:
        if serves(volume, self._wanted):
            self.pools.cache_clear()
            if label := _only_label(volume.affinity):
                _tally(self._by_label.setdefault(label[0], Counter()), label[1], times)
            else:
                _tally(self._others, volume.affinity, times)

    def _pools(self, nodes: Nodes, _as_of: int) -> Pools:
        by_label = {key: counts for key, counts in self._by_label.items() if counts}
        if len(by_label) == 1 and not self._others:
            ((key, counts),) = by_label.items()
            domains = nodes.by_label(key)
            sizes = np.fromiter(map(counts.__getitem__, domains.codes), np.int64)
            return Pools(domains.of_row, sizes)
        simple = (
            (nodes.by_label(key).among([value]), count)
            for key, counts in by_label.items()
            for value, count in counts.items()
        )
        others = (
            (nodes.everywhere() if reach is None else matching(reach, nodes), count)
            for reach, count in self._others.items()
        )
        return _joined(chain(simple, others), len(nodes))


def _tally(counts: Counter[K], key: K, times: int) -> None:
    counts[key] += times
    if not counts[key]:
        del counts[key]


def _joined(reaches: Iterable[tuple[Mask, int]], nodes: int) -> Pools:
    """Volumes whose nodes overlap are in one pool. That is optimistic unless they coincide."""
    of_row, sizes = np.arange(nodes), np.zeros(nodes, np.int64)
    for reach, count in reaches:
        joined = np.bincount(of_row[reach]).nonzero()[0]
        if len(joined):
            total = sizes[joined].sum() + count
            sizes[joined] = 0
            sizes[joined[0]] = total
            of_row[np.isin(of_row, joined)] = joined[0]
    return Pools(of_row, sizes)


def _only_label(terms: Affinity) -> tuple[str, str] | None:
    match terms:
        case (Term(labels=(only,), fields=()),) if only.operator == "In" and len(only.values) == 1:
            return only.key, only.values[0]
    return None
