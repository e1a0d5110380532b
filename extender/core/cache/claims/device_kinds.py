"""Which resources a request for each kind of device is counted in.

We choose the node and kube-scheduler the devices. So counting is exact only if, on each node, the
devices of any two kinds that are asked for are the same or disjoint, or for the narrower of two.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from extender.core.cache.claims.inventory import Match, Pattern


class Counting(NamedTuple):
    """Of one kind."""

    resource: str
    """Its own name, or that of a kind whose devices it has all or none of on each node."""
    within: tuple[str, ...]
    """Every resource that one of its devices is sure to be counted in. None if it is uncounted."""
    least: int
    most: int
    """On one of the nodes that have any."""
    unsure_on: frozenset[Pattern]
    """The nodes on which counting it may overstate room."""


class _Sight(NamedTuple):
    """A kind on the nodes of one pattern."""

    pattern: Pattern
    match: Match
    same: frozenset[str]
    inside: frozenset[str]
    overlapping: frozenset[str]


def count_kinds(
    kinds: Collection[str],
    patterns: Collection[Pattern],
    remote: Pattern,
    asked_for: Collection[str],
    declared: Collection[str],
) -> Mapping[str, Counting]:
    """`declared` kinds are extended resources, which pods request by that very name."""
    sights: dict[str, list[_Sight]] = {kind: [] for kind in kinds}
    for pattern in patterns:
        for kind, sight in _sights(pattern):
            sights[kind].append(sight)
    sizes = {kind: [each.match.bits.bit_count() for each in sights[kind]] for kind in kinds}

    resources: dict[str, int] = {}
    resource_of: dict[str, str] = {}
    for kind in sorted(kinds, key=lambda k: (k not in declared, -sum(sizes[k]), len(k), k)):
        same = () if kind in declared else _common(each.same for each in sights[kind])
        resource_of[kind] = min(resources.keys() & same, key=resources.__getitem__, default=kind)
        resources.setdefault(resource_of[kind], len(resources))
    rivals = {resource_of[kind] for kind in kinds if kind in asked_for or kind in declared}

    countings, not_local = {}, {kind for kind, _ in remote}
    for kind, seen in sights.items():
        within = resources.keys() & _common(each.inside for each in seen) or {kind}
        is_counted = kind not in not_local and all(each.match.is_countable for each in seen)
        unsure_on = frozenset(
            each.pattern
            for each in seen
            if (each.overlapping & rivals) - within or not each.match.is_certain
        )
        least, most = min(sizes[kind], default=0), max(sizes[kind], default=0)
        counted_in = tuple(sorted(within)) if is_counted else ()
        countings[kind] = Counting(resource_of[kind], counted_in, least, most, unsure_on)
    return countings


def _common(sets: Iterable[frozenset[str]]) -> frozenset[str]:
    first, *rest = [*sets] or [frozenset()]
    return first.intersection(*rest)


@lru_cache(1024)
def _sights(pattern: Pattern) -> list[tuple[str, _Sight]]:
    related = {
        own: (
            frozenset(kind for kind, other in pattern if other.bits == own),
            frozenset(kind for kind, other in pattern if other.bits & own == own),
            frozenset(kind for kind, other in pattern if other.bits & own),
        )
        for own in {match.bits for _, match in pattern}
    }
    return [(kind, _Sight(pattern, match, *related[match.bits])) for kind, match in pattern]
