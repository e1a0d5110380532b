"""The kinds of device that exist or are asked for, and the room that each node has in them."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from extender.core.api.records import Amounts, DeviceClass, DeviceId, DeviceRequest, DeviceSlice
from extender.core.cache.claims.device_kinds import Counting, count_kinds
from extender.core.cache.claims.inventory import NO_NODE, Inventory, Pool
from extender.core.cache.tables import Table
from extender.core.fit.nodes import Nodes
from extender.core.fit.room import Room
from extender.core.fit.rules.devices import ALL_OF, CLASS_PREFIX
from extender.core.fit.rules.node_affinity import matching
from extender.core.fit.stock import Pools


class Catalogue:
    def __init__(self, classes: Table[DeviceClass], room: Room) -> None:
        self.countings: Mapping[str, Counting] = {}
        self.version = 0
        """Counts the changes to what any request means."""
        self._classes, self._room = classes, room
        self._inventory = Inventory()
        self._requests: Counter[DeviceRequest] = Counter()
        self._names: dict[str, str] = {}
        """The kind of each class."""
        self._wholes: set[str] = set()
        """The resources of which some claim wants `All`."""
        self._is_stale = False

    def count_slice(self, each: DeviceSlice, times: int) -> None:
        self._inventory.count(each, times)
        self._is_stale = True

    def count_requests(self, requests: Iterable[DeviceRequest], times: int) -> None:
        for request in requests:
            self._is_stale |= not self._requests[request]
            self._requests[request] += times
            if not self._requests[request]:
                self._is_stale = True
                del self._requests[request]

    def see_class_change(self) -> None:
        self._is_stale = True

    def refresh(self) -> set[Pool]:
        """Bring the room up to date. The pools whose devices may be counted otherwise now."""
        if not self._is_stale:
            return set()
        self._is_stale, inventory = False, self._inventory
        before = (self._names, self.countings, self._wholes)
        classes = sorted(self._classes.everything(), key=lambda each: (-each.created, each.name))
        declared = {c.extended_resource: c.name for c in classes[::-1] if c.extended_resource}
        self._names = {each.name: CLASS_PREFIX + each.name for each in classes}
        self._names |= {name: resource for resource, name in declared.items()}
        kinds = {self._names[each.name]: each.selectors for each in classes}
        asked_for = {request: kind for request in self._requests if (kind := self.kind_of(request))}
        for request, kind in asked_for.items():
            kinds[kind] = kinds[self._names[request.device_class]] + request.selectors

        nodes = inventory.refresh(dict(sorted(kinds.items())))
        remote = inventory.patterns.get(NO_NODE)
        local = list(inventory.distinct - Counter([remote] if remote is not None else []))
        self.countings = count_kinds(
            sorted(kinds), local, remote, set(asked_for.values()), declared
        )
        self._wholes = {self.countings[k].resource for r, k in asked_for.items() if not r.count}
        if before != (self._names, self.countings, self._wholes):
            self.version += 1
            nodes.update(inventory.patterns)
        for node in nodes - {NO_NODE}:
            self._room.put_devices(node, self._counted(node, -1))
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

    def offered(self, kind: str, nodes: Nodes) -> Pools | None:
        if kind not in self.countings:
            return None
        inventory, index = self._inventory, list(self._inventory.kinds).index(kind)
        has_some = nodes.named(
            node for node, each in inventory.patterns.items() if each[index].bits
        )
        for each in inventory.remote_slices(kind):
            has_some |= nodes.everywhere() if each.nodes is None else matching(each.nodes, nodes)
        return Pools.of_each_node(has_some.astype(np.int64))

    def _counted(self, node: str, bits: int) -> Amounts:
        """These of the node's devices, in each resource."""
        pairs = zip(self._inventory.kinds, self._inventory.patterns.get(node, ()), strict=False)
        return tuple(
            (kind, (match.bits & bits).bit_count())
            for kind, match in pairs
            if match.bits & bits and self.countings[kind].resource == kind
        )
