"""The volumes that wait for a claim, as pools of the nodes that can reach them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from extender.core.api.records import Term, Volume, VolumeSpec
from extender.core.fit.nodes import Nodes
from extender.core.fit.rules.node_affinity import matching
from extender.core.fit.selectors import selects
from extender.core.fit.stock import Pools


def serves(volume: Volume, wanted: VolumeSpec) -> bool:
    offers = volume.offers
    return (
        offers is not None and _covers(offers, wanted) and selects(wanted.selector, volume.labels)
    )


def is_narrower(one: VolumeSpec, other: VolumeSpec) -> bool:
    """Whether every volume that serves one claim would serve the other."""
    return _covers(one, other) and set(other.selector) <= set(one.selector)


def _covers(one: VolumeSpec, other: VolumeSpec) -> bool:
    return (
        (one.storage_class, one.is_block) == (other.storage_class, other.is_block)
        and one.attributes_class == other.attributes_class
        and one.size >= other.size
        and set(one.access_modes) >= set(other.access_modes)
    )


def pools_of(volumes: Iterable[Volume], nodes: Nodes) -> Pools:
    """Volumes whose nodes overlap are in one pool. That is optimistic unless they coincide."""
    by_reach = Counter(volume.affinity for volume in volumes)
    labels = [label for reach in by_reach if (label := _only_label(reach))]
    if len(labels) == len(by_reach) and len({key for key, _ in labels}) == 1:
        # Local or zonal disks, of which there may be one for each of thousands of nodes.
        domains = nodes.by_label(labels[0][0])
        sizes = np.zeros(len(domains.codes), np.int64)
        for (_, value), count in zip(labels, by_reach.values(), strict=True):
            if value in domains.codes:
                sizes[domains.codes[value]] += count
        return Pools(domains.of_row, sizes)
    of_row, sizes = np.arange(len(nodes)), np.zeros(len(nodes), np.int64)
    for reach, count in by_reach.items():
        joined = np.unique(of_row if reach is None else of_row[matching(reach, nodes)])
        if len(joined):
            total = sizes[joined].sum() + count
            sizes[joined] = 0
            sizes[joined[0]] = total
            of_row[np.isin(of_row, joined)] = joined[0]
    return Pools(of_row, sizes)


def _only_label(terms: tuple[Term, ...] | None) -> tuple[str, str] | None:
    match terms:
        case (Term(labels=(only,), fields=()),) if only.operator == "In" and len(only.values) == 1:
            return only.key, only.values[0]
    return None
