"""The kinds of device that exist or are asked for, and the room that each node has in them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from extender.core.api.records import (
    Amounts,
    DeviceClaim,
    DeviceClass,
    DeviceId,
    DeviceRequest,
    DeviceSlice,
)
from extender.core.cache.claims.device_kinds import Counting, count_kinds
from extender.core.cache.claims.inventory import NO_NODE, Inventory, Kind, Pool
from extender.core.cache.tables import Table
from extender.core.fit.room import Room
from extender.core.fit.rules.devices import ALL_OF, CLASS_PREFIX
from extender.core.fit.rules.node_affinity import matching
from extender.core.fit.stock import Pools
from extender.core.fit.surplus import Surplus


class Catalogue:
    def __init__(self, classes: Table[DeviceClass], room: Room) -> None:
        self.countings: Mapping[str, Counting] = {}
        self.version = 0
        """Counts the changes to what a request means that was known before."""
        self._classes, self._room = classes, room
        self._inventory = Inventory()
        self._requests: Counter[DeviceRequest] = Counter()
        self._open: Counter[DeviceRequest] = Counter()
        """Those of claims that are not allocated."""
        self._names: dict[str, str] = {}
        """The kind of each class."""
        self._wholes: set[str] = set()
        """The resources of which some claim wants `All`."""
        self.is_stale = False
        self._offered = lru_cache(256)(self._find_offered)

    def count_slice(self, each: DeviceSlice, times: int) -> None:
        self._inventory.count(each, times)
        self.is_stale = True

    def count_claim(self, claim: DeviceClaim, times: int) -> None:
        """The kinds of an allocated claim stay known, since its like is likely to come again."""
        for counter in (self._requests, self._open)[: 1 if claim.allocation else 2]:
            for request in (each for alternatives in claim.requests for each in alternatives):
                self.is_stale |= not counter[request]
                counter[request] += times
                if not counter[request]:
                    self.is_stale = True
                    del counter[request]

    def see_class_change(self) -> None:
        self.is_stale = True

    def refresh(self) -> set[Pool]:
        """Bring the room up to date. The pools whose devices may be counted otherwise now."""
        self.is_stale, inventory = False, self._inventory
        names, countings, wholes = self._names, self.countings, self._wholes
        patterns = set(inventory.distinct)
        classes = sorted(self._classes.everything(), key=lambda each: (-each.created, each.name))
        declared = {c.extended_resource: c.name for c in classes[::-1] if c.extended_resource}
        self._names = {each.name: CLASS_PREFIX + each.name for each in classes}
        self._names |= {name: resource for resource, name in declared.items()}
        kinds = {self._names[each.name]: _kind(each) for each in classes}
        asked_for = {request: kind for request in self._requests if (kind := self.kind_of(request))}
        for request, kind in asked_for.items():
            kinds.setdefault(kind, Kind(request.selectors, self._names[request.device_class]))

        redefined = {k for k, each in inventory.kinds.items() if kinds.get(k) != each}
        redefined |= {k for k, each in inventory.kinds.items() if each.parent in redefined}
        nodes = set(inventory.nodes_with(k for k in redefined if countings[k].resource == k))
        nodes |= inventory.refresh(kinds)
        remote = inventory.patterns.get(NO_NODE, frozenset())
        local = list(inventory.distinct - Counter([remote]))
        rivals = {kind for request, kind in asked_for.items() if request in self._open}
        self.countings = count_kinds(kinds, local, remote, rivals, declared)
        self._wholes = {self.countings[k].resource for r, k in asked_for.items() if not r.count}

        is_same = all(self.countings.get(kind, each) == each for kind, each in countings.items())
        is_same &= patterns == inventory.distinct.keys()
        self.version += not is_same or (names, wholes) != (self._names, self._wholes)
        before, after = ({c.resource for c in of.values()} for of in (countings, self.countings))
        nodes.update(inventory.nodes_with((before ^ after) | (wholes ^ self._wholes)))
        nodes.update(inventory.nodes_with(redefined & after))
        for node in nodes - {NO_NODE}:
            self._room.put_devices(node, self._counted(node, -1))
        self._offered.cache_clear()
        self._room.see_change()
        return {pool for node in nodes for pool in inventory.pools_of(node)}

    def kind_of(self, request: DeviceRequest) -> str | None:
        """None if its class does not exist."""
        name = self._names.get(request.device_class)
        return name and " where ".join((name, *request.selectors))

    def with_slivers(self, amounts: Iterable[tuple[str, int]]) -> Amounts:
        slivers = ((ALL_OF + name, 1) for name, _ in amounts if name in self._wholes)
        return tuple(sorted((*amounts, *slivers)))

    def allocated(self, devices: Iterable[DeviceId]) -> tuple[str, Amounts]:
        """Their node, and what they take there."""
        node, bits = self._inventory.locate(devices)
        return node, self.with_slivers(self._counted(node, bits))

    def offered(self, kind: str) -> Pools | None:
        return self._offered(kind, self._room.nodes.version) if kind in self.countings else None

    def surplus(self, name: str) -> Pools:
        amounts = np.zeros(len(self._room.nodes), np.int64)
        for kind, more in Surplus.named(name).by_kind:
            if offered := self.offered(kind):
                amounts[offered.by_node > 0] = more
        return Pools.of_each_node(amounts)

    def nodes_unsure_of(self, kinds: Iterable[str]) -> list[str]:
        unsure = {each for kind in kinds for each in self.countings[kind].unsure_on}
        return [node for node, each in self._inventory.patterns.items() if each in unsure]

    def occur_together(self, one: str, other: str) -> bool:
        """Whether some node has devices of both kinds."""
        return any({one, other} <= dict(each).keys() for each in self._inventory.distinct)

    def _find_offered(self, kind: str, _as_of: int) -> Pools:
        nodes = self._room.nodes
        has_some = nodes.named(self._inventory.nodes_with([kind]))
        for each in self._inventory.remote_slices(kind):
            has_some |= nodes.everywhere() if each.nodes is None else matching(each.nodes, nodes)
        return Pools.of_each_node(has_some.astype(np.int64))

    def _counted(self, node: str, bits: int) -> Amounts:
        """These of the node's devices, in each resource."""
        return tuple(
            (kind, (match.bits & bits).bit_count())
            for kind, match in sorted(self._inventory.patterns.get(node, ()))
            if match.bits & bits and self.countings[kind].resource == kind
        )


def _kind(each: DeviceClass) -> Kind:
    """What cannot be read of a class stands as a selector that cannot be evaluated."""
    return Kind((*each.selectors, "?") if each.problem else each.selectors)
