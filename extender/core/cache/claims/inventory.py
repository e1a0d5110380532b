"""The devices of each node, by kind. A kind is a class, or a class with a claim's own selectors.

Each node has a pattern: for each kind, a bit for each of its devices that is of that kind. Nodes
are alike, so there are few patterns, and how the kinds relate is worked out from those alone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from extender.core.api.records import Device, DeviceId, DeviceSlice
from extender.core.cache.claims import cel
from extender.core.cache.claims.multimap import Multimap

Pool: TypeAlias = tuple[str, str]
"""Driver and name."""
NO_NODE = ""
"""Where the devices are that several nodes can reach."""


class Match(NamedTuple):
    """The devices of one node that are of one kind."""

    bits: int = 0
    is_countable: bool = True
    """False if some are shareable, so that no number of requests uses them up."""
    is_certain: bool = True


Pattern: TypeAlias = tuple[Match, ...]


class Inventory:
    def __init__(self) -> None:
        self.kinds: Mapping[str, tuple[str, ...]] = {}
        """The selectors of each, in the order of a pattern."""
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
        # A new generation outdates the pool's other slices.
        self._stale.update(other.node for other in slices.values())
        self._pools.count(each.node, (pool, each.name), times)
        if times < 0:
            del slices[each.name]
            if not slices:
                del self._slices[pool]

    def refresh(self, kinds: Mapping[str, tuple[str, ...]]) -> set[str]:
        """The nodes whose patterns were worked out again."""
        if kinds != self.kinds:
            self.kinds = kinds
            self._stale.update(self._pools)
        stale, self._stale = self._stale, set()
        for node in stale:
            if (old := self.patterns.pop(node, None)) is not None:
                self.distinct -= Counter([old])
            if node in self._pools:
                new = tuple(_match(each, self.slices_of(node)) for each in kinds.values())
                self.patterns[node] = next((each for each in self.distinct if each == new), new)
                self.distinct[new] += 1
        return stale

    def pools_of(self, node: str) -> set[Pool]:
        return {pool for pool, _ in self._pools[node]}

    def slices_of(self, node: str) -> Iterator[DeviceSlice]:
        for pool, name in sorted(self._pools[node]):
            each, of_pool = self._slices[pool][name], self._slices[pool].values()
            if all(other.generation <= each.generation for other in of_pool):
                yield each

    def locate(self, devices: Iterable[DeviceId]) -> tuple[str, int]:
        """The node that has some of these devices, and their bits there."""
        wanted = {(each.driver, each.pool, each.name) for each in devices}
        slices = (s for key in wanted for s in self._slices.get(key[:2], {}).values())
        for node in sorted({each.node for each in slices} - {NO_NODE}):
            on_node = ((s.driver, s.pool, d.name) for s in self.slices_of(node) for d in s.devices)
            if bits := sum(1 << bit for bit, each in enumerate(on_node) if each in wanted):
                return node, bits
        return NO_NODE, 0

    def remote_slices(self, kind: str) -> Iterator[DeviceSlice]:
        return (each for each in self.slices_of(NO_NODE) if _match(self.kinds[kind], [each]).bits)


def _match(selectors: tuple[str, ...], slices: Iterable[DeviceSlice]) -> Match:
    bits, is_countable, is_certain = 0, True, True
    devices = ((each.driver, device) for each in slices for device in each.devices)
    for bit, (driver, device) in enumerate(devices):
        verdict = _verdict(selectors, driver, device)
        if verdict is not cel.Verdict.NO:
            bits |= 1 << bit
            is_countable &= not device.is_shareable
            is_certain &= verdict is cel.Verdict.YES and not device.is_irregular
    return Match(bits, is_countable, is_certain)


def _verdict(selectors: tuple[str, ...], driver: str, device: Device) -> cel.Verdict:
    verdict = cel.Verdict.YES
    for expression in selectors:
        each = cel.evaluate(expression, driver, device)
        if each is cel.Verdict.NO:
            return each
        if each is cel.Verdict.UNKNOWN:
            verdict = each
    return verdict
