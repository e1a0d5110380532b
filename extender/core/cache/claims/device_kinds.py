"""Which resources a request for each kind of device is counted in.

We choose the node and kube-scheduler the devices. So counting is exact only if, on each node, the
devices of any two kinds that are asked for are the same or disjoint, or for the narrower of two.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from extender.core.cache.claims.inventory import Pattern


class Counting(NamedTuple):
    """Of one kind."""

    resource: str
    """Its own name, or that of a kind whose devices it has all or none of on each node."""
    within: tuple[str, ...]
    """Every resource that one of its devices is sure to be counted in. None if it is uncounted."""
    least: int
    most: int
    """On one of the nodes that have any."""
    is_exact: bool


def count_kinds(
    kinds: Sequence[str],
    patterns: Collection[Pattern],
    remote: Pattern | None,
    asked_for: Collection[str],
    declared: Collection[str],
) -> Mapping[str, Counting]:
    """`declared` kinds are extended resources, which pods request by that very name."""
    bits = {kind: [each[i].bits for each in patterns] for i, kind in enumerate(kinds)}
    sizes = {kind: [each.bit_count() for each in bits[kind] if each] for kind in kinds}

    def pairs(one: str, other: str) -> list[tuple[int, int]]:
        return list(zip(bits[one], bits[other], strict=True))

    resource_of: dict[str, str] = {}
    for kind in sorted(kinds, key=lambda k: (k not in declared, -sum(sizes[k]), len(k), k)):
        same = (r for r in resource_of.values() if all(a in (0, b) for a, b in pairs(kind, r)))
        resource_of[kind] = next(same, kind) if sizes[kind] and kind not in declared else kind

    resources = sorted(set(resource_of.values()))
    rivals = {resource_of[kind] for kind in kinds if kind in asked_for or kind in declared}
    countings = {}
    for index, kind in enumerate(kinds):
        within = tuple(r for r in resources if all(a & b == a for a, b in pairs(kind, r)))
        within = within if sizes[kind] else (kind,)
        overlaps = any(a & b for r in rivals.difference(within) for a, b in pairs(kind, r))
        is_local = not (remote and remote[index].bits)
        is_counted = is_local and all(each[index].is_countable for each in patterns)
        is_exact = is_counted and not overlaps and all(p[index].is_certain for p in patterns)
        least, most = min(sizes[kind], default=0), max(sizes[kind], default=0)
        countings[kind] = Counting(
            resource_of[kind], within if is_counted else (), least, most, is_exact
        )
    return countings
