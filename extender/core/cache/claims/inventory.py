"""The devices of each node, by kind. A kind is a class, or a class with a claim's own selectors.

Each node has a pattern: for each kind that it has, a bit for each of its devices of that kind.
Nodes are alike, so there are few patterns, and how the kinds relate is worked out from those alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from extender.core.api.records import DeviceId, DeviceSlice
from extender.core.cache.claims import cel
from extender.core.cache.claims.multimap import Multimap

Pool: TypeAlias = tuple[str, str]
"""Driver and name."""
NO_NODE = ""
"""Where the devices are that several nodes can reach."""


class Kind(NamedTuple):
    selectors: tuple[str, ...]
    parent: str = ""
    """The kind of the class that these selectors narrow, if they are a claim's."""


class Match(NamedTuple):
    """The devices of one node that are of one kind."""

    bits: int
    is_countable: bool = True
    """False if some are shareable, so that no number of requests uses them up."""
    is_certain: bool = True


Pattern: TypeAlias = frozenset[tuple[str, Match]]

_EVERY_DEVICE = Match(-1)


class Inventory:
    def __init__(self) -> None:
        self.kinds: Mapping[str, Kind] = {}
        self.patterns: dict[str, Pattern] = {}
        """By node."""
        self.distinct: Counter[Pattern] = Counter()
        self._slices: dict[Pool, dict[str, DeviceSlice]] = {}
        self._pools: Multimap[str, tuple[Pool, str]] = Multimap()
        """Each slice of a node, with its pool."""
        self._stale: set[str] = set()

    def count(self, each: DeviceSlice, times: int) -> None:
        pool = (each.driver, each.pool)
        slices = self._slices.setdefault(pool, {})
        slices[each.name] = each
        # It may outdate the pool's other slices, or complete them.
        self._stale.update(other.node for other in slices.values())
        self._pools.count(each.node, (pool, each.name), times)
        if times < 0:
            del slices[each.name]
            if not slices:
                del self._slices[pool]

    def refresh(self, kinds: Mapping[str, Kind]) -> set[str]:
        """Classes must come before their narrower kinds. The nodes whose slices have changed."""
        same = {name for name, kind in kinds.items() if self.kinds.get(name) == kind}
        same = {name for name in same if kinds[name].parent in same or not kinds[name].parent}
        new = {name: kind for name, kind in kinds.items() if name not in same}
        stale, self._stale = self._stale, set()
        if new or len(same) < len(self.kinds):
            for node in self.patterns.keys() - stale:
                self._match(node, {k: m for k, m in self.patterns[node] if k in same}, new)
        self.kinds = kinds
        for node in stale:
            self._match(node, {}, kinds)
        return stale

    def nodes_with(self, kinds: Iterable[str]) -> list[str]:
        wanted = set(kinds)
        having = {each for each in self.distinct if any(kind in wanted for kind, _ in each)}
        return [node for node, each in self.patterns.items() if each in having] if having else []

    def pools_of(self, node: str) -> set[Pool]:
        return {pool for pool, _ in self._pools[node]}

    def locate(self, devices: Iterable[DeviceId]) -> tuple[str, int]:
        """The node that has some of these devices, and their bits there."""
        wanted = {(each.driver, each.pool, each.name) for each in devices}
        slices = (s for key in wanted for s in self._slices.get(key[:2], {}).values())
        for node in sorted({each.node for each in slices} - {NO_NODE}):
            on_node = ((s.driver, s.pool, d.name) for s in self._slices_of(node) for d in s.devices)
            if bits := sum(1 << bit for bit, each in enumerate(on_node) if each in wanted):
                return node, bits
        return NO_NODE, 0

    def remote_slices(self, kind: str) -> Iterator[DeviceSlice]:
        bits = dict(self.patterns.get(NO_NODE, ())).get(kind, Match(0)).bits
        for each in self._slices_of(NO_NODE) if bits else ():
            bits, own = divmod(bits, 1 << len(each.devices))
            if own:
                yield each

    def _slices_of(self, node: str) -> Iterator[DeviceSlice]:
        for pool, name in sorted(self._pools[node]):
            each, of_pool = self._slices[pool][name], self._slices[pool].values()
            if all(other.generation <= each.generation for other in of_pool):
                yield each

    def _is_whole(self, each: DeviceSlice) -> bool:
        """Versions of kube-scheduler differ in what they make of a pool that lacks a slice."""
        of_pool = self._slices[each.driver, each.pool].values()
        present = sum(other.generation == each.generation for other in of_pool)
        return present >= each.slices_in_pool and not each.problem

    def _match(self, node: str, known: dict[str, Match], kinds: Mapping[str, Kind]) -> None:
        if (old := self.patterns.pop(node, None)) is not None:
            self.distinct[old] -= 1
            if not self.distinct[old]:
                del self.distinct[old]
        if node not in self._pools:
            return
        slices: list[DeviceSlice] = []
        for name, kind in kinds.items():
            among = known.get(kind.parent) if kind.parent else _EVERY_DEVICE
            if among is not None:
                slices = slices or list(self._slices_of(node))
                match = _narrowed(among, kind.selectors, slices)
                if match.bits:
                    is_whole = kind.parent or all(map(self._is_whole, slices))
                    known[name] = match if is_whole else match._replace(is_certain=False)
        pattern = self.patterns[node] = _shared(frozenset(known.items()))
        self.distinct[pattern] += 1


@lru_cache(1024)
def _shared(pattern: Pattern) -> Pattern:
    return pattern


def _narrowed(among: Match, selectors: tuple[str, ...], slices: Iterable[DeviceSlice]) -> Match:
    bits, is_countable, is_certain = 0, True, among.is_certain
    devices = ((each.driver, device) for each in slices for device in each.devices)
    for bit, (driver, device) in enumerate(devices):
        if among.bits >> bit & 1:
            verdicts = [cel.evaluate(each, driver, device) for each in selectors]
            if cel.Verdict.NO not in verdicts:
                bits |= 1 << bit
                is_countable &= not device.is_shareable
                is_certain &= cel.Verdict.UNKNOWN not in verdicts and not device.is_irregular
    return Match(bits, is_countable, is_certain)
