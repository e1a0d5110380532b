"""Claimed devices. The cache counts each kind as a resource of its node.

A request for `All` takes the whole of a made-up resource, of which any other takes a sliver.
"""

from collections.abc import Iterator

from extender.core.api.records import DeviceClass, DeviceSlice, Record, Shape
from extender.core.fit.rule import Exclusion, Rule, View

CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"
ALL_OF = "all of "
WHOLE = 2**20
OFFERED = "devices of "
"""Stock that nobody takes from: it tells where devices of a kind can be had at all."""


class Devices(Rule):
    def reads(self, record: Record) -> object:
        return record if isinstance(record, DeviceSlice | DeviceClass) else None

    def size(self, resource: str) -> int:
        return WHOLE if resource.startswith(ALL_OF) else 0

    def barriers(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        for kinds in shape.resolved.devices if shape.resolved else ():
            lacking = view.nodes.everywhere()
            for pools in filter(None, (view.stock(OFFERED + kind) for kind in kinds)):
                lacking &= pools.by_node == 0
            yield Exclusion(f"a claim for {' or '.join(kinds)}", lacking)
